//! `verify-device` with the real adb, adbd and qemu. Android's own commands are the stand-ins of
//! tests/testbed/bin.
#![cfg(target_os = "linux")]

mod app;
mod files;
mod filter;
pub mod network;
#[cfg(target_arch = "x86_64")]
mod pitfalls;
mod programs;
#[cfg(target_arch = "x86_64")]
mod refusals;
pub mod root;
mod run;
mod shell;
mod starter;

use std::sync::LazyLock;

use crate::support::{
    Sandbox,
    device::{TOOL_KEYS, Testbed, compile_subject, processes, tag},
};

static SUBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let flags = ["-Ctarget-feature=+crt-static", "-Clink-arg=-Wl,-z,max-page-size=16384"];
    std::fs::read(compile_subject("subject", &flags)).unwrap()
});

/// A staged project whose program is native to the testbed, and so starts at once.
pub fn project(probes: &str) -> Sandbox {
    let files = [("libtool.so", &SUBJECT[..], TOOL_KEYS), ("libdata.so", b"one", "data = true")];
    let sandbox = Sandbox::with_files(&files);
    let files = sandbox.text("jnipack.toml");
    let probes = probes.replace("TAG", &tag(&sandbox));
    sandbox.write("jnipack.toml", format!("abi = \"x86_64\"\n{files}{probes}"));
    sandbox.run("fetch").success();
    sandbox
}

pub fn names_in(bed: &Testbed, folder: &str) -> Vec<String> {
    let entries = bed.data(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[track_caller]
pub fn assert_nothing_is_left(bed: &Testbed, sandbox: &Sandbox) {
    assert_eq!(processes(&tag(sandbox)), [""; 0]);
    assert_eq!(bed.adb(sandbox, "forward --list") + &bed.adb(sandbox, "reverse --list"), "");
    let names = names_in(bed, "local/tmp");
    assert!(names.iter().all(|name| name == "jnipack"), "{names:?}");
}
