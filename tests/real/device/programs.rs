//! The built-in manifests' probes on the real programs, through adb and under qemu.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::assert_nothing_is_left;
use crate::support::{
    JNIPACK, Ran, Sandbox,
    device::{Testbed, each, without_network},
    real, repository, run,
};

fn options(manifest: &str) -> String {
    format!("--json --manifest {manifest} --libs '{}'", real::staged(manifest).display())
}

fn emulate(sandbox: &Sandbox, options: &str) -> Ran {
    let mut command = without_network(sandbox, JNIPACK);
    run(command.args(["verify-device", "--emulate"]).args(shlex::split(options).unwrap()))
}

#[test]
fn opencode_serves_and_takes_a_turn_through_adb() {
    let (bed, sandbox) = (Testbed::start(), Sandbox::new());
    // This device translates arm64, so the starter maps nothing and the model has no name there.
    let built_in = |name| fs::read_to_string(repository().join("manifests").join(name)).unwrap();
    let manifest = built_in("opencode.toml").replace("model-https-url", "model-url");
    sandbox.write("opencode.toml", manifest);
    sandbox.write("opencode.lock", built_in("opencode.lock"));
    let libs = real::staged("opencode");
    let options = format!("--json --manifest ./opencode.toml --libs '{}'", libs.display());
    // Nor can opencode find its terminal library.
    let probes = ["version", "rg", "bun", "server", "turn"];
    let chosen = probes.map(|name| format!(" --probe {name}")).concat();
    let ran = bed.verify(&sandbox, &format!("{options}{chosen}")).success();
    assert_eq!(each(&ran, "/name"), probes);
    assert_eq!(each(&ran, "/output")[..3], ["opencode v2.2.5", "42", "1.4.0 42"]);
    assert_nothing_is_left(&bed, &sandbox);
    let again = bed.verify(&sandbox, &format!("{options} --probe bun")).success();
    assert_eq!(again.json()["pushed"], json!([]));

    sandbox.write("opencode.toml", built_in("opencode.toml"));
    let unable = format!("{options} --probe terminal --probe turn");
    let ran = bed.verify(&sandbox, &format!("{unable} --probe rg")).success();
    assert_eq!(each(&ran, "/name"), ["rg"]);
    assert!(ran.json()["cannot_pass"]["turn"].as_str().unwrap().contains("seccomp filter"));
    bed.verify(&sandbox, &unable).exits(3).says("`terminal` cannot pass here");
}

#[test]
fn opencode_serves_on_16_kb_pages_and_the_starter_answers_its_trapped_calls() {
    let options =
        options("opencode") + " --probe server --dns localhost --page-size 16384 --syscalls";
    let ran = emulate(&Sandbox::new(), &options).success();
    assert_eq!(each(&ran, "/name"), ["server", "dns"]);
    let calls = ran.json()["probes"][0]["syscalls"].as_array().unwrap().clone();
    assert!(calls.iter().any(|call| call["name"] == "epoll_pwait2"), "{calls:?}");
    assert_eq!(each(&ran, "/starter_unproven"), ["false"; 2]);
}

fn speaks_json_rpc(manifest: &str, probe: &str) -> Value {
    let (bed, sandbox, options) = (Testbed::start(), Sandbox::new(), options(manifest));
    let ran = bed.verify(&sandbox, &format!("{options} --probe version --probe {probe}")).success();
    assert_eq!(each(&ran, "/name"), ["version", probe]);
    assert!(each(&ran, "/starter_unproven").iter().all(|unproven| unproven == "true"));
    assert_nothing_is_left(&bed, &sandbox);
    let ran = emulate(&sandbox, &options).success();
    let at = each(&ran, "/name").iter().position(|name| name == probe).unwrap();
    assert_eq!(each(&ran, "/kind")[at], "rpc");
    ran.json()
}

#[test]
fn opencode_opens_an_acp_session() {
    speaks_json_rpc("opencode-acp", "acp");
}

#[test]
fn codex_shakes_hands_and_leaves_out_its_turn_under_qemu() {
    assert_eq!(speaks_json_rpc("codex", "app-server")["skipped_under_qemu"], json!(["turn"]));
}

#[test]
fn broken_copies_of_opencode_fail_with_their_cause() {
    let sandbox = Sandbox::new();
    let staged = real::staged("opencode");
    run(Command::new("cp").arg("-rs").arg(&staged).arg(sandbox.path("jniLibs"))).success();
    let file = |name| sandbox.path("jniLibs/arm64-v8a").join(name);
    fs::remove_file(file("libopencode.so")).unwrap();
    let mut strip = Command::new("aarch64-linux-gnu-strip");
    strip.args(["--strip-unneeded", "-o"]).arg(file("libopencode.so"));
    run(strip.arg(staged.join("arm64-v8a/libopencode.so"))).success();
    let ran = emulate(&sandbox, "--probe version").exits(1);
    ran.says(r#"should be "opencode v2.2.5", but is "1.4."#).says("was stripped");

    fs::remove_file(file("libstdcxx.so")).unwrap();
    let ran = emulate(&sandbox, "--probe version").exits(1);
    ran.says("[missing-library] the loader cannot find libstdc++.so.6");
}

#[test]
fn the_page_size_and_the_trace_are_the_programs_own() {
    let sandbox = Sandbox::new();
    let source = repository().join("tests/fixtures/device/calls.c");
    run(sandbox.program("aarch64-linux-gnu-gcc").args(["-static", "-o", "calls"]).arg(source))
        .success();
    let manifest = "min-sdk = 28\n[[file]]\nname = 'libcalls.so'\npath = 'calls'\n\
        [[probe]]\nrun = ['libcalls.so']\nstdout = '16384'";
    sandbox.write("jnipack.toml", manifest);
    sandbox.run("fetch").success();
    emulate(&sandbox, "").exits(1).says("but is \"4096\"");
    let handled = |name: &str| {
        let report = emulate(&sandbox, "--page-size 16384 --syscalls --json").success().json();
        let calls = report["probes"][0]["syscalls"].as_array().unwrap();
        calls.iter().find(|call| call["name"] == name)?["handler_first"].as_bool()
    };
    assert_eq!([handled("close_range"), handled("epoll_pwait2")], [Some(false), Some(true)]);

    sandbox.write("jnipack.toml", manifest.replace("28", "33"));
    sandbox.run("fetch").success();
    assert_eq!([handled("close_range"), handled("epoll_pwait2")], [None, Some(true)]);

    let bare = manifest
        .replace("28", "33")
        .replace("path = 'calls'", "path = 'calls'\nstarter = false\nallow = ['wrong-libc']");
    sandbox.write("jnipack.toml", &bare);
    sandbox.run("fetch").success();
    emulate(&sandbox, "--page-size 16384").exits(1).says("[seccomp]").says("set_robust_list");

    // Without the starter, the program's own handler earns no credit.
    let mut compile = sandbox.program("aarch64-linux-gnu-gcc");
    compile.args(["-static", "-nostdlib", "-o", "calls"]);
    run(compile.arg(repository().join("tests/fixtures/device/handled.c"))).success();
    sandbox.write("jnipack.toml", bare.replace("stdout = '16384'", ""));
    sandbox.run("fetch").success();
    emulate(&sandbox, "").exits(1).says("[seccomp]").says("epoll_pwait2").says("it went on");
}
