//! What goes wrong for Linux programs in apps, through `--emulate`: fixtures/pitfalls/cases.toml.

use std::{collections::BTreeMap, fs, process::Command};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{JNIPACK, Sandbox, device::without_network, repository, run};

const CASES: &str = include_str!("../../fixtures/pitfalls/cases.toml");

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    program: Option<String>,
    args: Vec<String>,
    is_server: bool,
    abi: Option<String>,
    options: String,
    without: Vec<String>,
    with: Vec<String>,
}

struct Target {
    abi: &'static str,
    zig: &'static str,
    go: &'static str,
}

/// The C program and the Go one.
fn compile(target: &Target) -> [Vec<u8>; 2] {
    let folder = tempfile::tempdir().unwrap();
    let sources = repository().join("tests/fixtures/pitfalls");
    let outputs = ["c", "go"].map(|name| folder.path().join(name));
    // musl, because glibc makes a trapped call before `main`.
    let mut zig = Command::new("python3");
    zig.args(["-m", "ziglang", "cc", "-target", target.zig, "-mcpu=baseline", "-std=gnu23", "-Os"]);
    zig.args(["-Wall", "-Werror", "-static", "-s", "-Wl,-z,max-page-size=65536"]);
    run(zig.arg(sources.join("pitfall.c")).arg("-o").arg(&outputs[0])).success();
    let mut go = Command::new("go");
    go.envs([("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local"), ("GOARCH", target.go)]);
    go.args(["build", "-ldflags=-s -R 65536", "-o"]).arg(&outputs[1]);
    run(go.arg(sources.join("lookup.go"))).success();
    outputs.map(|path| fs::read(path).unwrap())
}

fn project(target: &Target, cases: &BTreeMap<String, Case>) -> Sandbox {
    let [c, go] = compile(target);
    let mut sandbox = Sandbox::with_files(&[
        ("libc-with.so", &c, ""),
        ("libc-without.so", &c, "starter = false"),
        ("libgo-with.so", &go, ""),
        ("libgo-without.so", &go, "starter = false"),
        ("libhelper.so", &c, "commands = [\"helper\"]"),
    ]);
    let mut probes = Vec::new();
    for (name, case) in cases {
        for starter in ["without", "with"] {
            let program = format!("lib{}-{starter}.so", case.program.as_deref().unwrap_or("c"));
            let words = [vec![program], case.args.clone()].concat();
            let mut probe =
                json!({ "name": format!("{name}-{starter}"), "run": words, "timeout": 30 });
            if case.is_server {
                probe["http"] = json!([{ "request": "GET /", "body": "ok" }]);
            } else {
                probe["stdout"] = "ok".into();
            }
            probes.push(probe);
        }
    }
    let host_file = sandbox.path("jnipack.toml");
    let probes = toml::to_string(&json!({ "probe": probes })).unwrap();
    let probes = probes.replace("HOST_FILE", host_file.to_str().unwrap());
    let files = sandbox.text("jnipack.toml");
    sandbox.write("jnipack.toml", format!("abi = \"{}\"\n{files}{probes}", target.abi));
    sandbox.env("HOST_VARIABLE", "1").env("TZ", "JST-9");
    sandbox.run("fetch").success();
    sandbox
}

/// What is wrong with a probe's result, if anything. No `expected` words means a pass.
fn mismatch(result: &Value, expected: &[String]) -> Option<String> {
    let [code, cause, fix] =
        ["code", "cause", "fix"].map(|key| result["failure"][key].as_str().unwrap_or_default());
    let said = format!("{code}: {cause}\n{fix}");
    let is_right = if expected.is_empty() {
        result["outcome"] == "passed" && result["starter_unproven"] == false
    } else {
        result["outcome"] == "failed" && expected.iter().all(|words| said.contains(words))
    };
    let [name, output] = ["name", "output"].map(|key| &result[key]);
    (!is_right).then(|| format!("{name}: expected {expected:?}, got {said}\noutput: {output}"))
}

fn assert_every_case(target: &Target) {
    let mut cases: BTreeMap<String, Case> = toml::from_str(CASES).unwrap();
    cases.retain(|_, case| case.abi.as_ref().is_none_or(|abi| abi == target.abi));
    let sandbox = project(target, &cases);
    let mut by_options: BTreeMap<&str, BTreeMap<String, &[String]>> = BTreeMap::new();
    for (name, case) in &cases {
        let probes = by_options.entry(&case.options).or_default();
        probes.insert(format!("{name}-without"), &case.without);
        probes.insert(format!("{name}-with"), &case.with);
    }
    let mut mismatches = Vec::new();
    for (options, probes) in by_options {
        let mut command = without_network(&sandbox, JNIPACK);
        command.args(["verify-device", "--emulate", "--json"]).args(options.split_whitespace());
        let ran = run(command.args(probes.keys().map(|name| format!("--probe={name}"))));
        let report = ran.json();
        let results = report["probes"].as_array().unwrap_or_else(|| panic!("{options}: {ran:?}"));
        assert_eq!(results.len(), probes.len(), "{options}: {ran:?}");
        for result in results {
            mismatches.extend(mismatch(result, probes[result["name"].as_str().unwrap()]));
        }
        ran.exits(i32::from(results.iter().any(|result| result["outcome"] != "passed")));
    }
    assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n\n"));
}

#[test]
fn each_pitfall_shows_natively() {
    assert_every_case(&Target { abi: "x86_64", zig: "x86_64-linux-musl", go: "amd64" });
}

#[test]
fn each_pitfall_shows_under_qemu() {
    assert_every_case(&Target { abi: "arm64-v8a", zig: "aarch64-linux-musl", go: "arm64" });
}
