//! The launcher on a desktop JVM, with qemu for the phone's processor.

mod android;
mod archive;
mod changes;
mod dns;
mod own;
mod root;
mod times;
mod volumes;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::LazyLock,
};

use super::*;
use crate::support::{
    device::{Testbed, each},
    files_below, real, repository,
};

const RECORD: &str = "unpacked/assets/jnipack.json";

/// A process that ends with its test.
struct Background(Child);

impl Background {
    fn start(command: &mut Command) -> Self {
        Background(command.spawn().unwrap())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Compiles Start.java, and the Java files below `folders` of the repository.
fn compile(folders: &[&str], out: &Path) {
    let mut javac = Command::new("javac");
    javac.args(["--release", "8", "-Xlint:all,-options", "-Werror", "-d"]).arg(out);
    for folder in folders.iter().map(|folder| repository().join(folder)) {
        let sources = files_below(&folder).into_iter().filter(|name| name.ends_with(".java"));
        javac.args(sources.map(|name| folder.join(name)));
    }
    run(javac.arg(repository().join("tests/fixtures/apk/Start.java"))).success();
}

fn classes() -> &'static Path {
    static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
        let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launcher-classes");
        fs::remove_dir_all(&out).ok();
        compile(&["gradle-shim/java", "tests/fixtures/launcher"], &out);
        out
    });
    &CLASSES
}

#[track_caller]
fn java(sandbox: &Sandbox, line: &str) -> Ran {
    let mut java = sandbox.program("java");
    java.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(classes());
    run(java.args(shlex::split(line).unwrap()))
}

/// Unpacks app.apk with its libraries in `installed`, as Android would.
fn install(sandbox: &Sandbox, abi: &str) {
    tool(sandbox, "unzip -q app.apk -d unpacked").success();
    fs::rename(sandbox.path("unpacked/lib").join(abi), sandbox.path("installed")).unwrap();
    tool(sandbox, "chmod -R 755 installed").success();
}

fn start(sandbox: &Sandbox, wrapper: &str, libraries: &str, program: &str) -> Ran {
    java(sandbox, &format!("Start '{wrapper}' '{libraries}' private {RECORD} {program} --version"))
}

fn installed_without_the_starter() -> Sandbox {
    let sandbox = small_project();
    turn_off_the_starter(&sandbox);
    sandbox.run("fetch").success();
    sandbox.run("apk --unsigned --out app.apk").success();
    install(&sandbox, "arm64-v8a");
    sandbox
}

#[test]
fn opencode_starts_and_starts_again_after_its_folder_has_moved() {
    let sandbox = real::sandbox("opencode");
    let mut apk = sandbox.command("apk --unsigned --level fast --out app.apk --libs");
    run(apk.arg(real::staged("opencode"))).success();
    install(&sandbox, "arm64-v8a");
    let version = |folder| start(&sandbox, "qemu-aarch64-static", folder, "libopencode.so");
    version("installed").success().says("opencode v2.2.5");

    let moved = "~~updated== app";
    let link = sandbox.path("private/root/usr/lib/libstdc++.so.6");
    fs::rename(sandbox.path("installed"), sandbox.path(moved)).unwrap();
    assert!(link.is_symlink() && !link.exists());
    version(moved).success().says("opencode v2.2.5");
    assert_eq!(link.canonicalize().unwrap(), sandbox.path(moved).join("libstdcxx.so"));
}

#[test]
fn the_command_follows_the_record_and_faults_name_their_fix() {
    let sandbox = installed_without_the_starter();
    sandbox.write("show", "#!/bin/sh\necho \"run $* in $PWD\"\nenv\n");
    fs::set_permissions(sandbox.path("show"), fs::Permissions::from_mode(0o755)).unwrap();
    let [show, libs, private] =
        ["show", "installed", "private"].map(|name| sandbox.path(name).display().to_string());
    let start = |program| start(&sandbox, &show, "installed", program);

    fs::create_dir_all(sandbox.path("private/links")).unwrap();
    std::os::unix::fs::symlink("gone", sandbox.path("private/links/libold.so.1")).unwrap();
    (start("libtool.so").success())
        .says(&format!("run {libs}/libldmusl.so {libs}/libtool.so --version in {private}/home\n"))
        .says(&format!("\nLD_LIBRARY_PATH={private}/links:{libs}\n"))
        .says(&format!("\nHOME={private}/home\n"))
        .says(&format!("\nTMPDIR={private}/tmp\n"))
        .says(&format!("\nBUN_TMPDIR={private}/tmp\n"));
    assert!(!sandbox.path("private/links/libold.so.1").is_symlink());
    start("libzlib.so").exits(1).says("does not list libzlib.so as a program");
    start("/bin/sh").exits(1).says("only the starter can start a path");
    assert!(!sandbox.path("private/root").exists());

    let record = sandbox.text(RECORD);
    let mut direct: serde_json::Value = serde_json::from_str(&record).unwrap();
    let plan = &mut direct["plans"]["arm64-v8a"]["programs"]["libtool.so"];
    plan["argv"].as_array_mut().unwrap().remove(0);
    plan["cwd"] = "{libs}".into();
    sandbox.write(RECORD, direct.to_string());
    start("libtool.so").success().says(&format!("run {libs}/libtool.so --version in {libs}\n"));
    sandbox.write(RECORD, record.replace("\"format\": 1", "\"format\": 2"));
    start("libtool.so").exits(1).says("a format that this Launcher does not know");
    sandbox.write(RECORD, &record[..record.len() / 2]);
    start("libtool.so").exits(1).says("jnipack.json is damaged");
    sandbox.write(RECORD, record);
    sandbox.write("installed/libtool.so", "stripped");
    start("libtool.so").exits(1).says("keepDebugSymbols");
    fs::remove_file(sandbox.path("installed/libtool.so")).unwrap();
    start("libtool.so").exits(1).says("useLegacyPackaging");
}

