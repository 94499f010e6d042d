//! An image's configuration as the launch.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{Sandbox, archives::tar, device::each, images::TestImage};

const SHOW: &[u8] = b"#!/bin/sh\nprintf '[%s]' \"$@\"\necho \" in $PWD\"\n";

/// It runs on the sandbox's own sh and env, which the checks rightly miss in the image.
fn staged(config: Value, more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let (abi, platform) =
        if cfg!(target_arch = "x86_64") { ("x86_64", "amd64") } else { ("arm64-v8a", "arm64") };
    let layer = tar(&[("srv/bin/show", SHOW), ("usr/bin/other", SHOW), ("data/seed", b"seed\n")]);
    TestImage::new(platform, config, &[layer]).write_layout(&sandbox.path("layout"));
    sandbox.write(
        "jnipack.toml",
        format!("abi = '{abi}'\n[image]\noci = './layout'\ncommand = 'box'\nallow = ['broken-entry-point']\n{more}"),
    );
    sandbox.run("fetch").success();
    sandbox
}

#[track_caller]
fn printed(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(&format!("run --emulate {line}")).success().stdout
}

#[test]
fn arguments_replace_cmd_and_the_program_is_sought_on_the_images_path() {
    let env = ["PATH=/nowhere:/srv/bin:/usr/bin"];
    let config = json!({ "Entrypoint": ["show", "{home}"], "Cmd": ["{tmp}", ""], "Env": env, "WorkingDir": "/config/a" });
    let sandbox = staged(config, "");
    assert_eq!(printed(&sandbox, "box"), "[{home}][{tmp}][] in /config/a\n");
    assert_eq!(printed(&sandbox, "box 'a b'"), "[{home}][a b] in /config/a\n");
    assert_eq!(printed(&sandbox, "other c"), "[c] in /config/a\n");

    let sandbox = staged(json!({ "Env": env }), "");
    assert_eq!(printed(&sandbox, "box show d"), "[d] in /\n");
    sandbox.run("run --emulate box").exits(2).says("has no Entrypoint or Cmd");
    sandbox.run("run --emulate box absent").exits(127).says("cannot start absent");
}

#[test]
fn the_manifest_outweighs_env_and_env_the_defaults_but_not_the_launchers_user() {
    let env =
        ["HOME=/data", "TEXT={root} {a}", "BOTH=image", "LANG=C", "USER=root", "odd.name={x}"];
    let sandbox = staged(
        json!({ "Cmd": ["env"], "Env": env, "User": "keeper" }),
        "[env]\nBOTH = 'manifest'\n",
    );
    for program in ["box", "/usr/bin/env"] {
        let text = printed(&sandbox, program);
        for line in
            ["HOME=/data", "TEXT={root} {a}", "BOTH=manifest", "LANG=C", "USER=app", "odd.name={x}"]
        {
            assert!(text.lines().any(|it| it == line), "{line} in {text}");
        }
    }
    assert_eq!(printed(&sandbox, "-- sh -c 'id -un; [ $(id -u keeper) = $(id -u) ]'"), "app\n");
}

#[test]
fn a_volume_in_data_is_seeded_and_private_and_can_be_shared() {
    let sandbox = staged(
        json!({ "Entrypoint": ["sh", "-c"], "Volumes": { "/data": {}, "/var/new/": {} } }),
        "",
    );
    let line = "box 'cat /data/seed; stat -c %a /data /var/new; mkdir -p $HOME/a/b && ls /data'";
    assert_eq!(printed(&sandbox, line), "seed\n700\n700\nseed\n");
    sandbox.write("kept/old", "");
    assert_eq!(
        printed(&sandbox, "--share kept:/data box 'echo new >/data/new; ls /data'"),
        "new\nold\n"
    );
    assert_eq!(sandbox.text("kept/new"), "new\n");
}

#[test]
fn an_image_that_insists_on_root_is_told_so() {
    let probes = "[[probe]]\nrun = ['box', 'chown 0 /data/seed']\n\
                  [[probe]]\nrun = ['box', 'echo This must be run as root; exit 1']\n\
                  [[probe]]\nrun = ['box', 'exit 1']\n";
    let sandbox = staged(json!({ "Entrypoint": ["sh", "-c"] }), probes);
    let causes = each(&sandbox.run("verify-device --emulate --json").exits(1), "/failure/cause");
    let is_told: Vec<_> = causes.iter().map(|it| it.contains("insists on root")).collect();
    assert_eq!(is_told, [true, true, false]);
    (sandbox.run("run --emulate box 'chown 0 /data/seed'").exits(255))
        .says("the image insists on root")
        .says("change a file's owner");
    sandbox.run("run --emulate box '[ $(id -u) = 0 ]'").exits(1).says("built to start as root");
}

#[test]
fn a_ready_command_is_repeated_beside_the_program() {
    let probes = "[[probe]]\nrun = ['box']\nready = ['test', '-f', 'up']\n\
                  [[probe]]\nname = 'never'\nrun = ['box']\nready = ['test', '-f', 'never']\ntimeout = 1\n\
                  [[probe]]\nrun = ['box', 'exit 0']\nready = ['true']\n";
    let config = json!({ "Entrypoint": ["sh", "-c"], "Cmd": ["sleep 0.2; touch up; sleep 60"], "WorkingDir": "/data" });
    let sandbox = staged(config, probes);
    let probed = sandbox.run("verify-device --emulate --json").exits(1);
    assert_eq!(each(&probed, "/outcome"), ["passed", "failed", "failed"]);
    for (keys, complaint) in [
        ("ready = 'port'", "does not say which port"),
        ("ready = []", "neither"),
        ("ready = ['true']\nport = 1", "`port` does nothing"),
        ("ready = ['true']\nexit = 0", "split the probe"),
    ] {
        sandbox.write(
            "jnipack.toml",
            format!("[image]\noci = './layout'\n[[probe]]\nrun = ['layout']\n{keys}\n"),
        );
        sandbox.run("verify-device --emulate").exits(2).says(complaint);
    }
}

#[test]
fn a_launcher_that_knows_of_no_image_is_refused() {
    let sandbox = staged(json!({ "Cmd": ["other"] }), "");
    let record: Value = serde_json::from_str(&sandbox.text("jniLibs/jnipack.json")).unwrap();
    assert_eq!(record["shim"], 5);
    sandbox.write("jnipack/java/dev/jnipack/Launcher.java", "// jnipack shim version 4\n");
    assert!(sandbox.run("fetch").stderr.contains("jnipack init --update"));
}
