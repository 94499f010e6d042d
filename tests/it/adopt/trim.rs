//! `trim`, and `[trim]` in the other commands. The packages' commands are scripts, which the sandbox's shell runs.

use serde_json::{Value, json};

use crate::support::{
    Sandbox,
    archives::{Member, noise},
    debian::{Mirror, TRUST},
    device::each,
    elf::{Elf, X86_64},
    server::Server,
};

const LIB: &str = "./usr/lib/x86_64-linux-gnu";
const LARGE: usize = 300 << 10;

fn library(soname: &str, needs: &[&str], text: &str, size: usize) -> Vec<u8> {
    let elf = Elf { needed: Vec::new(), ..Elf::library(soname) }.machine(X86_64);
    let elf = needs.iter().fold(elf, |elf, name| elf.needs(name));
    elf.payload([text.as_bytes(), &vec![0; size]].concat()).build()
}

fn publish(mirror: &Mirror, package: &str, depends: &str, files: &[(&str, Vec<u8>)]) {
    let paths = Vec::from_iter(files.iter().map(|(path, _)| path.replace("LIB", LIB)));
    let members: Vec<Member> =
        paths.iter().zip(files).map(|(path, (_, bytes))| (&path[..], &bytes[..])).collect();
    mirror.add_for("amd64", "trixie", package, &format!("Depends: {depends}"), &members);
}

fn script(text: &str) -> Vec<u8> {
    format!("#!/bin/sh\n{text}\n").into()
}

fn publish_player(mirror: &Mirror, version: u8, needs: &[&str]) {
    let files = [
        ("./usr/bin/player", script("echo player 1.0")),
        (
            "LIB/player/output.so",
            library("output.so", needs, "libnamed.so.1\0libfamily_%s.so\0", 0),
        ),
        ("./usr/share/player/hook", script("dpkg --list")),
    ];
    publish(mirror, &format!("player={version}"), "libgl, libcodec, dpkg, player-modules", &files);
}

/// `player` has one of each way to reach a file, and one of each kind that nothing reaches.
fn project() -> (Sandbox, Mirror) {
    let mut sandbox = Sandbox::new();
    let mirror = Mirror::new(&Server::start());
    mirror.serve(&mut sandbox);
    sandbox.write("jnipack.toml", format!("abi = 'x86_64'\n{TRUST}"));
    let large = |name: &'static str| (format!("LIB/{name}"), library(name, &[], "", LARGE));
    let codec =
        ["libcodec.so.1", "libnamed.so.1", "libfamily_a.so", "libspare.so.1.2", "libopened.so.1"]
            .map(large);
    let mut codec =
        Vec::from_iter(codec.iter().map(|(path, bytes)| (path.as_str(), bytes.clone())));
    codec.push(("LIB/libspare.so.1 -> libspare.so.1.2", Vec::new()));
    codec.push(("LIB/libtiny.so.1", library("libtiny.so.1", &["libspare.so.1"], "", 0)));
    codec.push(("LIB/gconv/KOI8.so", library("KOI8.so", &[], "", 0)));
    for (package, depends, files) in [
        ("libcodec=1", "", codec),
        (
            "libgl=1",
            "mesa",
            vec![("LIB/libGL.so.1", library("libGL.so.1", &[], "libGLX_%s.so.0\0", 0))],
        ),
        (
            "mesa=1",
            "llvm",
            vec![("LIB/libGLX_mesa.so.0", library("libGLX_mesa.so.0", &["libLLVM.so"], "", 0))],
        ),
        (
            "llvm=1",
            "",
            vec![
                ("LIB/libLLVM.so", library("libLLVM.so", &[], "", 6 << 20)),
                ("./usr/share/llvm/data", noise(9)),
                ("./usr/share/doc/llvm/copyright", "free".into()),
            ],
        ),
        ("dpkg=1", "packer", vec![("./usr/bin/dpkg", script("echo dpkg ran"))]),
        ("packer=1", "", vec![("./usr/bin/packer", script("echo packer ran"))]),
        ("backup=1", "packer", vec![("./usr/bin/backup", script("packer"))]),
        (
            "player-modules=1",
            "",
            vec![("LIB/player/modules/unused.so", library("unused.so", &[], "", LARGE))],
        ),
    ] {
        publish(&mirror, package, depends, &files);
    }
    publish_player(&mirror, 1, &["libGL.so.1", "libcodec.so.1"]);
    let added = sandbox.run("add debian:player").success();
    added.says("that only installers need: dpkg, packer").says("`jnipack trim` leaves that out");
    // The name is made as it runs, so that only the run can show it.
    let probe = "name=opened; cat /lib/x86_64-linux-gnu/lib$name.so.1 >/dev/null && player";
    sandbox.append(
        "jnipack.toml",
        &format!(
            "[[probe]]\nname = 'work'\nrun = ['/bin/sh', '-c', '{probe}']\nstdout = 'player 1.0'\n"
        ),
    );
    (sandbox, mirror)
}

