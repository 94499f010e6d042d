//! Places where a program can be started, watched and stopped: a device through adb, or this machine.

pub mod adb;
pub mod enforced;
pub mod interrupt;
mod process;
pub mod process_limit;
pub mod refusals;
mod root_setup;
pub mod sandbox;
pub mod share;
#[cfg(target_os = "linux")]
pub mod system;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use ring::rand::SecureRandom;
use serde::Serialize;

use self::adb::android::Listener;
pub use self::{
    adb::{
        Adb,
        app::{AppProcess, PASSWORD_EXTRA},
        phone::{Phone, Tunnel},
        shell::Shell,
    },
    process::{Streams, TICK},
    root_setup::RootSetup,
    sandbox::qemu::{Emulation, Qemu},
};
use super::{failure::End, report::Sandbox, seccomp::Trace};
use crate::{
    android::api_level::ApiLevel,
    project::plan::{RootArchive, VariableName},
    support::{digest::Content, error::Result},
};

/// How long a program has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(3);

/// 128 random bits, in hex.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    ring::rand::SystemRandom::new().fill(&mut bytes).expect("the system has a random source");
    hex::encode(bytes)
}

/// A staged library or an archive of the root, as it was found on this machine.
#[derive(Clone)]
pub struct LocalFile {
    pub name: String,
    pub path: PathBuf,
    pub content: Content,
}

impl LocalFile {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
    fn is_archive(&self) -> bool {
        self.name.ends_with(".tar") || RootArchive::library_abi(&self.name).is_some()
    }
}

/// The folders of one start of a program. The site makes them, and removes them afterwards.
pub struct Scratch {
    id: String,
    folder: String,
    pub root: String,
    pub home: String,
    pub tmp: String,
    pub links: String,
}

impl Scratch {
    fn under(parent: &str) -> Scratch {
        let id = random_token();
        // Programs put Unix sockets in here, whose paths must be short.
        Scratch::at(format!("{parent}/jnipack-{}", &id[..8]), id)
    }

    /// In a folder that holds nothing else. An app's own path is long, and leaves a socket's little room.
    fn within(parent: &str) -> Scratch {
        let id = random_token();
        Scratch::at(format!("{parent}/{}", &id[..4]), id)
    }

    /// The same paths at every run, so that a shared home stays valid.
    fn of_sandbox_run() -> Scratch {
        Scratch::at(format!("{}/files", sandbox::DATA_FOLDER), random_token())
    }

    fn at(folder: String, id: String) -> Scratch {
        let [root, home, tmp, links] =
            ["root", "home", "tmp", "links"].map(|name| format!("{folder}/{name}"));
        Scratch { id, folder, root, home, tmp, links }
    }

    pub fn hosts(&self) -> String {
        format!("{}/etc/hosts", self.root)
    }
}

/// What an app would ask of its launcher, without the launch plan's part.
#[derive(Default, Serialize)]
pub struct LauncherCall {
    pub program: String,
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// One start of a program, in the site's own paths.
pub struct Invocation {
    pub scratch: Scratch,
    pub call: LauncherCall,
    /// The file to execute, then its arguments.
    pub words: Vec<String>,
    /// How many of the last words are an image's Cmd, which any argument replaces.
    pub default_arguments: usize,
    pub folder: String,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<VariableName>,
    pub setup: RootSetup,
    /// All of its input; None to keep stdin open for `Running::send`.
    pub input: Option<String>,
    /// It has `interpreter`, and so is known to start itself again by its own path.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
    pub executes_itself: bool,
    pub uses_starter: bool,
    /// PEM that the program trusts beside the site's own roots.
    pub extra_certificates: String,
}

impl Invocation {
    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = String>) {
        for word in arguments {
            self.words.truncate(self.words.len() - std::mem::take(&mut self.default_arguments));
            self.call.arguments.push(word.clone());
            self.words.push(word);
        }
    }

    /// Has the root's shell run `script`, with the program and its arguments as its own.
    pub fn wrap(&mut self, script: String) {
        let options = self.words.iter().position(|word| word == "--").map_or(0, |at| at + 1);
        let program = self.words.split_off(options);
        self.default_arguments = 0;
        self.call.program = "/bin/sh".into();
        self.call.arguments.clear();
        self.words.push(self.call.program.clone());
        self.add_arguments(["-c".into(), script, "sh".into()].into_iter().chain(program));
    }

    pub fn add_variables(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.call.env.insert(name.clone(), value.clone());
            self.env.insert(name, value);
        }
    }
}

/// Whom a site's programs run as.
#[derive(Clone, Copy)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

pub trait Site {
    fn sandbox(&self) -> Sandbox;
    fn enforcement(&self) -> enforced::Enforcement;
    /// The release whose DNS forwarder it imitates. A device has none: `adb reverse` carries only TCP.
    fn forwarder_level(&self) -> Option<ApiLevel> {
        None
    }
    /// Whether a program under the starter can look up names beyond its hosts file.
    fn resolves_names(&self) -> bool {
        self.forwarder_level().is_some()
    }
    /// Runs a program on this process's own input, output and terminal. Gives its exit status, and
    /// what was found when all that it started had been stopped.
    fn attach(&self, invocation: Invocation) -> Result<(u8, Stopped)>;
    fn library_dir(&self) -> &str;
    fn user(&self) -> User;
    fn scratch(&self) -> Scratch;
    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>>;
    fn listeners(&self) -> Result<Vec<Listener>>;
    /// Makes a port of the site's reachable from here.
    fn forward(&self, port: u16) -> Result<Tunnel<'_>>;
    /// Makes a port of ours reachable from the site.
    fn reverse(&self, port: u16) -> Result<Tunnel<'_>>;
}

/// A started program. Dropping it stops it.
pub trait Running {
    /// Waits at most `timeout` for output, and says how the program ended if it has.
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>>;
    fn streams(&mut self) -> &mut Streams;
    fn send(&mut self, text: &str);
    /// Ends the program and all that it started. Its output is complete afterwards.
    fn stop(&mut self) -> Result<Stopped>;
    /// What the system has logged since the start.
    fn system_log(&self) -> String {
        String::new()
    }
}

#[derive(Default)]
pub struct Stopped {
    /// Something outlived the grace period.
    pub needed_sigkill: bool,
    pub trace: Option<Trace>,
    pub refusals: Vec<refusals::Refusal>,
    /// How many of the program's processes were alive at once, if they were counted.
    pub most_processes: Option<usize>,
}

/// The first of `names` that is an executable file in one of PATH's folders, or else in `further`.
fn find_program(names: &[String], further: &[PathBuf]) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // A relative folder would let the project supply the program.
    let on_path = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let folders: Vec<_> = on_path.chain(further.iter().cloned()).collect();
    let candidates =
        names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    candidates.flat_map(std::path::absolute).find_map(|candidate| which::which(candidate).ok())
}
