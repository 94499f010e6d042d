//! Which call sites stop trapping. A tracer outside the app counts the kernel's SIGSYS at each.

use std::{fs, path::Path, process::Command};

use super::{
    app::{Arch, built_once},
    differential_trees::{LIBS, Libc, NativeTrees, Rewrite, Trees},
};
use crate::support::{Ran, repository, run};

/// The calls that each program makes while it is watched.
const WATCHED: u32 = 200;
const HOT: [&str; 7] =
    ["stat", "open", "poll", "recvfrom", "registers", "a library", "open, with threads"];
const LEFT_ALONE: [&str; 7] =
    ["traced", "execute-only", "writable", "shared", "compiled", "no room", "Go"];

/// Adds the tracer and a Go program to the trees in `folder`.
pub fn add_programs(folder: &Path, arch: Arch) {
    let sources = ["tests/fixtures/starter/count_traps.c", "tests/fixtures/starter/sites.go"];
    let built = built_once(&format!("sites-{}", arch.debian()), &sources, |built| {
        let [tracer, program] = sources.map(|source| repository().join(source));
        run(arch.gcc().arg("-static").arg(tracer).arg("-o").arg(built.join("tracer"))).success();
        let mut go = Command::new("go");
        go.envs([("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local"), ("GOARCH", arch.debian())]);
        run(go.args(["build", "-o"]).arg(built.join("go")).arg(program)).success();
    });
    fs::copy(built.join("tracer"), folder.join("count_traps")).unwrap();
    fs::copy(built.join("go"), folder.join(format!("app{LIBS}/libgo.so"))).unwrap();
}

pub fn commands(trees: &Trees, rewrite: Rewrite) -> [Vec<String>; 2] {
    [trees.group_in_app("sites"), trees.in_app(&format!("-- {LIBS}/libgo.so"))].map(|command| {
        rewrite.applied_to([vec![format!("{}/count_traps", trees.path)], command].concat())
    })
}

#[track_caller]
pub fn assert_counts(results: [Ran; 2], arch: Arch, rewrite: Rewrite) {
    let report = results.map(|ran| ran.success().stdout).concat();
    let expect = |site: &str, is_trapped: bool| {
        let count = report.lines().find_map(|line| line.strip_prefix(site)?.strip_prefix(": "));
        let count: u32 = count.unwrap().parse().unwrap();
        // Go's own signals add a few.
        let holds = if is_trapped { count >= WATCHED } else { count == 0 };
        assert!(holds, "{site}, with {rewrite:?}:\n{report}");
    };
    for site in HOT {
        // arm64 has only ppoll, which Android allows.
        expect(site, rewrite == Rewrite::Never && (site, arch) != ("poll", Arch::Arm64));
    }
    expect("after one call", rewrite != Rewrite::First);
    LEFT_ALONE.iter().for_each(|site| expect(site, true));
}

#[test]
fn hot_sites_stop_trapping_unless_that_is_unsafe() {
    for libc in [Libc::StaticGlibc, Libc::DynamicGlibc, Libc::DynamicMusl] {
        let native = NativeTrees::new(libc, 28);
        add_programs(Path::new(&native.trees.path), Arch::X86_64);
        for rewrite in Rewrite::ALL {
            let results = commands(&native.trees, rewrite).map(|command| native.run(&command));
            assert_counts(results, Arch::X86_64, rewrite);
        }
    }
}
