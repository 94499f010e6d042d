//! Every command, once, on a small, a large and a many-filed bundle: installed, and as the alias builds it.

use std::{path::PathBuf, process::Command};

use crate::{
    first_run, start,
    support::{
        JNIPACK,
        device::without_network,
        keys::SigningKey,
        real::{self, Project},
    },
    timing::seconds,
};

/// What each bundle adds, and what removes it.
const BUNDLES: [(&str, &str); 3] =
    [("debian:curl", "curl"), ("debian:ffmpeg", "ffmpeg"), ("path:app --at /opt/app", "/opt/app")];
const LINES: [&str; 20] = [
    "add ADDED",
    "fetch",
    "fetch",
    "verify",
    "inspect jniLibs",
    "report",
    "run --emulate -- sh -c true",
    "run --emulate -- sh -c true",
    "verify-device --emulate",
    "apk KEY --out app.apk",
    "verify app.apk",
    "release KEY --emulate --out dist",
    "trim --dry-run",
    "outdated",
    "update",
    "vendor mirror",
    "cache",
    "completions bash",
    "init --update",
    "remove NAME",
];
const RUN_PROGRAMS: [&str; 4] = ["run", "verify-device", "release", "trim"];

fn times(program: &str, (added, name): (&str, &str)) -> Vec<f64> {
    let project = Project::new("x86_64");
    let key = SigningKey::rsa("Bench");
    project.write("key.pk8", &key.pkcs8);
    project.write("key.der", &key.certificate);
    if added.starts_with("path:") {
        start::write_many_files(&project);
        project.append("jnipack.toml", "[[probe]]\nrun = ['/bin/sh', '-c', 'true']\n");
    }
    let time = |line: &str| {
        let line = line.replace("ADDED", added).replace("NAME", name);
        let line = line.replace("KEY", "--key key.pk8 --cert key.der");
        let words = Vec::from_iter(line.split(' '));
        let mut command = Command::new(program);
        command.current_dir(project.path("")).env("JNIPACK_CACHE_DIR", real::cache());
        if RUN_PROGRAMS.contains(&words[0]) {
            command = without_network(&project, program);
        }
        seconds(command.args(words))
    };
    LINES.map(time).into()
}

pub fn run() {
    let alias = Some(first_run::built("xtask")).filter(|path| path.exists());
    let programs = Vec::from_iter([PathBuf::from(JNIPACK)].into_iter().chain(alias));
    let columns = BUNDLES.map(|bundle| {
        // The first pass fills the store.
        times(JNIPACK, bundle);
        Vec::from_iter(programs.iter().map(|it| times(it.to_str().unwrap(), bundle)))
    });
    println!(
        "seconds for curl, ffmpeg and 50,000 files; after `first-build`, the alias's follow a slash"
    );
    for (row, line) in LINES.iter().enumerate() {
        let cell = |column: &Vec<Vec<f64>>| {
            Vec::from_iter(column.iter().map(|times| format!("{:.2}", times[row]))).join(" / ")
        };
        println!(
            "| `{}` | {} |",
            line.split(' ').next().unwrap(),
            columns.each_ref().map(cell).join(" | ")
        );
    }
}
