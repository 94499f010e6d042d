//! A native program under the real starter, in the root that each site makes from the plan.

use std::fs;

use super::{assert_nothing_is_left, project};
use crate::support::{
    JNIPACK,
    device::{PASSING, Testbed, each, without_network},
    run,
};

const BY_NAME: &str = r#"
    [[probe]]
    run = ["tool", "name"]
    stdout = "tool"
    [[probe]]
    run = ["libtool.so", "child", "tool", "name"]
    stdout = "tool"
    [[probe]]
    run = ["libtool.so", "read", "/etc/resolv.conf"]
    stdout = { contains = "nameserver 127.0.0.1" }
"#;

const ON_A_DEVICE: &str = r#"
    [[probe]]
    run = ["libtool.so", "child", "/bin/sh", "-c", "echo $((6 * 7)) >/tmp/a; tool read /tmp/a"]
    stdout = "42"
    [[probe]]
    run = ["/bin/sh", "-c", "tool read /etc/passwd"]
    stdout = { contains = ":2000:2000:" }
    [[probe]]
    name = "roots"
    run = ["tool", "read", "/etc/ssl/cert.pem"]
"#;

#[test]
fn a_program_starts_the_shell_and_a_command_through_adb() {
    let bed = Testbed::start();
    let sandbox = project(&format!("{BY_NAME}{ON_A_DEVICE}"));
    let ran = bed.verify(&sandbox, "--json").success();
    assert_eq!(each(&ran, "/starter_unproven"), ["false"; 6]);
    assert_eq!(each(&ran, "/output")[5], "");
    assert_nothing_is_left(&bed, &sandbox);

    let pem = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----");
    for body in ["AAAA", "BBBB"] {
        let path = bed.data(format!("cacerts/{body}.0"));
        fs::write(path, pem(body) + "\nCertificate:\n    Data:\n").unwrap();
    }
    let ran = bed.verify(&sandbox, "--probe roots --json").success();
    assert_eq!(each(&ran, "/output"), [format!("{}\n{}", pem("AAAA"), pem("BBBB"))]);
}

#[test]
fn the_emulator_runs_its_own_processors_programs_natively() {
    let sandbox = project(&format!("{PASSING}{BY_NAME}"));
    let mut command = without_network(&sandbox, JNIPACK);
    let ran = run(command.args(["verify-device", "--emulate", "--json"])).success();
    assert!(ran.json()["qemu"].is_null());
    assert_eq!(each(&ran, "/starter_unproven"), ["false"; 8]);
}
