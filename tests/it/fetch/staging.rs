use std::fs;

use serde_json::json;

use crate::{
    support::{
        Sandbox,
        elf::{Elf, X86_64},
        files_below, sha256,
    },
    world::{STAGED_TOOL, World, tool},
};

fn everything_staged(world: &World) -> Vec<(String, Vec<u8>)> {
    let names = files_below(&world.path("jniLibs")).into_iter();
    names.map(|name| (name.clone(), world.read(&format!("jniLibs/{name}")))).collect()
}

#[test]
fn the_record_says_how_to_launch() {
    let world = World::new();
    let printed = world.run("fetch --json").success().json();
    let record: serde_json::Value =
        serde_json::from_str(&world.text("jniLibs/jnipack.json")).unwrap();
    assert_eq!((&printed["ok"], &printed["files"]), (&json!(true), &record["files"]));
    let [program, loader, library, starter] = &record["files"].as_array().unwrap()[..] else {
        panic!()
    };
    assert_eq!(program["sha256"], sha256(tool("1.0.0").build()));
    assert_eq!((&program["launch"], &loader["role"]), (&json!("loader"), &json!("loader")));
    assert_eq!(library["provides"], json!(["libstdc++.so.6"]));
    assert_eq!((&starter["role"], &starter["origin"]), (&json!("starter"), &json!("jnipack")));
}

#[test]
fn a_bundle_that_cannot_load_changes_nothing() {
    for (broken, words) in [
        (tool("2").needs("libone.so.1").needs("libtwo.so.2"), ["libone.so.1", "libtwo.so.2"]),
        (tool("2").machine(X86_64), ["wrong-architecture", "libtool.so"]),
    ] {
        let world = World::new();
        world.run("fetch").success();
        let before = (everything_staged(&world), world.text("jnipack.lock"));
        world.publish_tool("2.0.0", &broken);
        world.edit_manifest("@1.0.0", "@2.0.0");
        world.run("fetch").exits(1).says(words[0]).says(words[1]).says("nothing was staged");
        assert_eq!((everything_staged(&world), world.text("jnipack.lock")), before);
    }
}

#[test]
#[cfg(unix)]
fn a_full_disk_leaves_the_old_files() {
    let world = World::new();
    world.run("fetch").success();
    let before = everything_staged(&world);
    world.publish_tool("2.0.0", &tool("2").payload(vec![0; 4 << 20]));
    world.edit_manifest("@1.0.0", "@2.0.0");
    let mut limited = world.program("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 2000; exec \"$0\" fetch",
        crate::support::JNIPACK,
    ]);
    crate::support::run(&mut limited).exits(3).says("free some space");
    assert_eq!(everything_staged(&world), before);
    world.run("fetch").success();
    world.run("verify").success();
}

#[test]
fn only_recorded_files_are_removed() {
    let world = World::new();
    world.write("jniLibs/arm64-v8a/libmine.so", "mine");
    world.write(STAGED_TOOL, "mine too");
    world.run("fetch").success().says("was not written by jnipack");
    world.edit_manifest("libtool.so", "librenamed.so");
    world.run("fetch").success().says("removed");
    assert!(!world.path(STAGED_TOOL).exists());
    let contents: Vec<_> = everything_staged(&world).into_iter().map(|(_, bytes)| bytes).collect();
    assert!(contents.contains(&b"mine".into()) && contents.contains(&b"mine too".into()));
}

#[test]
fn verify_and_fetch_see_a_change_whatever_the_timestamps_say() {
    let world = World::new();
    world.run("fetch").success();
    world.run("verify").success().says("verified 4 files");
    let modified = world.path(STAGED_TOOL).metadata().unwrap().modified().unwrap();
    let mut bytes = world.read(STAGED_TOOL);
    *bytes.last_mut().unwrap() ^= 1;
    world.write(STAGED_TOOL, bytes);
    let file = fs::File::options().write(true).open(world.path(STAGED_TOOL));
    file.unwrap().set_modified(modified).unwrap();
    world.run("verify").exits(1).says("changed-file");
    if cfg!(unix) {
        world.run("fetch --offline").success();
        world.run("verify").success();
    }
}

#[test]
fn verify_fails_on_a_missing_or_empty_set() {
    let world = World::new();
    world.run("fetch").success();
    fs::remove_file(world.path(STAGED_TOOL)).unwrap();
    world.run("verify").exits(1).says("missing-file").says("libtool.so");
    world.run("verify elsewhere").exits(1).says("libldmusl.so");
    world.write("jnipack.toml", "");
    world.run("verify").exits(2).says("lists no files");
}

#[test]
fn a_damaged_record_is_written_again() {
    let world = World::new();
    world.run("fetch").success();
    let before = everything_staged(&world);
    world.write("jniLibs/jnipack.json", "{");
    world.run("verify").exits(1).says("damaged");
    world.run("fetch").success();
    let mut after = everything_staged(&world);
    let kept = format!(".jnipack-replaced/jnipack.json.{:.12}", sha256("{"));
    assert_eq!(after.remove(0), (kept, b"{".into()));
    assert_eq!(after, before);
}

#[test]
fn a_rewritten_interpreter_keeps_both_hashes() {
    let program = Elf::program().build();
    let sandbox = Sandbox::with_files(&[
        ("libtool.so", &program, "interpreter = \"./libldmusl.so\""),
        ("libldmusl.so", &Elf::loader().build(), ""),
    ]);
    let file = &sandbox.run("fetch --json").success().json()["files"][0];
    let staged = sandbox.read(STAGED_TOOL);
    assert_eq!((staged.len(), &file["launch"]), (program.len(), &json!("from-library-dir")));
    assert_eq!(file["upstream_sha256"], sha256(program));
    assert_eq!(file["sha256"], sha256(&staged));
    assert_eq!(
        goblin::elf::Elf::parse(&staged).unwrap().interpreter.unwrap().trim_end_matches('\0'),
        "./libldmusl.so"
    );
    sandbox.run("verify").success();
}
