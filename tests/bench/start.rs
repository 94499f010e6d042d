//! The starts of a bundle of 50,000 files, beside `tar x` of the same files.

use std::cell::Cell;

use crate::{
    support::{
        self, JNIPACK, Sandbox, archives::noise, device::without_network, real::Project, repository,
    },
    timing::{medians, print_share, seconds},
};

const FILES: usize = 50_000;
const ROUNDS: usize = 5;

/// Writes `app`: texts of up to 6 KB, twelve to a folder, as a Node project has them.
pub fn write_many_files(sandbox: &Sandbox) {
    let text = hex::encode(noise(1 << 20));
    for n in 0..FILES {
        let path = format!("app/package-{}/lib/part-{}/module-{n}.js", n / 400, n / 12);
        sandbox.write(&path, &text[n * 37..][..n * 7919 % 6000]);
    }
}

pub fn run() {
    let project = Project::new("x86_64");
    write_many_files(&project);
    project.online("add path:app --at /opt/app").success();
    project.online("fetch").success();
    let compile = r#"javac -d classes "$0"/gradle-shim/java/dev/jnipack/*.java "$0"/tests/fixtures/launcher/Steps.java"#;
    support::run(project.program("sh").args(["-c", compile]).arg(repository())).success();
    // Nothing is deleted between rounds: a file system is slow to make files where it just freed many.
    let round = Cell::new(0);
    let in_new_folder = |script: &str| {
        let folder = format!("round-{}", round.replace(round.get() + 1));
        let prepare = format!("mkdir {folder} && ln -sr jniLibs/*.tar {folder} && sync");
        support::run(project.program("sh").args(["-c", &prepare])).success();
        seconds(project.program("sh").args(["-c", script]).current_dir(project.path(&folder)))
    };
    let first_start =
        "java -Xmx32m -cp ../classes Steps ../jniLibs/x86_64 conflicts=../jniLibs/jnipack.json";
    let emulated = || {
        seconds(without_network(&project, JNIPACK).args([
            "run",
            "--emulate",
            "--",
            "sh",
            "-c",
            "true",
        ]))
    };
    emulated();
    let [tar, launcher, later_run] = medians(
        ROUNDS,
        [
            &mut || in_new_folder("tar -xf jnipack-x86_64-own.tar"),
            &mut || in_new_folder(first_start),
            &mut || emulated(),
        ],
    );
    print_share("the launcher's first start", launcher, tar, 200.0);
    print_share("a later `run --emulate`", later_run, tar, 25.0);
}
