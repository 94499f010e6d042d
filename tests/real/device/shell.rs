//! Pushing, probing and cleaning up as the shell user.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{assert_nothing_is_left, names_in, project};
use crate::support::{
    JNIPACK,
    device::{PASSING, Testbed, each, press_ctrl_c, processes, run_while, tag, wait_until},
};

const FOLDER: &str = "local/tmp/jnipack/project-x86_64";
const STUCK: &str = "[[probe]]\nrun = ['libtool.so', 'hang', 'TAG', '{{port}}']\n\
    http = [{ request = 'GET /', body = '' }]";

#[test]
fn every_kind_passes_through_forwards_and_text_stays_text() {
    let bed = Testbed::start();
    let sandbox = project(PASSING);
    let ran = bed.verify(&sandbox, "--with turn --json").success();
    assert_eq!(each(&ran, "/context"), ["shell"; 6]);
    assert!(each(&ran, "/output")[3].starts_with("password [hidden]\n"));
    assert_nothing_is_left(&bed, &sandbox);
    let ran = bed.verify(&sandbox, "--probe text").success();
    ran.says("Test Bed, serial 192.0.2.2:7555, Android 12, API 31, x86_64, 4 KB pages")
        .says("context shell leaves unproven: the app's own user");

    let loopback = |line| bed.command(&sandbox, "readlink", line);
    let ours = crate::support::run(&mut loopback("/proc/self/ns/net")).success().stdout;
    assert_ne!(ours.trim(), bed.adb(&sandbox, "shell -n readlink /proc/self/ns/net"));
}

#[test]
fn only_what_differs_is_pushed() {
    let bed = Testbed::start();
    let sandbox = project(PASSING);
    let pushed = || bed.verify(&sandbox, "--probe text --json").success().json()["pushed"].clone();
    assert_eq!(pushed().as_array().unwrap().len(), 3);
    assert_eq!(bed.data("local/tmp/jnipack").metadata().unwrap().permissions().mode() & 0o77, 0);
    assert_eq!(pushed(), json!([]));
    bed.verify(&sandbox, "--probe text").success().never_says("pushing");

    let copy = bed.data(FOLDER).join("libdata.so");
    let modified = copy.metadata().unwrap().modified().unwrap();
    fs::write(&copy, "two").unwrap();
    fs::File::open(&copy).unwrap().set_modified(modified).unwrap();
    fs::write(bed.data(FOLDER).join("libstale.so"), "").unwrap();
    assert_eq!(pushed(), json!(["libdata.so"]));
    assert_eq!((fs::read(copy).unwrap(), names_in(&bed, FOLDER).len()), (b"one".into(), 4));

    bed.verify(&sandbox, "--probe text --clean").success();
    assert_eq!(names_in(&bed, "local/tmp"), [""; 0]);
}

#[test]
fn a_device_of_another_abi_is_refused() {
    let bed = Testbed::start();
    let sandbox = project(PASSING);
    fs::write(bed.data("abilist"), "armeabi-v7a").unwrap();
    bed.verify(&sandbox, "").exits(3).says("the device runs armeabi-v7a");
}

#[test]
fn signals_and_timeouts_are_explained() {
    let probes = ["'raise', '31'", "'raise', '9'", "'resist', 'TAG'"];
    let probes = probes.map(|words| format!("[[probe]]\nrun = ['libtool.so', {words}]\n"));
    let bed = Testbed::start();
    let sandbox = project(&(probes.concat() + "timeout = 3"));
    let ran =
        bed.verify(&sandbox, "--api 31 --json").exits(1).says("At API 31").never_says("statx");
    assert_eq!(each(&ran, "/failure/code"), ["seccomp", "killed", "timeout"]);
    assert_eq!(each(&ran, "/needed_sigkill"), ["false", "false", "true"]);
    assert_eq!(each(&ran, "/output")[2], "still thinking");
    assert_nothing_is_left(&bed, &sandbox);
}

#[test]
fn ctrl_c_leaves_nothing() {
    let bed = Testbed::start();
    let sandbox = project(STUCK);
    let ran = run_while(&mut bed.command(&sandbox, JNIPACK, "verify-device"), |pid| {
        wait_until("it has an orphan", || processes(&tag(&sandbox)).concat().contains("orphan"));
        wait_until("a port is forwarded", || !bed.adb(&sandbox, "forward --list").is_empty());
        press_ctrl_c(pid);
    });
    ran.exits(130);
    assert_nothing_is_left(&bed, &sandbox);
}

#[test]
fn a_dropped_connection_is_an_error_and_the_device_cleans_up_alone() {
    let bed = Testbed::start();
    let sandbox = project("[[probe]]\nrun = ['libtool.so', 'resist', 'TAG']");
    let ran = run_while(&mut bed.command(&sandbox, JNIPACK, "verify-device"), |_| {
        wait_until("it has an orphan", || processes(&tag(&sandbox)).concat().contains("orphan"));
        bed.adb(&sandbox, "disconnect");
    });
    ran.exits(3).says("was lost").never_says("passed");
    wait_until("the scratch folder is gone", || names_in(&bed, "local/tmp") == ["jnipack"]);
    assert_eq!(processes(&tag(&sandbox)), [""; 0]);
    bed.verify(&sandbox, "").exits(3).says("no device is attached").says("--emulate");
}
