//! `[[folder]]` tables: downloads, and files and folders on disk.

use std::fs;

use serde_json::json;

use super::packages::{everything_staged, in_archive, record, staged};
use crate::support::{Sandbox, archives::tar_gz, elf::Elf, server::Server};

const SCRIPTS: &str =
    "[[folder]]\npath = \"scripts\"\nat = \"/opt/scripts\"\ncommands = { hello = \"hello.sh\" }\n";

fn local() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("scripts/hello.sh", "#!/bin/sh\necho hello\n");
    sandbox.write("scripts/deep/tool", Elf::static_program().build());
    sandbox.write("jnipack.toml", SCRIPTS);
    sandbox
}

#[test]
fn a_changed_local_folder_is_taken_up_with_no_new_lock() {
    let sandbox = local();
    sandbox.run("fetch").success();
    let commands = &record(&sandbox)["plans"]["arm64-v8a"]["commands"];
    assert_eq!(commands["hello"], "/usr/bin/hello");
    assert!(sandbox.path(&staged(&sandbox, "/opt/scripts/deep/tool")).exists());
    for (name, text) in [("hello.sh", "#!/bin/sh\necho HELLO\n"), ("deep/new", "new")] {
        sandbox.run("fetch").success().says("up to date").stderr_is_empty();
        let before = everything_staged(&sandbox);
        sandbox.write(&format!("scripts/{name}"), text);
        sandbox.run("apk --unsigned --out a.apk").exits(1).says("has changed since it was staged");
        assert_eq!(everything_staged(&sandbox), before);
        sandbox.run("fetch --locked").success();
        assert_eq!(in_archive(&sandbox, &format!("opt/scripts/{name}")).unwrap(), text);
    }
    sandbox.run("verify").success();
    sandbox.run("apk --unsigned --out scripts/hello.sh").exits(2).says("would replace");
    fs::remove_dir_all(sandbox.path("scripts")).unwrap();
    sandbox.run("fetch").exits(3).says("there is no file or folder");
    sandbox.run("apk --unsigned --out a.apk").success();
    sandbox.run("verify").exits(3).says("there is no file or folder");
}

#[test]
fn a_local_folder_that_the_manifest_pins_may_not_change() {
    let sandbox = local();
    sandbox.run("fetch").success();
    let digest = &record(&sandbox)["roots"]["arm64-v8a"]["packages"][0]["archive_sha256"];
    assert!(!sandbox.text("jnipack.lock").contains(digest.as_str().unwrap()));
    sandbox.append("jnipack.toml", &format!("archive-sha256 = {digest}\n"));
    sandbox.run("fetch --locked").success();
    sandbox.write("scripts/new", "new");
    sandbox.run("fetch").exits(1).says("is pinned");
    sandbox.run("update /opt/scripts").success();
    sandbox.run("fetch --locked").success();
}

#[test]
fn a_folder_that_holds_the_manifest_ships_without_jnipack_s_own_files() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine");
    sandbox.write("static/offered.apk", "mine too");
    sandbox.run("init --empty").success();
    sandbox
        .run("add path:. --at /opt/notes --include static/offered.apk")
        .success()
        .says("jnipack's own");
    let shipped = || {
        let archive = fs::File::open(sandbox.path("jniLibs/jnipack-arm64-v8a-own.tar")).unwrap();
        let mut archive = tar::Archive::new(archive);
        let entries = archive.entries().unwrap().map(Result::unwrap);
        let files = entries.filter(|it| it.header().entry_type().is_file());
        Vec::from_iter(files.map(|it| it.path().unwrap().display().to_string()))
    };
    for _ in 0..2 {
        sandbox.run("fetch").success();
        assert_eq!(shipped(), ["opt/notes/notes.txt", "opt/notes/static/offered.apk"]);
        sandbox.run("apk --unsigned --out app.apk").success();
        sandbox.run("release --unsigned --skip probes --out dist/1.0").success();
        sandbox.run("verify app.apk --allow-unsigned").success();
        sandbox.run("vendor mirror").success();
        sandbox.write("mirror/a.tgz", "as if vendored");
        sandbox.run("verify").success();
        sandbox.run("fetch --locked").success().says("up to date");
    }
    sandbox.run("vendor static").exits(2).says("a new folder of its own");
    sandbox.run("apk --unsigned --out static/offered.apk").exits(2).says("would replace");
    sandbox.write("notes.txt", "edited");
    sandbox.run("verify").exits(1).says("has changed since it was staged");
    sandbox.run("fetch").success();
    assert_eq!(in_archive(&sandbox, "notes.txt").unwrap(), "edited");
}

