//! What the suites and the benchmarks share. Each of them uses a part.
#![allow(dead_code)]

pub mod alpine;
pub mod android;
pub mod app;
pub mod archives;
pub mod debian;
pub mod device;
pub mod elf;
pub mod folders;
pub mod images;
pub mod keys;
pub mod layers;
pub mod memory;
pub mod real;
pub mod registry;
pub mod server;

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use sha2::Digest;

pub const JNIPACK: &str = env!("CARGO_BIN_EXE_jnipack");
/// Nothing listens on port 1, so a connection is refused at once.
pub const CLOSED: &str = "http://127.0.0.1:1";

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {:?} (.ci/run installs it): {error}", command.get_program())
    });
    Ran {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(words), "expected {words:?} in:\n{all}");
        self
    }

    #[track_caller]
    pub fn stdout_has(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "expected {words:?} on stdout: {self:#?}");
        self
    }

    #[track_caller]
    pub fn stderr_has(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected {words:?} on stderr: {self:#?}");
        self
    }

    #[track_caller]
    pub fn stdout_is_empty(self) -> Self {
        assert_eq!(self.stdout, "");
        self
    }

    #[track_caller]
    pub fn stderr_is_empty(self) -> Self {
        assert_eq!(self.stderr, "");
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(words), "did not expect {words:?} in:\n{all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A project folder with its own home and cache, and every mirror at a closed loopback port.
pub struct Sandbox {
    root: tempfile::TempDir,
    env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        Sandbox::beneath(&std::env::temp_dir())
    }

    pub fn beneath(parent: &Path) -> Self {
        let mut sandbox = Sandbox { root: tempfile::tempdir_in(parent).unwrap(), env: Vec::new() };
        fs::create_dir(sandbox.path("")).unwrap();
        fs::create_dir(sandbox.home()).unwrap();
        let home = sandbox.home();
        sandbox.env("HOME", &home).env("USERPROFILE", &home);
        sandbox.env("JNIPACK_CACHE_DIR", sandbox.cache());
        for source in ["NPM", "ALPINE", "DEBIAN", "PYPI"] {
            sandbox.env(&format!("JNIPACK_{source}_MIRROR"), CLOSED);
        }
        sandbox
    }

    /// A project whose manifest takes `files` from its own folder, each with any further keys.
    pub fn with_files(files: &[(&str, &[u8], &str)]) -> Self {
        let sandbox = Sandbox::new();
        let mut manifest = String::new();
        for (name, bytes, keys) in files {
            sandbox.write(&format!("input/{name}"), bytes);
            manifest += &format!("[[file]]\nname = \"{name}\"\npath = \"input/{name}\"\n{keys}\n");
        }
        sandbox.write("jnipack.toml", manifest);
        sandbox
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.unset(name).env.push((name.into(), value.as_ref().to_str().unwrap().into()));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.retain(|(other, _)| other != name);
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join("project").join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn cache(&self) -> PathBuf {
        self.root.path().join("cache")
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn append(&self, relative: &str, text: &str) {
        self.write(relative, self.text(relative) + text);
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> Vec<u8> {
        fs::read(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, relative: &str) -> String {
        String::from_utf8(self.read(relative)).unwrap()
    }

    /// Any program, in the project folder, with none of the caller's settings.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let kept = |(name, _): &(String, String)| {
            ["PATH", "SYSTEMROOT", "TEMP", "TMP"].contains(&name.to_uppercase().as_str())
        };
        command.env_clear().envs(std::env::vars().filter(kept)).envs(self.env.iter().cloned());
        command.current_dir(self.path(""));
        command
    }

    /// jnipack, with `line` split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(JNIPACK);
        command.args(shlex::split(line).unwrap());
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }
}

/// Every file below `folder`, as sorted relative paths with forward slashes.
pub fn files_below(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            found.extend(files_below(&entry.path()).iter().map(|path| format!("{name}/{path}")));
        } else {
            found.push(name);
        }
    }
    found.sort();
    found
}

/// The pins of the packages in a project's lock.
pub fn package_pins(sandbox: &Sandbox) -> Vec<toml::Value> {
    let lock: toml::Table = sandbox.text("jnipack.lock").parse().unwrap();
    lock["pin"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|pin| pin.get("package").is_some())
        .cloned()
        .collect()
}

/// The locked packages, each as `name=version`.
pub fn locked_versions(sandbox: &Sandbox) -> Vec<String> {
    let label = |it: &toml::Value| format!("{}={}", it["package"], it["version"]).replace('"', "");
    package_pins(sandbox).iter().map(label).collect()
}
