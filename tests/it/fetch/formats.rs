//! Files that a release has written must open, whole, in every later one.

use crate::support::{Sandbox, files_below, repository};

/// A manifest with its lock, its record and its staged files, as format 1 has them.
fn first_format() -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), repository().join("tests/fixtures/project-1"));
    for name in files_below(&folder) {
        sandbox.write(&name, std::fs::read(folder.join(&name)).unwrap());
    }
    sandbox
}

#[test]
fn format_1_opens_whole() {
    let sandbox = first_format();
    let written = ["jnipack.lock", "staged/jnipack.json"];
    let before = written.map(|name| sandbox.text(name));
    sandbox.run("verify").success().says("verified 6 files");
    sandbox.run("fetch --locked --offline").success().says("up to date");
    assert_eq!(written.map(|name| sandbox.text(name)), before);
}

#[test]
fn a_newer_format_asks_for_an_upgrade_and_is_kept() {
    for (name, old, new) in [
        ("jnipack.lock", "format = 1", "format = 99"),
        ("staged/jnipack.json", "\"format\": 1", "\"format\": 99"),
    ] {
        let sandbox = first_format();
        let newer = sandbox.text(name).replace(old, new);
        sandbox.write(name, &newer);
        sandbox.run("fetch").exits(2).says("upgrade jnipack");
        assert_eq!(sandbox.text(name), newer);
    }
}
