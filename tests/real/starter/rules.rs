//! What holds only under the starter. The programs are in tests/fixtures/starter/cases.

use std::{fs, os::unix::fs::symlink, process::Command};

use super::{
    app::Arch,
    differential_trees::{LIBS, Libc, NativeTrees, ROOT, Rewrite, Trees, starter},
};
use crate::support::{Ran, run};

/// Judges the output of `cases rules`, which checks the other rules itself.
#[track_caller]
pub fn assert_hold(rules: Ran, api: u32) {
    let answer = |case: &str| {
        let mut lines = rules.stdout.lines().skip_while(|line| !line.ends_with(case));
        lines.nth(1).unwrap_or_else(|| panic!("no {case} in {rules:#?}"))
    };
    for (case, first_api) in
        [("membarrier_is_real_or_missing", 29), ("statx_is_mapped_or_missing", 30)]
    {
        let expected = if api < first_api { ": errno 38," } else { " = 0" };
        assert!(answer(case).contains(expected), "API {api}: {}", answer(case));
    }
    rules.success().stdout_has("a written program: errno 13,").stdout_has("end of rules");
}

#[test]
fn the_rules_hold() {
    for (libc, api) in [(Libc::StaticGlibc, 28), (Libc::DynamicMusl, 29), (Libc::StaticGlibc, 35)] {
        for rewrite in [Rewrite::Never, Rewrite::First] {
            let native = NativeTrees::new(libc, api);
            assert_hold(native.run(&rewrite.applied_to(native.trees.group_in_app("rules"))), api);
        }
    }
}

#[test]
fn a_written_program_runs_only_when_that_is_asked_for() {
    let native = NativeTrees::new(Libc::DynamicMusl, 34);
    let start = |line| native.run(&native.trees.in_app(line));
    start("--run-downloaded -- /usr/bin/cases rules").success().says("the written program ran");
    start("--run-downloaded -- /tmp/written true").success();
    start("-- /tmp/written true").exits(126).stderr_has("/tmp/written");
}

#[test]
fn port_53_leads_to_the_forwarder() {
    let native = NativeTrees::new(Libc::DynamicMusl, 34);
    native.run(&native.trees.group_in_app("dns")).success().stdout_has("end of dns");
}

#[test]
fn ps_sees_the_program_and_the_program_sees_no_starter() {
    let native = NativeTrees::new(Libc::DynamicMusl, 34);
    let start = |line| native.run(&native.trees.in_app(line)).success();
    start("--argv0 other -- /usr/bin/cases identity")
        .stdout_has("comm = 5 \"cases\"")
        .stdout_has("cmdline = 15 \"other|identity|\"")
        .stdout_has("\"/usr/bin/cases\"");
    let expected = "argv[0] \"/usr/bin/cases\"\nargv[1] \"environment\"\n";
    assert_eq!(start("-- /usr/bin/cases environment").stdout, expected);
}

#[test]
fn without_a_filter_it_says_so_and_starts_the_program() {
    for libc in [Libc::DynamicMusl, Libc::StaticGlibc] {
        let folder = tempfile::tempdir().unwrap();
        Trees::build(folder.path(), Arch::Arm64, libc, 34);
        let [root, libs] = [ROOT, LIBS].map(|path| folder.path().join("app").join(&path[1..]));
        fs::remove_file(root.join(".jnipack-libs")).unwrap();
        symlink(&libs, root.join(".jnipack-libs")).unwrap();

        let mut qemu = Command::new("qemu-aarch64-static");
        qemu.arg(libs.join("libjnipack.so")).arg("--root").arg(root);
        let ran = run(qemu.args(["--", "/usr/bin/cases", "one", "two words"])).success();
        assert!(ran.stderr.starts_with("jnipack: no seccomp filter"), "{ran:#?}");
        assert_eq!(ran.stderr.lines().count(), 1);
        ran.stdout_has("argv[1] \"one\"\nargv[2] \"two words\"\n");
    }
}

#[test]
fn the_binaries_have_no_relocations_and_fit_16_kb_pages() {
    for arch in [Arch::Arm64, Arch::X86_64] {
        let readelf =
            |flag| run(Command::new("readelf").args(["-W", flag]).arg(starter(arch))).success();
        readelf("--relocs").stdout_has("There are no relocations");
        readelf("--dynamic").never_says("(REL").never_says("(JMPREL)").never_says("(NEEDED)");
        let headers = readelf("--program-headers").never_says("INTERP").stdout;
        let loads: Vec<_> =
            headers.lines().filter(|line| line.trim().starts_with("LOAD")).collect();
        assert!(!loads.is_empty());
        for load in loads {
            let cells: Vec<_> = load.split_whitespace().collect();
            let [offset, address, alignment] = [1, 2, cells.len() - 1]
                .map(|column| u64::from_str_radix(&cells[column][2..], 16).unwrap());
            assert!(alignment >= 16384 && offset % 16384 == address % 16384, "{arch:?}: {load}");
        }
    }
}