fn table(sandbox: &Sandbox) -> Value {
    toml::from_str::<Value>(&sandbox.text("jnipack.toml")).unwrap()["trim"].clone()
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    sandbox.write("jnipack.toml", sandbox.text("jnipack.toml").replace(old, new));
}

#[test]
fn what_nothing_reaches_is_listed_with_its_reason_once_the_probes_pass() {
    let (sandbox, _mirror) = project();
    sandbox.run("fetch").success();
    sandbox.run("report").success().says("`jnipack trim` leaves that out");
    let before = sandbox.text("jnipack.toml");
    let found = sandbox.run("trim --dry-run --json").success().json();
    assert_eq!(sandbox.text("jnipack.toml"), before);
    let label = |it: &Value| {
        format!("{} {}", it.get("package").unwrap_or(&it["path"]), it["reason"]).replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(found["savings"].as_array().unwrap().iter().map(label)),
        [
            "llvm graphics-drivers",
            "mesa graphics-drivers",
            "/usr/lib/*/gconv/*.so character-sets",
            "/usr/lib/*/libspare.so* unreached",
            "/usr/lib/*/libtiny.so* unreached",
        ]
    );
    assert_eq!(found["opened"], json!(["/usr/lib/x86_64-linux-gnu/libopened.so.1"]));

    sandbox.run("trim").success().says("graphics drivers").says("passed without these");
    assert_eq!(table(&sandbox)["packages"], json!(["dpkg", "packer", "llvm", "mesa"]));
    sandbox.run("trim").success().says("nothing more can go");
    sandbox.run("verify").exits(1).says("stale-record").never_says("warning");
    sandbox.run("fetch --locked").success().says("4 packages").stderr_is_empty();
    sandbox.run("verify").success();
    sandbox.run("report --all").success().never_says("llvm").never_says("jnipack trim");
    sandbox.run("release --out dist --emulate --unsigned --package org.example.player").success();
    let sbom = sandbox.text("dist/sbom.cdx.json");
    assert!(sbom.contains("libcodec") && !sbom.contains("mesa") && !sbom.contains("dpkg"));
}

#[test]
fn a_run_that_misses_a_trimmed_file_names_it_and_the_line_that_keeps_it() {
    let (sandbox, _mirror) = project();
    sandbox.run("trim").success();
    sandbox.run("fetch").success();
    let spare = "/usr/lib/x86_64-linux-gnu/libspare.so.1";
    sandbox
        .run("run --emulate -- sh -c dpkg")
        .exits(127)
        .says("leaves out: /usr/bin/dpkg")
        .says("keep = [\"dpkg\"]");
    let tolerant = format!("run --emulate -- sh -c 'test -e {spare} || echo none'");
    sandbox.run(&tolerant).success().says(&format!("keep = [\"{spare}\"]"));
    sandbox
        .run("run --emulate -- sh -c 'cat /usr/bin/dpk /usr/bin/dpkgs /zz'")
        .exits(1)
        .never_says("[trim]");
    sandbox.append(
        "jnipack.toml",
        "[[probe]]\nname = 'data'\nrun = ['sh', '-c', 'cat /usr/share/llvm/data']\n",
    );
    let probed = sandbox.run("verify-device --emulate --probe data --json").exits(1);
    assert!(each(&probed, "/failure/fix")[0].contains("keep = [\"llvm\"]"));

    edit(&sandbox, "[trim]", &format!("[trim]\nkeep = ['dpkg', 'llvm', '{spare}']"));
    sandbox.run("fetch --locked").success();
    sandbox.run("run --emulate dpkg").success().says("dpkg ran");
    sandbox.run(&tolerant).success().never_says("none");
    sandbox.run("verify-device --emulate --probe data").success();
}

