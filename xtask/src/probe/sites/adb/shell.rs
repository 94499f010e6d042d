//! Programs on a device, as the shell user or through `run-as`, each under supervise.sh.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    process::{Child, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    android::{Listener, quote},
    confinement::{self, Confinement},
    push::SHELL_TMP,
    script::{self, Start},
};
use crate::{
    android::{manifest::PackageName, names::Abi},
    probe::{
        failure::End,
        network::certificates::java_keystore,
        report::Sandbox,
        sites::{
            GRACE, Invocation, Phone, Running, Scratch, Site, Stopped, Streams, Tunnel, User,
            enforced::Enforcement,
            interrupt,
            process::{Limit, Process, TICK},
            refusals,
        },
    },
    support::error::{Error, Result},
};

/// Prints the uid, gid and working folder. It avoids `id`, which fails for a user without a name.
const USER_AND_FOLDER: &str =
    r"sed -n 's/^[UG]id:[^0-9]*\([0-9]*\).*/\1/p' /proc/self/status && pwd";

pub struct Shell<'a> {
    phone: &'a Phone,
    library_dir: String,
    app: Option<PackageName>,
    print_archives: BTreeMap<String, String>,
    user: User,
    /// Where scratch folders go.
    writable: String,
    confinement: Confinement,
    /// Why the device accepts no filter. None if it accepts one.
    no_filter: Option<String>,
}

impl<'a> Shell<'a> {
    /// A site that runs programs as the shell user or, given a debuggable `app`, as that app's user
    /// with scratch folders in its cache.
    pub fn new(
        phone: &'a Phone,
        library_dir: String,
        app: Option<&PackageName>,
        confinement: Confinement,
    ) -> Result<Self> {
        let answer = phone.try_script_as(app, USER_AND_FOLDER, phone.adb.limit)?;
        if !answer.succeeded {
            return Err(phone.cut_short(&answer.streams));
        }
        let said = answer.streams.stdout.text();
        let (user, folder) = user_and_folder(&said).ok_or_else(|| {
            Error::environment(format!("the device gave no user and group id: {}", said.trim()))
                .hint("use a device with Android 9 or later")
        })?;
        let writable = app.map_or(SHELL_TMP.into(), |_| format!("{folder}/cache"));
        let trial = confinement.trial(&Scratch::under(&writable));
        let trial = phone.try_script_as(app, &trial, phone.adb.limit)?;
        let no_filter = confinement::refusal(trial.streams);
        let app = app.cloned();
        Ok(Shell {
            phone,
            library_dir,
            app,
            print_archives: BTreeMap::new(),
            user,
            writable,
            confinement,
            no_filter,
        })
    }

    /// Takes each named archive from its command's output, and not from the library folder.
    pub fn with_archives_from(self, print_archives: BTreeMap<String, String>) -> Self {
        Shell { print_archives, ..self }
    }

    fn start_of<'b>(&'b self, invocation: &'b Invocation) -> Result<Start<'b>> {
        let mut keystore = Vec::new();
        if invocation.setup.java_keystore.is_some() {
            let print = script::print_certificates();
            let roots = self.phone.script("list its certificates", &print, self.phone.adb.limit)?;
            keystore = java_keystore(&(roots + &invocation.extra_certificates));
        }
        let confinement = self.no_filter.is_none().then_some(&self.confinement);
        Ok(Start {
            keystore,
            invocation,
            library_dir: &self.library_dir,
            print_archives: &self.print_archives,
            confinement,
        })
    }

    fn supervise(&self, script: &str, scratch: &Scratch) -> Result<Supervised<'a>> {
        Ok(Supervised {
            phone: self.phone,
            client: self.phone.open_shell(self.app.as_ref(), script)?,
            id: scratch.id.clone(),
            abi: self.confinement.abi,
            started: None,
            end: None,
            stopped: false,
        })
    }
}

/// Waits for `client` until `gives_up`.
fn wait(client: &mut Child, gives_up: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    loop {
        let status = client.try_wait()?;
        if status.is_some() || gives_up() {
            return Ok(status);
        }
        thread::sleep(TICK);
    }
}

/// The program's exit status, which adb passes on. If a signal kills adb itself, as when its output
/// is closed, gives that status instead.
fn exit_status(status: Option<ExitStatus>) -> Result<u8> {
    #[cfg(unix)]
    if let Some(signal) = status.and_then(|it| std::os::unix::process::ExitStatusExt::signal(&it)) {
        return Ok(128 + signal as u8);
    }
    let code = status.and_then(|status| status.code()?.try_into().ok());
    code.ok_or_else(|| Error::environment("adb gave no exit status").hint("run it again"))
}

pub(super) fn user_and_folder(text: &str) -> Option<(User, &str)> {
    let mut lines = text.lines();
    let user = User { uid: lines.next()?.parse().ok()?, gid: lines.next()?.parse().ok()? };
    Some((user, lines.next()?))
}

