//! The starter's `--terminal`, under the filter of the oldest Android that has one.

use std::{fs, process::Command};

use super::fixture;
use crate::{
    starter::{
        app::{Arch, as_app},
        kernels::Kernel,
        programs_phone::{Phone, copy},
    },
    support::{Ran, repository, run},
};

const EXPECTED: &str = "\
== a session's leader, with UTF-8 erasing and a new size
status 7
24 80
ready
50 300
ab
== 3 MB in both directions at once
status 0
same
== Ctrl-C while nothing reads the output
interrupted
== the last output, though a child holds the terminal
status 137
20000
== a hangup when the app goes
status 9
== input that is no frame
jnipack: a terminal's input must be frames that start with d or s: write it through Terminal.java
status 2
== a size that is none
jnipack: usage: libjnipack.so --terminal ROWS COLUMNS PROGRAM [ARG...]
status 2
";

fn phone_with_starter(arch: Arch) -> Phone {
    let phone = Phone::new(arch, 28);
    let starter = phone.path("data/app/libjnipack.so");
    copy(
        &repository().join("gradle-shim/starter").join(arch.abi()).join("libjnipack.so"),
        &starter,
    );
    run(Command::new("chmod").arg("755").arg(starter)).success();
    let modes = phone.path("data/app/modes");
    run(arch.gcc().arg("-static").arg(fixture("modes.c")).arg("-o").arg(modes)).success();
    fs::create_dir(phone.path("data/root")).unwrap();
    phone
}

fn assert_expected(ran: &Ran) {
    assert_eq!(ran.stdout, EXPECTED, "{}", ran.stderr);
}

#[test]
fn the_starter_gives_a_program_a_terminal() {
    let phone = phone_with_starter(Arch::X86_64);
    let mut shell = Command::new("timeout");
    shell.args(["-sKILL", "120", "unshare", "-Urpf", "--mount-proc", "--kill-child", "bash"]);
    shell.arg(fixture("frames.sh")).current_dir(phone.path("data"));
    shell.arg(as_app(Arch::X86_64)).arg(phone.path("")).arg(phone.allowed_numbers());
    assert_expected(&run(&mut shell));
}

#[test]
#[ignore = "boots a kernel"]
fn slow_the_arm64_starter_gives_a_program_a_terminal() {
    let phone = phone_with_starter(Arch::Arm64);
    fs::create_dir(phone.path("test")).unwrap();
    copy(&as_app(Arch::Arm64), &phone.path("test/as_app"));
    copy(&phone.allowed_numbers(), &phone.path("test/allowed"));
    copy(&fixture("frames.sh"), &phone.path("test/frames.sh"));
    let script =
        "export PATH=/system/bin; cd /data; sh /test/frames.sh /test/as_app / /test/allowed";
    let shell = ["/system/bin/sh", "-c", script].map(String::from).to_vec();
    assert_expected(&Kernel::Pages16K.run(&phone.path(""), &[shell], 600)[0]);
}
