//! Files that Alpine and melange really signed. They are not the project's to ship, so these tests
//! run with `--include-ignored` where ALPINE_SAMPLES names a folder of them.

use std::{fs, path::PathBuf};

use crate::support::{Sandbox, files_below};

const KEY: &str = "alpine-devel@lists.alpinelinux.org-58199dcc.rsa.pub";
const PACKAGE: &str = "mirror/v3.13/main/aarch64/alpine-keys-2.2-r0.apk";
const INDEX: &str = "mirror/v3.13/main/aarch64/APKINDEX.tar.gz";

/// A project that takes one data file from a copy of the samples.
fn project(package: &str, member: &str) -> Sandbox {
    let samples = PathBuf::from(std::env::var("ALPINE_SAMPLES").expect("ALPINE_SAMPLES"));
    let mut sandbox = Sandbox::new();
    for name in files_below(&samples) {
        let path = format!("mirror/{}", name.replace("rsa256/", "melange/main/"));
        sandbox.write(&path, fs::read(samples.join(name)).unwrap());
    }
    sandbox.env("JNIPACK_ALPINE_MIRROR", sandbox.path("mirror"));
    let source = format!("alpine = \"{package}\"\nmember = \"{member}\"");
    sandbox.write("jnipack.toml", format!("[[file]]\nname = \"libx.so\"\ndata = true\n{source}\n"));
    sandbox
}

fn alpine_keys() -> Sandbox {
    project("v3.13/main/alpine-keys=2.2-r0", &format!("usr/share/apk/keys/aarch64/{KEY}"))
}

#[test]
#[ignore = "needs ALPINE_SAMPLES"]
fn the_embedded_key_leads_to_a_file_behind_a_link_with_or_without_the_index() {
    for has_index in [true, false] {
        let sandbox = alpine_keys();
        if !has_index {
            fs::remove_file(sandbox.path(INDEX)).unwrap();
        }
        sandbox.run("fetch").success();
        let expected = sandbox.read(&format!("mirror/keys/{KEY}"));
        assert_eq!(sandbox.read("jniLibs/arm64-v8a/libx.so"), expected);
    }
}

#[test]
#[ignore = "needs ALPINE_SAMPLES"]
fn a_changed_byte_anywhere_in_the_chain_is_refused() {
    for (file, at) in [(INDEX, 200), (INDEX, 2000), (PACKAGE, 900), (PACKAGE, 3000)] {
        let sandbox = alpine_keys();
        let mut bytes = sandbox.read(file);
        bytes[at] ^= 1;
        sandbox.write(file, bytes);
        sandbox.run("fetch").exits(1);
        assert!(!sandbox.path("jniLibs/arm64-v8a/libx.so").exists());
    }
}

#[test]
#[ignore = "needs ALPINE_SAMPLES"]
fn full_indexes_verify_and_give_the_version() {
    for (abi, branch, version) in
        [("arm64-v8a", "v3.17", "1.2.3-r"), ("x86_64", "v3.22", "1.2.5-r")]
    {
        let sandbox = project(&format!("{branch}/main/musl=1.0-r0"), "lib/x");
        sandbox.write("jnipack.toml", format!("abi = \"{abi}\"\n{}", sandbox.text("jnipack.toml")));
        sandbox.run("outdated").success().says(&format!("dropped; upstream has {version}"));
    }
}

#[test]
#[ignore = "needs ALPINE_SAMPLES"]
fn an_rsa256_repository_needs_its_key() {
    let sandbox = project("melange/main/replayout", "etc/os-release");
    sandbox.run("fetch").exits(1).says("melange.rsa.pub, which is not trusted");
    sandbox.append("jnipack.toml", "[alpine]\nkeys = [\"mirror/melange/main/melange.rsa.pub\"]\n");
    sandbox.run("fetch").success();
    assert_eq!(sandbox.read("jniLibs/arm64-v8a/libx.so").len(), 102);
}
