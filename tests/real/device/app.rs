//! `--apk`, `--package` and `--launch`.

use std::fs;

use super::{assert_nothing_is_left, names_in, project};
use crate::support::{
    Sandbox,
    device::{PASSING, Testbed, each, tag},
};

const PACKAGE: &str = "--package com.example.app";

fn with_apk() -> (Testbed, Sandbox) {
    let sandbox = project(PASSING);
    sandbox.run(&format!("apk {PACKAGE} --unsigned --out \"my app's.apk\"")).success();
    (Testbed::start(), sandbox)
}

const APK: &str = "--apk \"my app's.apk\"";

#[test]
fn an_app_is_probed_where_each_install_puts_it() {
    let (bed, sandbox) = with_apk();
    bed.verify(&sandbox, PACKAGE).exits(3).says("com.example.app is not installed");
    let first = bed.verify(&sandbox, &format!("{APK} --json")).success();
    assert_eq!(each(&first, "/context"), ["shell"; 5]);

    fs::write(bed.data("debuggable"), "").unwrap();
    let second = bed.verify(&sandbox, &format!("{APK} --json")).success();
    assert_eq!(each(&second, "/context"), ["run-as"; 5]);
    assert_ne!(first.json()["library_dir"], second.json()["library_dir"]);
    assert_eq!(names_in(&bed, "user/0/com.example.app/cache"), [""; 0]);
    assert_nothing_is_left(&bed, &sandbox);

    let folder = second.json()["library_dir"].as_str().unwrap().replace("/data/", "");
    let options = format!("{PACKAGE} --probe text");
    let file = bed.data(folder).join("libdata.so");
    bed.verify(&sandbox, &options).success();
    fs::write(&file, "two").unwrap();
    bed.verify(&sandbox, &options).exits(1).says("libdata.so").says("keepDebugSymbols");
    fs::remove_file(file).unwrap();
    bed.verify(&sandbox, &options).exits(1).says("libdata.so");
    fs::write(bed.data("dumpsys.sed"), "s/NativeLibs=true/NativeLibs=false/").unwrap();
    bed.verify(&sandbox, &options).exits(1).says("useLegacyPackaging");
}

#[test]
fn a_refused_install_is_explained_and_nothing_is_uninstalled() {
    let (bed, sandbox) = with_apk();
    let cases = [
        ("Failure [-124: Failed parse during installPackageLI: Targeting R+]", 1, "resources.arsc"),
        ("Failure [INSTALL_FAILED_UPDATE_INCOMPATIBLE: signatures do not match]", 1, "another key"),
        ("Failure [INSTALL_FAILED_INSUFFICIENT_STORAGE]", 3, "no room"),
    ];
    for (answer, status, words) in cases {
        fs::write(bed.data("refusal"), format!("{answer}\n")).unwrap();
        bed.verify(&sandbox, APK).exits(status).says(words);
    }
    let calls = fs::read_to_string(bed.data("calls")).unwrap();
    assert_eq!(
        calls.lines().map(|it| it.starts_with("pm install ")).collect::<Vec<_>>(),
        [true; 3]
    );
}

#[test]
fn launch_probes_the_server_that_the_app_starts() {
    let (bed, mut sandbox) = with_apk();
    let launch = format!("{PACKAGE} --launch --app-port 4096 --probe server");
    bed.verify(&sandbox, &format!("{APK} --launch")).exits(1).says("does not exist");

    let serve = format!("exec \"$LIBS/libtool.so\" serve 4096 {}", tag(&sandbox));
    fs::write(bed.data("app.sh"), format!("export PASSWORD=$EXTRA; {serve}")).unwrap();
    let ran = bed.verify(&sandbox, &format!("{launch} --probe text --json")).success();
    assert_eq!(each(&ran, "/context"), ["shell", "app"]);
    assert_nothing_is_left(&bed, &sandbox);

    fs::write(bed.data("app.sh"), format!("export PASSWORD=its-own; {serve}")).unwrap();
    bed.verify(&sandbox, &launch).exits(1).says("JNIPACK_APP_PASSWORD");
    sandbox.env("JNIPACK_APP_PASSWORD", "its-own");
    bed.verify(&sandbox, &format!("{launch} --json")).success().never_says("its-own");

    // The same server, but the app has another uid, so neither process nor port is the app's.
    fs::write(bed.data("dumpsys.sed"), "s/appId=2000/appId=10123/").unwrap();
    bed.verify(&sandbox, &launch).exits(1).says("the app has no process left");
    fs::remove_file(bed.data("dumpsys.sed")).unwrap();

    let crash = "F DEBUG   : Cause: seccomp prevented call to disallowed arm64 system call 436";
    fs::write(bed.data("app.sh"), format!("echo '{crash}'")).unwrap();
    let ran = bed.verify(&sandbox, &format!("{launch} --timeout 2")).exits(1);
    ran.says("close_range (436), which is allowed from Android 13");
}