/// The output of fixtures/device/start.c, with each site's folders named as the plan names them.
fn with_placeholders(output: &str) -> String {
    let value = |name| output.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let mut named = output.trim().to_owned();
    if let Some((links, _)) = value("LD_LIBRARY_PATH=").split_once(':') {
        named = named.replace(links, "{links}");
    }
    if let Some(libs) = value("argument=").strip_suffix("/libtool.so") {
        named = named.replace(libs, "{libs}");
    }
    named.replace(value("HOME="), "{home}").replace(value("TMPDIR="), "{tmp}")
}

/// fixtures/device/start.c as an installed app's program, with `keys` in its entry.
fn installed_reporter(keys: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let source = repository().join("tests/fixtures/device/start.c");
    let flags = ["-static", "-Wall", "-Werror", "-Wl,-z,max-page-size=16384", "-o", "tool"];
    run(sandbox.program("musl-gcc").args(flags).arg(source)).success();
    let manifest = r#"abi = "x86_64"
        min-sdk = 29
        env.MODE = "{tmp}/it's $1 {other}"
        probe = [{ run = ["libtool.so", "--version"] }]
        [[file]]
        name = "libtool.so"
        path = "tool"
        provides = ["libtool.so.1"]"#;
    sandbox.write("jnipack.toml", format!("{manifest}\n{keys}\n"));
    sandbox.run("fetch").success();
    sandbox.run("apk --unsigned --out app.apk").success();
    install(&sandbox, "x86_64");
    sandbox.env("LD_PRELOAD", "libm.so.6");
    sandbox
}

#[test]
fn the_launcher_adb_and_the_emulator_start_a_program_alike() {
    let by_starter = "USER=app\nSHELL=/bin/sh\n\
        PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/system/bin\nexe={libs}/libtool.so";
    for (keys, library_path, rest) in
        [("", "unset", by_starter), ("starter = false", "{links}:{libs}", "link={libs}/libtool.so")]
    {
        let expected = [
            "argument={libs}/libtool.so\nargument=--version",
            "HOME={home}\nTMPDIR={tmp}\nBUN_TMPDIR={tmp}",
            &format!("LD_LIBRARY_PATH={library_path}"),
            "LD_PRELOAD=unset\nMODE={tmp}/it's $1 {other}",
            rest,
            "cwd={home}",
        ]
        .join("\n");
        let sandbox = installed_reporter(keys);
        let launched = start(&sandbox, "env", "installed", "libtool.so").success();
        assert_eq!(with_placeholders(&launched.stdout), expected);
        let through_adb = Testbed::start().verify(&sandbox, "--json");
        for probed in [through_adb, sandbox.run("verify-device --emulate --json")] {
            assert_eq!(with_placeholders(&each(&probed.success(), "/output")[0]), expected);
        }
    }
}

#[test]
fn a_program_starts_by_its_command_or_by_a_path() {
    let sandbox = installed_reporter("commands = ['tool']");
    let start = |program: &str| start(&sandbox, "env", "installed", program);
    start("tool").success().says("argument=tool\nargument=--version\n").says("exe=/usr/bin/tool\n");
    start("/bin/tool").success().says("argument=/bin/tool\nargument=--version\n");
    start("tol").exits(1).says("it has [libtool.so, tool]");

    sandbox.write("private/home/script", "#!/usr/bin/tool -x\n");
    tool(&sandbox, "chmod 755 private/home/script").success();
    start("./script").success().says("argument=-x\nargument=./script\nargument=--version\n");
}

#[test]
fn the_first_launcher_starts_a_program_from_a_new_record_as_before() {
    let sandbox = installed_without_the_starter();
    compile(&["tests/fixtures/app-1/jnipack/java"], &sandbox.path("classes"));
    let libs = sandbox.path("installed").display().to_string();
    let start =
        format!("java -cp classes Start echo installed private {RECORD} libtool.so --version");
    let line = tool(&sandbox, &start).success().stdout;
    assert_eq!(line, format!("{libs}/libldmusl.so {libs}/libtool.so --version\n"));
}
