//! The parts of a simulated app: the harness, Android's filter and its /system.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{real::kept, repository, run, sha256};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arch {
    Arm64,
    X86_64,
}

impl Arch {
    pub fn abi(self) -> &'static str {
        match self {
            Arch::Arm64 => "arm64-v8a",
            Arch::X86_64 => "x86_64",
        }
    }

    /// The name that Debian and Go use.
    pub fn debian(self) -> &'static str {
        match self {
            Arch::Arm64 => "arm64",
            Arch::X86_64 => "amd64",
        }
    }

    pub fn gcc(self) -> Command {
        let mut gcc = Command::new(match self {
            Arch::Arm64 => "aarch64-linux-gnu-gcc",
            Arch::X86_64 => "gcc",
        });
        gcc.args(["-O2", "-Wall", "-Wextra", "-Werror"]);
        gcc
    }
}

/// A kept folder that `build` fills once for each version of `sources`, in one test at a time.
pub fn built_once(name: &str, sources: &[&str], build: impl FnOnce(&Path)) -> PathBuf {
    let texts: Vec<_> =
        sources.iter().map(|source| fs::read(repository().join(source)).unwrap()).collect();
    let folder = kept(&format!("{name}-{}", &sha256(texts.concat())[..8]));
    fs::create_dir_all(&folder).unwrap();
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("done").exists() {
        build(&folder);
        fs::write(folder.join("done"), "").unwrap();
    }
    folder
}

/// The harness, as a static program. Its source says how to call it.
pub fn as_app(arch: Arch) -> PathBuf {
    let source = "tests/app/as_app.c";
    let folder = built_once(&format!("as-app-{}", arch.debian()), &[source], |folder| {
        let mut gcc = arch.gcc();
        gcc.arg("-static").arg(repository().join(source));
        run(gcc.arg("-o").arg(folder.join("as_app"))).success();
    });
    folder.join("as_app")
}

/// Android's /system, with mksh and toybox. Copy or mount it, and do not change it.
pub fn system(arch: Arch) -> PathBuf {
    let script = "tests/app/system.sh";
    let folder = built_once(&format!("system-{}", arch.debian()), &[script], |folder| {
        let mut bash = Command::new("bash");
        run(bash.arg(repository().join(script)).arg(folder).arg(arch.debian())).success();
    });
    folder.join("system")
}

/// The harness's list: the numbers of the calls that an app may make at an API level.
pub fn allowed_numbers(arch: Arch, api: u32) -> String {
    let table = fs::read_to_string(repository().join("xtask/src/android/syscalls.tsv")).unwrap();
    let column = match arch {
        Arch::Arm64 => 1,
        Arch::X86_64 => 3,
    };
    let mut numbers = String::new();
    for row in table.lines().filter(|row| !row.starts_with('#')).skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        if ["-", "never"].contains(&cells[column + 1]) {
            continue;
        }
        let (first, last) = cells[column + 1].split_once('-').unwrap();
        if (first.parse().unwrap()..=last.parse().unwrap()).contains(&api) {
            numbers += &format!("{}\n", cells[column]);
        }
    }
    numbers
}

#[test]
fn the_harness_traps_what_android_traps() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    fs::create_dir_all(root.join("data/app")).unwrap();
    run(Command::new("cp").arg("-a").arg(system(Arch::X86_64)).arg(&root)).success();
    fs::copy(root.join("system/bin/toybox"), root.join("data/true")).unwrap();
    let list = folder.path().join("allowed");
    fs::write(&list, allowed_numbers(Arch::X86_64, 34)).unwrap();
    let start = |list: &Path, command: &[&str]| {
        run(Command::new(as_app(Arch::X86_64)).arg(&root).arg(list).args(command))
    };

    let any = Path::new("-");
    assert_eq!(start(any, &["/system/bin/ls", "/"]).success().stdout, "data\nsystem\n");
    assert_eq!(start(any, &["/system/bin/sh", "-c", "echo $USER_ID"]).success().stdout, "10123\n");
    start(any, &["/system/bin/ln", "/data/true", "/data/link"]).exits(1).says("Permission denied");
    start(any, &["/data/true"]).exits(126).says("Permission denied");
    // glibc's first calls are not on Android's list, so a signal ends it.
    assert_eq!(start(&list, &["/system/bin/true"]).code, None);
}
