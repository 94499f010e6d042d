//! `verify-device` with stand-ins for adb and qemu. The second suite has the real ones.

// On an arm64 machine the emulator would pass over the stand-in for qemu.
#[cfg(all(target_os = "linux", not(target_arch = "aarch64")))]
mod probes;
#[cfg(all(target_os = "linux", not(target_arch = "aarch64")))]
mod release;
#[cfg(target_os = "linux")]
mod root;
#[cfg(target_os = "linux")]
mod sandbox;

use std::{path::PathBuf, sync::LazyLock};

use crate::support::{
    Sandbox,
    device::{PASSING, TOOL_KEYS, compile_subject},
    elf::{AARCH64, Elf},
};

/// The sandbox has none of this machine's libraries.
const STATIC: &[&str] = &["-Ctarget-feature=+crt-static", "-Clink-arg=-Wl,-z,max-page-size=16384"];

static STAND_INS: LazyLock<PathBuf> = LazyLock::new(|| {
    let adb = compile_subject("adb", if cfg!(target_os = "linux") { STATIC } else { &[] });
    let qemu = adb.with_file_name("qemu-aarch64-static");
    std::fs::remove_file(&qemu).ok();
    std::fs::hard_link(&adb, qemu).unwrap();
    std::path::absolute(adb.parent().unwrap()).unwrap()
});

/// A staged project, with nothing but the stand-ins on its PATH.
fn project(probes: &str) -> Sandbox {
    let program = Elf { machine: AARCH64, interpreter: None, ..Elf::default() };
    let mut program = program.build();
    // ET_EXEC, which makes it a static program.
    program[16] = 2;
    let mut sandbox = Sandbox::with_files(&[("libtool.so", &program, TOOL_KEYS)]);
    sandbox.append("jnipack.toml", &probes.replace("TAG", &crate::support::device::tag(&sandbox)));
    sandbox.run("fetch").success();
    sandbox.env("PATH", &*STAND_INS);
    sandbox
}

#[test]
#[cfg(target_os = "linux")]
fn a_record_with_the_wrong_launch_is_not_probed() {
    let sandbox = project(PASSING);
    let record = sandbox.text("jniLibs/jnipack.json").replace("direct", "from-library-dir");
    sandbox.write("jniLibs/jnipack.json", record);
    sandbox.run("verify-device --emulate").exits(1).says("[stale-record]").says("`launch`");
}

#[test]
fn each_state_of_a_device_has_its_fix() {
    let mut sandbox = project(PASSING);
    for (rows, cause, fix) in [
        ("", "no device is attached", "--emulate"),
        ("A1 device model:Pixel_8\nB2 device", "A1  device  Pixel 8\n  B2", "--serial"),
        ("A1 unauthorized usb:1-3", "`unauthorized`", "Allow USB debugging"),
        ("A1 offline", "`offline`", "adb reconnect"),
        ("A1\tno permissions (missing udev rules?); see [x]", "`no permissions`", "plugdev"),
    ] {
        sandbox.env("DEVICES", rows).run("verify-device").exits(3).says(cause).says(fix);
    }
}

#[test]
fn the_flag_chooses_a_device_before_the_variable() {
    let mut sandbox = project(PASSING);
    sandbox.env("DEVICES", "A1 offline\nB2 device").env("ANDROID_SERIAL", "A1");
    sandbox.run("verify-device").exits(3).says("A1 is not ready");
    sandbox.run("verify-device --serial C3").exits(3).says("no device has the serial `C3`");
    sandbox.run("verify-device --serial B2").exits(3);
    assert!(sandbox.text("adb-call").starts_with("-s B2 shell "));
}

#[test]
fn a_silent_success_of_adb_is_a_lost_connection() {
    let mut sandbox = project(PASSING);
    sandbox.write("probes.xml", "an earlier pass");
    let ran = sandbox.env("DEVICES", "A1 device").run("verify-device --json --junit probes.xml");
    assert_eq!(ran.exits(3).says("the connection to A1 was lost").json()["ok"], false);
    assert!(sandbox.text("probes.xml").contains("errors=\"1\""));
}

#[test]
fn an_adb_that_hangs_is_given_up() {
    project(PASSING).run("verify-device --adb-timeout 1").exits(3).says("no answer in 1 s");
}

#[test]
fn adb_is_also_found_in_the_sdk() {
    let mut sandbox = project(PASSING);
    let sdk = sandbox.path("sdk");
    let adb = format!("adb{}", std::env::consts::EXE_SUFFIX);
    sandbox.env("PATH", &sdk).env("DEVICES", "");
    sandbox.run("verify-device").exits(3).says("adb is not on PATH").says("--emulate");
    sandbox.run("verify-device --emulate --syscalls").exits(3).says("qemu-user");

    let sdk = tempfile::tempdir_in(&*STAND_INS).unwrap();
    let tools = sdk.path().join("platform-tools");
    std::fs::create_dir(&tools).unwrap();
    std::fs::hard_link(STAND_INS.join(&adb), tools.join(&adb)).unwrap();
    sandbox.env("ANDROID_HOME", sdk.path()).run("verify-device").exits(3).says("no device");
}

#[test]
fn the_project_cannot_supply_adb() {
    let mut sandbox = project(PASSING);
    let adb = format!("adb{}", std::env::consts::EXE_SUFFIX);
    std::fs::copy(STAND_INS.join(&adb), sandbox.path(&adb)).unwrap();
    sandbox.env("PATH", ".").env("DEVICES", "");
    sandbox.run("verify-device").exits(3).says("adb is not on PATH");
}

#[test]
fn mistakes_are_refused_before_a_device_is_sought() {
    let sandbox = project(PASSING);
    for (options, words) in [
        ("--probe nothing", "the probes are: text, links"),
        ("--dns example.test", "no probe for --dns"),
        ("--syscalls", "--emulate"),
        ("--emulate --page-size 5000", "16384"),
        ("--emulate --apk app.apk", "cannot be used with"),
        ("--as-app --emulate", "'--as-app' cannot be used with '--emulate'"),
        ("--as-app --apk app.apk", "'--as-app' cannot be used with '--apk"),
        ("--as-app --package a.b", "'--as-app' cannot be used with '--package"),
        ("--as-app --launch", "'--as-app' cannot be used with '--launch'"),
        ("--as-app --api 29", "'--as-app' cannot be used with '--api"),
        ("--as-app --syscalls", "'--as-app' cannot be used with '--syscalls'"),
        ("--launch", "--package"),
        ("--package 'a.b; reboot'", "package"),
    ] {
        sandbox.run(&format!("verify-device {options}")).exits(2).says(words);
    }
    project("").run("verify-device").exits(2).says("has no probes");
}