#[test]
fn the_lists_outlive_update_and_follow_add_and_remove() {
    let (sandbox, mirror) = project();
    sandbox.run("trim").success();
    let trimmed = table(&sandbox);
    publish_player(&mirror, 2, &["libGL.so.1", "libLLVM.so"]);
    sandbox.run("update").success();
    assert_eq!(table(&sandbox), trimmed);
    sandbox.run("fetch --locked").success().says("llvm stays in spite of [trim]");
    sandbox.run("run --emulate -- sh -c 'ls /usr/share/llvm/data /usr/lib/*/libLLVM.so'").success();

    sandbox.run("add debian:backup").success().says("no longer lists what this needs: packer\n");
    sandbox.run("fetch --locked").success();
    sandbox.run("run --emulate backup").success().says("packer ran");
    edit(&sandbox, "\"mesa\"", "\"mesa\", \"messa\"");
    sandbox.run("fetch").success().says("`messa`, which is no package");
    sandbox.run("remove player").success();
    assert_eq!(table(&sandbox)["packages"], json!(["messa"]));
    sandbox.run("remove backup").success();
    assert_eq!(table(&sandbox), Value::Null);
}

#[test]
fn the_user_s_own_code_keeps_what_it_names() {
    let (sandbox, _mirror) = project();
    sandbox.write(
        "app/main.py",
        "run(['dpkg', '-l']); CDLL(find_library('spare')); run('iconv -f koi8')",
    );
    sandbox.run("add path:app --at /opt/app").success().says("what this needs: dpkg, packer");
    sandbox.run("trim").success();
    assert_eq!(table(&sandbox), json!({ "packages": ["llvm", "mesa"] }));
}

#[test]
fn a_package_s_shell_script_keeps_the_character_sets_whatever_its_flags() {
    for (line, is_kept) in [("/bin/sh -e", true), ("/usr/bin/env sh", true), ("/bin/cat", false)] {
        let (sandbox, mirror) = project();
        let recode = format!("#!{line}\necho 1.0; true || iconv -f koi8\n");
        publish(&mirror, "recoder=1", "", &[("./usr/bin/recoder", recode.into())]);
        sandbox.run("add debian:recoder").success();
        let savings = sandbox.run("trim --dry-run --probe work").success().stdout;
        assert_eq!(!savings.contains("gconv"), is_kept, "{line}");
    }
}

#[test]
fn nothing_is_written_unless_a_probe_passes_on_the_result() {
    let (sandbox, _mirror) = project();
    // A listing opens no file, so only the failure tells.
    sandbox.append(
        "jnipack.toml",
        "[[probe]]\nrun = ['/bin/sh', '-c', 'ls /usr/lib/*/ | grep LLVM']\n",
    );
    let before = sandbox.text("jnipack.toml");
    sandbox.run("trim").exits(1).says("FAILED").says("Name what the probes need in `keep`");
    assert_eq!(sandbox.text("jnipack.toml"), before);
    edit(&sandbox, "grep LLVM", "grep nothing");
    sandbox.run("trim").exits(1).says("fail without any trimming too");
    edit(&sandbox, "[trim]", "[trim]\nkeeps = []");
    sandbox.run("trim").exits(2).says("keeps");
    sandbox.write(
        "jnipack.toml",
        format!("abi = 'x86_64'\n{TRUST}[[package]]\ndebian = 'trixie/player'\n"),
    );
    sandbox.run("trim").exits(2).says("has no probe");
}
