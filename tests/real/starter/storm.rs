//! Signals and cancellations rain on threads in every served call. The differential tests run one
//! short storm each, on arm64 too.

use std::{collections::BTreeSet, fs};

use super::differential_trees::{Libc, NativeTrees, Rewrite};
use crate::support::{files_below, repository};

const ONLY_BEFORE_TRACING: &str = "it is served only between PTRACE_TRACEME and execve";
/// Served calls that the storm's list lacks, and why.
const EXCUSED: [(&str, &str); 9] = [
    ("rt_sigreturn", "every handler ends with it"),
    ("exit", "every cancelled thread ends with it"),
    ("exit_group", "every child ends with it"),
    ("set_robust_list", "glibc starts every thread with it"),
    ("fork", "`a_child_inherits_no_signal` aims signals at it"),
    ("pause", "only a signal ends it, and it is `poll` with nothing to watch"),
    ("kill", ONLY_BEFORE_TRACING),
    ("tkill", ONLY_BEFORE_TRACING),
    ("tgkill", ONLY_BEFORE_TRACING),
];

fn served_calls() -> BTreeSet<String> {
    let folder = repository().join("gradle-shim/starter");
    let tables = files_below(&folder).into_iter().filter(|name| name.starts_with("calls"));
    let text: String = tables.map(|name| fs::read_to_string(folder.join(name)).unwrap()).collect();
    let rows = text.lines().filter_map(|line| line.strip_prefix("ROW("));
    rows.map(|row| row.split(',').next().unwrap().into()).collect()
}

/// The calls that the storm made. Private ports add to those that are served.
fn storm(native: &NativeTrees, rewrite: Rewrite, seed: u32, rounds: u32) -> BTreeSet<String> {
    let mut command = vec![format!("SEED={seed}"), format!("ROUNDS={rounds}")];
    command.extend(native.trees.in_app("--private-ports -- /usr/bin/cases storm"));
    let report = native.run(&rewrite.applied_to(command)).success().stdout;
    let made = report.lines().find_map(|line| line.strip_prefix("made: ")).unwrap();
    made.split(' ').map(String::from).collect()
}

#[test]
fn the_storm_makes_every_served_call() {
    let served = served_calls();
    let excused = BTreeSet::from(EXCUSED.map(|(call, _)| call.to_owned()));
    assert!(excused.is_subset(&served));
    let native = NativeTrees::new(Libc::StaticGlibc, 28);
    for rewrite in [Rewrite::Never, Rewrite::First] {
        let missed = &(&served - &storm(&native, rewrite, 2, 10)) - &excused;
        assert!(missed.is_empty(), "add {missed:?} to storm_calls.c");
    }
}

#[test]
#[ignore]
fn slow_long_storms() {
    for libc in [Libc::StaticGlibc, Libc::DynamicGlibc, Libc::DynamicMusl] {
        let native = NativeTrees::new(libc, 28);
        for (seed, rewrite) in (3..).zip(Rewrite::ALL) {
            storm(&native, rewrite, seed, 300);
        }
    }
}