impl Site for Shell<'_> {
    fn sandbox(&self) -> Sandbox {
        if self.app.is_some() { Sandbox::RunAs } else { Sandbox::Shell }
    }

    fn enforcement(&self) -> Enforcement {
        confinement::enforcement(self.no_filter.as_deref(), self.app.is_some())
    }

    fn attach(&self, invocation: Invocation) -> Result<(u8, Stopped)> {
        let scratch = &invocation.scratch;
        let mut supervisor =
            self.supervise(&self.start_of(&invocation)?.for_attaching(), scratch)?;
        let unpacked = invocation.setup.archives.iter().map(|archive| archive.size).sum();
        let deadline = Instant::now() + self.phone.adb.limit.for_size(unpacked).time;
        while supervisor.poll(TICK)?.is_none() {
            interrupt::check()?;
            if Instant::now() > deadline {
                return Err(Error::environment("the device did not make the folders in time")
                    .hint("replug it; if it is only slow, raise --adb-timeout"));
            }
        }
        // A device's terminal rewrites line ends, which would spoil output to a file or a pipe.
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let user = self.app.as_ref().map(|app| format!("run-as {app} ")).unwrap_or_default();
        let command = format!("exec {user}sh {}", quote(&script::attach_path(scratch)));
        let mut client = self.phone.attach(&command, has_terminal)?;
        let waited = wait(&mut client, || interrupt::check().is_err());
        // Once the program is stopped adb ends by itself, and restores the terminal.
        let stopped = supervisor.stop();
        let deadline = Instant::now() + GRACE;
        if wait(&mut client, || Instant::now() > deadline)?.is_none() {
            client.kill().and_then(|()| client.wait())?;
        }
        interrupt::check()?;
        let stopped = stopped?;
        Ok((exit_status(waited?)?, stopped))
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn user(&self) -> User {
        self.user
    }

    fn scratch(&self) -> Scratch {
        Scratch::under(&self.writable)
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let script = self.start_of(&invocation)?.for_probing();
        Ok(Box::new(self.supervise(&script, &invocation.scratch)?))
    }

    fn listeners(&self) -> Result<Vec<Listener>> {
        self.phone.listeners()
    }

    fn forward(&self, port: u16) -> Result<Tunnel<'_>> {
        self.phone.forward(port)
    }

    fn reverse(&self, port: u16) -> Result<Tunnel<'_>> {
        self.phone.tunnel("reverse", port)
    }
}

struct Supervised<'a> {
    phone: &'a Phone,
    client: Process,
    id: String,
    abi: Abi,
    /// The start time, by the device's clock.
    started: Option<u64>,
    end: Option<End>,
    stopped: bool,
}

impl Supervised<'_> {
    /// Removes the supervisor's line with this heading from the output, and returns it.
    fn take_marker(&mut self, heading: &str) -> Option<String> {
        self.client.streams.stderr.take_marked(&format!("{}:{heading}:", self.id))
    }

    fn read_markers(&mut self) -> Result<()> {
        self.started = self.started.or_else(|| self.take_marker("clock")?.parse().ok());
        self.end = self.end.or_else(|| self.take_marker("exit")?.parse().ok().map(End::Status));
        match self.take_marker("unprepared") {
            Some(why) => Err(Error::environment(format!(
                "the device cannot make the program's folders: {why}"
            ))
            .hint("check that it has free space, and is unlocked")),
            None => Ok(()),
        }
    }
}

impl Running for Supervised<'_> {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        // The supervisor outlives the program, so the client ends only when it is cut off.
        let is_cut_off = self.client.poll(timeout)?.is_some();
        if is_cut_off {
            self.client.drain()?;
        }
        self.read_markers()?;
        if is_cut_off { Err(self.phone.cut_short(&self.client.streams)) } else { Ok(self.end) }
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.client.streams
    }

    fn send(&mut self, text: &str) {
        self.client.send(text);
    }

    fn stop(&mut self) -> Result<Stopped> {
        self.stopped = true;
        self.client.finish(Limit::of(self.phone.adb.limit.time + 2 * GRACE).uninterrupted())?;
        self.read_markers()?;
        let how = self
            .take_marker("stopped")
            .ok_or_else(|| self.phone.cut_short(&self.client.streams))?;
        match how.strip_prefix("survived:") {
            Some(pids) => {
                Err(Error::environment(format!("SIGKILL did not end the processes{pids}"))
                    .hint("restart the device"))
            }
            None => {
                let log = self.take_marker("refusals").unwrap_or_default();
                let log = BASE64_STANDARD.decode(log).unwrap_or_default();
                let refusals = refusals::parse(&String::from_utf8_lossy(&log), self.abi);
                Ok(Stopped { needed_sigkill: how == "killed", refusals, ..Stopped::default() })
            }
        }
    }

    fn system_log(&self) -> String {
        self.started.map(|since| self.phone.log_since(since)).unwrap_or_default()
    }
}

impl Drop for Supervised<'_> {
    fn drop(&mut self) {
        if !self.stopped {
            self.stop().ok();
        }
    }
}
