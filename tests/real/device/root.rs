//! A root's archives at every site: the sandbox, the shell user, and an installed app.

use std::fs;

use super::{SUBJECT, assert_nothing_is_left};
use crate::support::{
    JNIPACK, Sandbox,
    archives::{tar, zip},
    device::{Testbed, each},
    elf::{Elf, X86_64},
    folders::tool_project,
    run,
    server::Server,
};

const ARCHIVES: [&str; 2] = ["jnipack-x86_64.tar", "jnipack-x86_64-own.tar"];

/// Enough ELF files for several calls of `adb push`, and files in both archives.
pub fn project() -> Sandbox {
    let sandbox = tool_project("x86_64");
    for n in 0..70 {
        let library = Elf::library(&format!("lib{n}.so.1")).machine(X86_64).build();
        sandbox.write(&format!("tool/plugins/{n}.so"), library);
    }
    sandbox.write("tool/helper", &SUBJECT[..]);
    let server = Server::start();
    let url = server.put("/words.tar", tar(&[("greeting", b"hello\n"), ("other", b"")]));
    sandbox.write("tool/greet", "#!/bin/sh\nread -r word </opt/words/greeting\necho $word, you\n");
    let tables = format!(
        "[[folder]]\nurl = '{url}'\nat = '/opt/words'\n\
         [[probe]]\nrun = ['/opt/tool/greet']\nstdout = 'hello, you'\n"
    );
    sandbox.append("jnipack.toml", &tables);
    sandbox.run("fetch").success();
    sandbox
}

#[test]
fn an_archive_is_pushed_once_and_each_probe_gets_a_fresh_root() {
    let (bed, sandbox) = (Testbed::start(), project());
    let first = bed.verify(&sandbox, "--json").success();
    assert_eq!(each(&first, "/outcome"), ["passed"; 3]);
    let pushed = first.json()["pushed"].as_array().unwrap().clone();
    assert_eq!(pushed.len(), 74);
    assert!(ARCHIVES.iter().all(|name| pushed.contains(&(*name).into())));
    let emulated = sandbox.run("verify-device --emulate --json").success();
    assert_eq!(each(&emulated, "/outcome"), ["passed"; 3]);
    bed.verify(&sandbox, "").success().says("pushed nothing");
    run(&mut bed.command(&sandbox, JNIPACK, "run -- tool")).success().says("tool 1.2.3");

    sandbox.write("tool/share/new", "");
    sandbox.run("fetch").success();
    let again = bed.verify(&sandbox, "--json").success();
    assert_eq!(again.json()["pushed"], serde_json::json!(["jnipack-x86_64-own.tar"]));
    assert_nothing_is_left(&bed, &sandbox);
}

#[test]
fn an_installed_app_s_root_comes_from_its_own_apk() {
    let (bed, sandbox) = (Testbed::start(), project());
    sandbox.run("apk --package com.example.app --unsigned --out app.apk").success();
    let as_shell = bed.verify(&sandbox, "--apk app.apk --json").success();
    assert_eq!(each(&as_shell, "/context"), ["shell"; 3]);
    fs::write(bed.data("debuggable"), "").unwrap();
    let package = "--package com.example.app --json";
    assert_eq!(each(&bed.verify(&sandbox, package).success(), "/context"), ["run-as"; 3]);
    assert!(!bed.data("local/tmp/jnipack").exists());

    let code = fs::read_to_string(bed.data("code-path")).unwrap().replace("/data/", "");
    let installed = bed.data(code.trim()).join("base.apk");
    let [asset, own] = ARCHIVES.map(|name| format!("assets/{name}"));
    // Stored, and behind so many entries that the APK's directory takes several reads.
    let rewrite = "import sys, zipfile
assets = {name: zipfile.ZipFile(sys.argv[1]).read(name) for name in sys.argv[2:]}
with zipfile.ZipFile(sys.argv[1], 'w') as apk:
    for number in range(9000): apk.writestr(f'res/drawable/picture-{number}.png', 'picture')
    for name, data in assets.items(): apk.writestr(name, data)";
    let mut python = sandbox.program("python3");
    crate::support::run(python.args(["-c", rewrite]).arg(&installed).args([&asset, &own]))
        .success();
    bed.verify(&sandbox, package).success();
    let downloads = sandbox.read("jniLibs/jnipack-x86_64.tar");
    fs::write(&installed, zip(&[(&asset, &downloads), (&own, b"other")])).unwrap();
    bed.verify(&sandbox, package).exits(1).says("jnipack-x86_64-own.tar").says("is pinned");
    fs::write(&installed, zip(&[(&asset, b"other")])).unwrap();
    bed.verify(&sandbox, package).exits(1).says("jnipack-x86_64.tar").says("is pinned");
    fs::write(&installed, zip(&[("other", b"other")])).unwrap();
    bed.verify(&sandbox, package).exits(1).says("jnipack-x86_64.tar").says("is missing");
}

#[test]
fn with_two_abis_each_site_finds_the_archives_among_the_libraries() {
    let (bed, sandbox) = (Testbed::start(), tool_project("x86_64"));
    sandbox.run("fetch").success();
    let manifest = sandbox.text("jnipack.toml").replace("\"x86_64\"", "['x86_64', 'arm64-v8a']");
    sandbox.write("jnipack.toml", manifest);
    sandbox.run("fetch").success();
    assert!(!sandbox.path("jniLibs").join(ARCHIVES[0]).exists());
    sandbox.run("apk --package com.example.app --unsigned --out app.apk").success();
    for line in
        ["verify", "verify app.apk --allow-unsigned", "inspect jniLibs", "verify-device --emulate"]
    {
        sandbox.run(line).success().never_says("tar.so:");
    }
    for options in ["--abi x86_64", "--abi x86_64 --apk app.apk"] {
        bed.verify(&sandbox, options).success();
    }
}
