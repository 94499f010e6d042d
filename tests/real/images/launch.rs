//! An image's configuration as the launch.

use std::process::Command;

use serde_json::json;

use crate::support::{
    JNIPACK, Sandbox,
    archives::tar,
    device::{Testbed, each, without_network},
    images::TestImage,
    repository, run,
};

const MOVED: &str = "ports = { 80 = 8080 }\n[[probe]]\nrun = ['box']\nport = 80\nready = 'port'\n";

fn staged(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut gcc = Command::new("gcc");
    gcc.args(["-static", "-Wall", "-Werror", "-Wl,-z,max-page-size=65536", "-o"])
        .arg(sandbox.path("check"));
    run(gcc.arg(repository().join("tests/fixtures/starter/in_image.c"))).success();
    let layer = tar(&[
        ("srv/check", &sandbox.read("check")),
        ("srv/show", b"#!/bin/sh\necho \"$PWD $TEXT $*\"\n"),
    ]);
    let env = ["PATH=/srv", "TEXT={home} 'a'", "odd.name=1"];
    let config = json!({ "Cmd": ["check"], "Env": env, "WorkingDir": "/data/in", "Volumes": { "/data": {} } });
    TestImage::new("amd64", config, &[layer]).write_layout(&sandbox.path("layout"));
    sandbox.write(
        "jnipack.toml",
        format!("abi = 'x86_64'\n[image]\noci = './layout'\ncommand = 'box'\n{more}"),
    );
    sandbox.run("fetch").success();
    sandbox
}

#[test]
fn a_low_port_is_moved_and_androids_top_names_are_the_images() {
    let jnipack =
        |sandbox, line: &str| run(without_network(sandbox, JNIPACK).args(line.split(' ')));
    let (moved, unmoved) = (staged(MOVED), staged(""));
    jnipack(&moved, "run --emulate box check 8080").success().says("as in a container");
    assert_eq!(
        each(&jnipack(&moved, "verify-device --emulate --json").success(), "/outcome"),
        ["passed"]
    );
    jnipack(&unmoved, "run --emulate box")
        .exits(1)
        .says("below 1024")
        .says("ports = { 80 = 8080 }");
}

#[test]
fn an_image_starts_alike_through_adb() {
    let (bed, sandbox) = (Testbed::start(), staged(MOVED));
    let jnipack = |line| run(&mut bed.command(&sandbox, JNIPACK, line)).success();
    assert_eq!(jnipack("run box show b").stdout, "/data/in {home} 'a' b\n");
    assert_eq!(each(&jnipack("verify-device --json"), "/outcome"), ["passed"]);
}
