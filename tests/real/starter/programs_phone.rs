//! A simulated phone: Android's folders, installed bundles, and an app that has the real launcher.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::LazyLock,
};

use super::app::{self, Arch, built_once};
use crate::support::{Ran, files_below, real::kept, repository, run};

pub fn source(name: &str) -> PathBuf {
    repository().join("tests/app").join(name)
}

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let java = files_below(&repository().join("gradle-shim/java"));
    let mut sources: Vec<_> = java.iter().map(|name| format!("gradle-shim/java/{name}")).collect();
    sources
        .extend(["tests/app/App.java", "tests/fixtures/ports/UnixConnector.java"].map(Into::into));
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    built_once("app-classes", &sources, |folder| {
        let mut javac = Command::new("javac");
        run(javac.current_dir(repository()).arg("-d").arg(folder).args(&sources)).success();
    })
});

/// The servers' certificates, and the JVM's trust store and hosts file.
pub fn keys() -> PathBuf {
    built_once("app-keys", &["tests/app/keys.sh"], |folder| {
        run(Command::new("bash").arg(source("keys.sh")).arg(folder)).success();
    })
}

pub fn copy(from: &Path, to: &Path) {
    run(Command::new("cp").arg("-aT").arg(from).arg(to)).success();
}

pub struct Phone {
    arch: Arch,
    state: tempfile::TempDir,
}

impl Phone {
    pub fn new(arch: Arch, api: u32) -> Phone {
        // Beside the staged bundles, so that hard links can stand for copies.
        let phone = Phone { arch, state: tempfile::tempdir_in(kept("")).unwrap() };
        for folder in ["data/app", "data/data", "dev", "proc", "sys"] {
            fs::create_dir_all(phone.path(folder)).unwrap();
        }
        copy(&app::system(arch), &phone.path("system"));
        symlink("system/bin", phone.path("bin")).unwrap();
        symlink("system/etc", phone.path("etc")).unwrap();
        fs::write(phone.allowed_numbers(), app::allowed_numbers(arch, api)).unwrap();
        phone
    }

    /// Where a path of the phone lies on this machine.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.state.path().join("root").join(relative)
    }

    pub fn allowed_numbers(&self) -> PathBuf {
        self.state.path().join("allowed")
    }

    /// What the programs that the app started in the background have printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.state.path().join("log")).unwrap()
    }

    /// Extracts a staged bundle as /data/app/NAME/lib, and fills /data/data/NAME/home.
    pub fn install(&self, name: &str, staged: &Path) {
        let installed = self.path(&format!("data/app/{name}"));
        fs::create_dir_all(&installed).unwrap();
        let assets = [
            "jnipack.json".to_owned(),
            format!("jnipack-{}.tar", self.arch.abi()),
            format!("jnipack-{}-own.tar", self.arch.abi()),
        ];
        for asset in assets.iter().filter(|name| staged.join(name).exists()) {
            fs::copy(staged.join(asset), installed.join(asset)).unwrap();
        }
        let libs = installed.join("lib");
        run(Command::new("cp").arg("-al").arg(staged.join(self.arch.abi())).arg(&libs)).success();
        run(Command::new("chmod").args(["-R", "755"]).arg(libs)).success();
        let private = self.path(&format!("data/data/{name}"));
        fs::create_dir_all(&private).unwrap();
        copy(&source("home"), &private.join("home"));
    }

    /// A shell command that starts a Bun of an installed bundle through its loader, with no starter.
    pub fn plain_bun(&self, bundle: &str, name: &str) -> String {
        let libs = format!("/data/app/{bundle}/lib");
        let links = self.path("data/server-libs");
        fs::create_dir(&links).unwrap();
        let record = fs::read(self.path(&format!("data/app/{bundle}/jnipack.json"))).unwrap();
        let record: serde_json::Value = serde_json::from_slice(&record).unwrap();
        for file in record["files"].as_array().unwrap() {
            let target = format!("{libs}/{}", file["name"].as_str().unwrap());
            for provided in file["provides"].as_array().into_iter().flatten() {
                symlink(&target, links.join(provided.as_str().unwrap())).unwrap();
            }
        }
        format!("{libs}/libldmusl.so --library-path /data/server-libs {libs}/{name}")
    }

    /// Has `start_app` run servers.js first, free of an app's rules.
    pub fn add_servers(&self, bun: &str) {
        let paths = [source("servers.js"), keys()];
        let arguments = shlex::try_join(paths.iter().map(|path| path.to_str().unwrap())).unwrap();
        fs::write(self.state.path().join("servers"), format!("exec {bun} {arguments}")).unwrap();
    }

    pub fn start_app(&self) -> App<'_> {
        let java = run(Command::new("sh").args(["-c", "command -v java"])).success().stdout;
        let keys = keys().display().to_string();
        let mut bash = Command::new("bash");
        bash.arg(source("phone.sh")).arg(self.state.path()).arg(java.trim());
        bash.args(["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]);
        bash.arg(format!("-Djdk.net.hosts.file={keys}/hosts"));
        bash.arg(format!("-Djavax.net.ssl.trustStore={keys}/trust.p12"));
        bash.args(["-Djavax.net.ssl.trustStorePassword=unused", "-cp"]).arg(&*CLASSES).arg("App");
        bash.arg(app::as_app(Arch::X86_64)).arg(self.path("")).arg(self.allowed_numbers());
        let mut jvm = bash.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        App { phone: self, answers: BufReader::new(jvm.stdout.take().unwrap()), jvm }
    }
}

/// tests/app/App.java. Its programs and servers end when this is dropped.
pub struct App<'a> {
    phone: &'a Phone,
    jvm: Child,
    answers: BufReader<ChildStdout>,
}

impl App<'_> {
    pub fn ask(&mut self, action: &str, bundle: &str, line: &str) -> String {
        let words = shlex::split(line).unwrap().join("\0");
        writeln!(self.jvm.stdin.as_ref().unwrap(), "{action}\0{bundle}\0{words}").unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        answer.strip_suffix('\n').unwrap_or_else(|| panic!("the app ended at `{line}`")).into()
    }

    /// A status above 128 is a signal's.
    pub fn run(&mut self, action: &str, bundle: &str, line: &str) -> Ran {
        let code = self.ask(action, bundle, line).parse().ok();
        let text = |name| fs::read_to_string(self.phone.state.path().join(name)).unwrap();
        Ran { code, stdout: text("stdout"), stderr: text("stderr") }
    }
}

impl Drop for App<'_> {
    fn drop(&mut self) {
        // This closes its input first.
        self.jvm.wait().unwrap();
    }
}