#[test]
fn programs_start_in_the_working_dir_which_must_be_a_folder_of_the_bundle() {
    let sandbox = local();
    let with = |path| sandbox.write("jnipack.toml", format!("working-dir = '{path}'\n{SCRIPTS}"));
    for path in ["/opt/script", "/opt/scripts/hello.sh"] {
        with(path);
        sandbox.run("fetch").exits(2).says(&format!("{path}, which is no folder of the bundle"));
    }
    with("scripts");
    sandbox.run("fetch").exits(2).says("not a plain absolute path");
    with("/opt/scripts/deep");
    sandbox.run("fetch").success();
    let plan = &record(&sandbox)["plans"]["arm64-v8a"];
    assert_eq!(plan["any_path"]["cwd"], "{root}/opt/scripts/deep");
    sandbox.run("remove /opt/scripts").success();
    assert!(!sandbox.text("jnipack.toml").contains("working-dir"));
}

#[test]
fn a_local_folder_may_not_hold_what_jnipack_writes() {
    let sandbox = local();
    sandbox.run("fetch --out scripts/out").exits(2).says("a folder of their own");
    sandbox.write("jnipack.toml", SCRIPTS.replace("\"scripts\"", "\".\""));
    sandbox.run("fetch --out elsewhere").exits(2).says("a folder of their own");
    sandbox.run("fetch --out .").exits(2).says("a folder of their own");
    sandbox.append("jnipack.toml", "member = \"scripts\"");
    sandbox.run("fetch").success();
    sandbox.write("unrelated", "text");
    sandbox.run("fetch --locked").success().says("up to date");
}

#[test]
fn one_file_can_be_a_command() {
    let sandbox = local();
    for source in ["path = \"scripts/hello.sh\"", "path = \"scripts\"\nmember = \"hello.sh\""] {
        let table = format!("[[folder]]\n{source}\nat = \"/lib/hi\"\ncommands = {{ hi = \".\" }}");
        sandbox.write("jnipack.toml", table);
        sandbox.run("fetch").success();
        assert_eq!(in_archive(&sandbox, "usr/lib/hi").unwrap(), "#!/bin/sh\necho hello\n");
    }
}

#[test]
fn a_downloaded_folder_stays_at_its_locked_version() {
    let mut sandbox = Sandbox::new();
    let server = Server::start();
    sandbox.env("JNIPACK_NPM_MIRROR", &server.url);
    let publish = |version: &str| {
        let json = json!({ "name": "kit", "version": version, "license": "ISC" }).to_string();
        let members =
            [("package/package.json", json.as_bytes()), ("package/lib/v", version.as_bytes())];
        server.publish("kit", version, tar_gz(&members));
    };
    publish("1.0.0");
    let table = "[[folder]]\nnpm = \"kit@latest\"\nmember = \"package\"\nat = \"/opt/kit\"\n";
    sandbox.write("jnipack.toml", table);
    sandbox.run("fetch").success();
    assert!(sandbox.text("jnipack.lock").contains("license = \"ISC\""));
    publish("2.0.0");
    sandbox.write("jnipack.toml", table.replace("/opt/kit", "/opt/moved"));
    sandbox.run("fetch").success();
    assert_eq!(in_archive(&sandbox, "opt/moved/lib/v").unwrap(), "1.0.0");

    let file = "[[file]]\nname = \"libkit.so\"\nnpm = \"kit@1.0.0\"\nmember = \"package/lib\"\n";
    sandbox.write("jnipack.toml", file);
    sandbox.run("fetch").exits(2).says("is a folder").says("[[folder]]");
}

#[test]
fn env_finds_an_interpreter_only_on_path() {
    let sandbox = local();
    sandbox.write("scripts/hello.sh", "#!/usr/bin/env interpreter\n");
    let with_interpreter_in = |folder: &str| {
        let table = format!("[[folder]]\npath = 'scripts/deep/tool'\nat = '{folder}/interpreter'");
        sandbox.write("jnipack.toml", format!("{SCRIPTS}{table}"));
        sandbox.run("fetch")
    };
    with_interpreter_in("/usr/games").exits(1).says("missing-interpreter");
    with_interpreter_in("/usr/sbin").success();
}
