//! Debian's gdb and strace, with their default settings, under an app's rules.

use std::fs;

use super::{app::Arch, programs_phone::Phone};
use crate::support::{real, repository, run};

const MANIFEST: &str = "abi = 'x86_64'
[[package]]
debian = 'trixie/gdb'
[[package]]
debian = 'trixie/strace'
[[folder]]
path = 'debugged'
at = '/opt/debugged'
";

#[test]
fn gdb_and_strace_see_the_program_and_not_the_starter() {
    let project = tempfile::tempdir_in(real::kept("")).unwrap();
    fs::write(project.path().join("jnipack.toml"), MANIFEST).unwrap();
    let mut gcc = Arch::X86_64.gcc();
    gcc.args(["-g", "-O0"]).arg(repository().join("tests/fixtures/starter/debugged.c"));
    run(gcc.arg("-o").arg(project.path().join("debugged"))).success();
    run(real::jnipack().current_dir(&project).arg("fetch")).success();
    let phone = Phone::new(Arch::X86_64, 28);
    phone.install("tracers", &project.path().join("jniLibs"));
    let mut app = phone.start_app();

    // What gdb prints must hold these texts, in this order.
    let mut debug = |commands: &[&str], texts: &[&str]| {
        let commands: String = commands.iter().map(|command| format!("-ex '{command}' ")).collect();
        let ran =
            app.run("run", "tracers", &format!("gdb -batch {commands} /opt/debugged")).success();
        let mut rest = ran.stdout.as_str();
        for text in texts {
            let missing = || panic!("no `{text}` in:\n{}{}", ran.stdout, ran.stderr);
            rest = rest.split_once(text).unwrap_or_else(missing).1;
        }
        assert!(!ran.stdout.contains("SIGSYS"), "{}", ran.stdout);
    };
    debug(
        &[
            "break work",
            "run",
            "break access",
            "continue",
            "bt",
            "next",
            "next",
            "print missing",
            "continue",
        ],
        &[
            "hit Breakpoint 1, work",
            "hit Breakpoint 2",
            "#0 ",
            " access ",
            "#1 ",
            " work ",
            "$1 = 0",
            "exited with code 07",
        ],
    );
    debug(
        &["run crash", "bt", "continue"],
        &["received signal SIGSEGV", "#0 ", " main ", "terminated with signal SIGSEGV"],
    );
    debug(
        &["catch exec", "run exec", "catch syscall access", "ignore 2 2", "continue", "continue"],
        &["exec'd /opt/debugged", "call to syscall access", "returned from syscall access"],
    );

    let calls = app.run("run", "tracers", "strace -f -z -a0 /opt/debugged").exits(7);
    let calls = calls.says("access(\"/usr/bin\", F_OK) = 0").says("+++ exited with 6 +++").stderr;
    assert!(!calls.contains("--- SIGSYS") && !calls.contains("jnipack"), "{calls}");
}
