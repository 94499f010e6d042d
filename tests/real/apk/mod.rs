//! `apk`, `verify app.apk` and gradle-shim, against the Android tools, Java and Gradle.

mod gradle;
#[cfg(unix)]
mod guide;
mod keystores;
#[cfg(unix)]
mod launcher;
mod signatures;
#[cfg(unix)]
mod supervisor;
mod tools;

use crate::support::{Ran, Sandbox, android, elf::Elf, keys::SigningKey, run};

const OUR_KEY: &str = "--key key.pk8 --cert key.der";

/// Runs a program and its arguments, split as a shell would.
#[track_caller]
fn tool(sandbox: &Sandbox, line: &str) -> Ran {
    let words = shlex::split(line).unwrap();
    run(sandbox.program(&words[0]).args(&words[1..]))
}

/// A program with its loader and a library, not yet staged.
fn small_project() -> Sandbox {
    Sandbox::with_files(&[
        ("libtool.so", &Elf::program().needs("libz.so.1").build(), "version = \"1.2.3\""),
        ("libldmusl.so", &Elf::loader().build(), ""),
        ("libzlib.so", &Elf::library("libz.so.1").build(), "provides = [\"libz.so.1\"]"),
    ])
}

/// For the file that a manifest names `libtool.so`.
fn turn_off_the_starter(sandbox: &Sandbox) {
    let manifest = sandbox.text("jnipack.toml");
    let name = "name = \"libtool.so\"";
    sandbox.write("jnipack.toml", manifest.replace(name, &format!("{name}\nstarter = false")));
}

/// The small project, staged, with aapt2's base.apk and an EC key.
fn staged_project(min_sdk: u32) -> Sandbox {
    let sandbox = small_project();
    sandbox.run("fetch").success();
    android::link_base(&sandbox, min_sdk, "true");
    write_key(&sandbox, "key", &SigningKey::ec("Test"));
    sandbox
}

fn write_key(sandbox: &Sandbox, name: &str, key: &SigningKey) {
    sandbox.write(&format!("{name}.pk8"), &key.pkcs8);
    sandbox.write(&format!("{name}.der"), &key.certificate);
}

/// The certificate's SHA-256, once apksigner has accepted both schemes.
#[track_caller]
fn signer_by_apksigner(sandbox: &Sandbox, apk: &str) -> String {
    let ran =
        tool(sandbox, &format!("apksigner verify -v --print-certs --min-sdk-version 24 {apk}"));
    let ran = ran.success().says("Scheme v2): true").says("Scheme v3): true").never_says("WARNING");
    ran.stdout.split_once("certificate SHA-256 digest: ").unwrap().1[..64].to_owned()
}
