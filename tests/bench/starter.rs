//! The processor time that the starter adds to a program on x86_64, beside proot's.

#[allow(dead_code)]
#[path = "../real/starter/app.rs"]
mod app;
#[path = "../real/starter/suites_roots.rs"]
mod roots;

use std::{fs, path::Path, process::Command};

use roots::Roots;

use crate::{
    support::{self, Sandbox, device::without_network, real, repository},
    timing::{medians, verdict},
};

const ROUNDS: usize = 7;
const PACKAGES: &str = "dash coreutils findutils git tar make python3 sqlite3 rsync";
const SOURCES: [&str; 4] = [
    "tests/bench/starter.rs",
    "tests/bench/starter.sh",
    "tests/bench/starter.c",
    "tests/app/default.lock",
];

/// Prints the user and system seconds of its arguments, children included.
const TIMED: &str = r#"TIMEFORMAT='%3U %3S'; time env -i "$@" >output 2>&1"#;

#[derive(serde::Deserialize)]
struct Jobs {
    job: Vec<Job>,
}

/// starter.toml explains the fields.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    name: String,
    line: String,
    prints: String,
    target: Option<f64>,
    runs: Option<usize>,
    #[serde(default)]
    filtered: bool,
}

fn processor_seconds(sandbox: &Sandbox, job: &Job, start: &[String]) -> f64 {
    let script = format!(
        "set -e; export HOME=/home/app PATH=/usr/bin; cd ~/files; run=0
        while [ $((run += 1)) -le {} ]; do {}; done",
        job.runs.unwrap_or(1),
        job.line
    );
    let mut bash = without_network(sandbox, "bash");
    bash.args(["-c", TIMED, "bash"]).args(start).args(["/usr/bin/dash", "-c", &script]);
    let ran = support::run(&mut bash);
    let output = sandbox.text("output");
    assert!(ran.code == Some(0) && output.contains(&job.prints), "{start:?} {script}: {output}");
    ran.stderr.split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum()
}

fn add_programs_and_files(sandbox: &Sandbox, root: &Path) {
    for kind in ["toml", "lock"] {
        let source = repository().join(format!("tests/app/default.{kind}"));
        fs::copy(source, sandbox.path(&format!("jnipack.{kind}"))).unwrap();
    }
    support::run(real::jnipack().current_dir(sandbox.path("")).arg("fetch")).success();
    let mut script = Command::new(repository().join("tests/bench/starter.sh"));
    support::run(script.arg(root).arg(sandbox.path("jniLibs/x86_64"))).success();
}

pub fn run() {
    let sandbox = Sandbox::beneath(&real::kept(""));
    let roots =
        Roots::new("bench-roots", &SOURCES, PACKAGES, |it| add_programs_and_files(&sandbox, it));
    let mut gcc = app::Arch::X86_64.gcc();
    gcc.arg(repository().join("tests/fixtures/starter/plain.c"));
    support::run(gcc.arg("-o").arg(roots.path("as_plain"))).success();
    let plainly = [roots.path("as_plain"), roots.path("plain")];
    let proot =
        ["/usr/bin/proot", "-w", "/", "-b", "/dev", "-b", "/proc", "-r", &roots.path("plain")];
    let proot = proot.map(String::from);

    for job in toml::from_str::<Jobs>(include_str!("starter.toml")).unwrap().job {
        let time = |start: &[String]| processor_seconds(&sandbox, &job, start);
        let in_app = roots.in_app(job.filtered.then_some(35));
        let [plain, ours] = medians(ROUNDS, [&mut || time(&plainly), &mut || time(&in_app)]);
        let ratio = ours / plain;
        let target = job.target.map_or("no target".into(), |target| {
            format!("target at most {target}×: {}", verdict(ratio <= target))
        });
        // proot takes many times as long, so it runs once.
        let proot = time(&proot) / plain;
        println!(
            "{}: {ours:.3} s against {plain:.3} s, {ratio:.2}× ({target}); proot {proot:.1}×",
            job.name
        );
    }
}
