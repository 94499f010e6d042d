//! Where images come from: a real registry, and what skopeo writes.

use std::fs;

use super::built::build;
use crate::support::{
    Sandbox, files_below,
    registry::{PASSWORD, Registry, USER, skopeo},
    run, sha256,
};

/// A project with the counter's image as the layout `./counter`.
fn with_layout(architectures: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    build("counter", 1, architectures, &sandbox.path("counter"));
    sandbox
}

/// Fetches `source` with an empty cache, and gives the digests of what is staged of it.
#[track_caller]
fn staged(sandbox: &Sandbox, abis: &str, source: &str) -> Vec<String> {
    for folder in [sandbox.cache(), sandbox.path("jniLibs")] {
        fs::remove_dir_all(folder).ok();
    }
    sandbox.write("jnipack.toml", format!("abi = {abis}\n[image]\noci = '{source}'\n"));
    sandbox.run("fetch").success().never_says(PASSWORD);
    sandbox.run("verify").success();
    let mut names = files_below(&sandbox.path("jniLibs"));
    names.retain(|name| !name.ends_with(".json") && !name.starts_with('.'));
    assert!(names.len() >= 3, "the archive, the program and the starter: {names:?}");
    names.iter().map(|name| sha256(sandbox.read(&format!("jniLibs/{name}")))).collect()
}

#[test]
fn a_registry_gives_the_layouts_bytes_in_each_format_and_update_follows_its_tag() {
    let (sandbox, registry) = (with_layout(&["amd64", "arm64"]), Registry::start());
    let (layout, abis) = (sandbox.path("counter"), "['arm64-v8a', 'x86_64']");
    let expected = staged(&sandbox, abis, "./counter");
    for (name, options) in [
        ("docker/counter:1", &["--format=v2s2"][..]),
        ("zstd/counter:1", &["--dest-compress-format=zstd"]),
        ("counter:1", &[]),
    ] {
        let reference = registry.push_with(&layout, name, options);
        assert_eq!(staged(&sandbox, abis, &reference), expected, "{name}");
        let mut inspect = skopeo();
        inspect
            .args(["inspect", "--raw", "--tls-verify=false"])
            .arg(format!("docker://{reference}"));
        let digest = sha256(run(&mut inspect).success().stdout);
        assert!(sandbox.text("jnipack.lock").contains(&format!("{reference}@sha256:{digest}")));
    }
    sandbox.run("outdated --check").success();
    build("counter", 2, &["amd64", "arm64"], &sandbox.path("second"));
    registry.push(&sandbox.path("second"), "counter:1");
    sandbox.run("outdated --check").exits(1).says("newer: sha256:");
    sandbox.run("update").success().says("updated 2 packages");
    sandbox.run("vendor mirror").success();
    drop(registry);
    fs::remove_dir_all(sandbox.cache()).unwrap();
    sandbox.run("fetch --locked --mirror mirror").success();
}

#[test]
fn a_login_that_skopeo_keeps_opens_a_registry_with_a_password_or_with_tokens() {
    for registry in [Registry::with_password(), Registry::with_tokens("team/counter")] {
        let sandbox = with_layout(&["amd64"]);
        let expected = staged(&sandbox, "'x86_64'", "./counter");
        let reference = registry.push(&sandbox.path("counter"), "team/counter:1");
        sandbox.write("jnipack.toml", format!("abi = 'x86_64'\n[image]\noci = '{reference}'\n"));
        sandbox.run("fetch").exits(3).says(&format!("docker login {}", registry.host));
        let mut login = skopeo();
        login.args(["login", "--tls-verify=false", "-u", USER, "-p", PASSWORD, "--authfile"]);
        login.arg(sandbox.home().join(".config/containers/auth.json")).arg(&registry.host);
        run(&mut login).success();
        assert_eq!(staged(&sandbox, "'x86_64'", &reference), expected);
        assert!(!sandbox.text("jnipack.lock").contains(USER));
    }
}

#[test]
fn the_archives_that_skopeo_writes_give_the_layouts_bytes() {
    let sandbox = with_layout(&["amd64"]);
    let expected = staged(&sandbox, "'x86_64'", "./counter");
    for format in ["oci-archive", "docker-archive"] {
        fs::remove_file(sandbox.path("counter.tar")).ok();
        let mut copy = skopeo();
        copy.args(["--override-arch=amd64", "copy", "oci:counter"]).current_dir(sandbox.path(""));
        run(copy.arg(format!("{format}:counter.tar:counter:1"))).success();
        assert_eq!(staged(&sandbox, "'x86_64'", "counter.tar"), expected, "{format}");
    }
}
