//! The code in docs/guide.md, through kotlinc, D8 and aapt2, and against the real opencode.

use std::{fs, path::PathBuf, process::Command};

use super::*;
use crate::support::{files_below, real, repository, sha256};

/// Made once for each version of tools.sh.
fn tools() -> PathBuf {
    let script = repository().join("tests/fixtures/guide/tools.sh");
    let folder = real::kept(&format!("guide-{}", &sha256(fs::read(&script).unwrap())[..8]));
    // tools.sh makes this file last.
    if !folder.join("bundletool.jar").exists() {
        run(Command::new("bash").arg(script).arg(&folder)).success();
    }
    folder
}

/// Writes the guide's code block whose first line is a comment with the file's name.
fn extract(sandbox: &Sandbox, name: &str) {
    let guide = fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let is_named = |code: &&str| code.split_whitespace().nth(1) == Some(name);
    let blocks = guide.split("```").skip(1).step_by(2);
    let mut codes = blocks.filter_map(|block| Some(block.split_once('\n')?.1));
    sandbox.write(name, codes.find(is_named).unwrap_or_else(|| panic!("no block for {name}")));
}

fn paths_below(folder: PathBuf) -> Vec<PathBuf> {
    files_below(&folder).iter().map(|file| folder.join(file)).collect()
}

/// Lets the kernel start arm64 files through qemu, runs the server, and lists what is left of it.
const RUN_SERVER: &str = r#"set -e
    PATH=$PATH:/usr/sbin:/sbin; ip link set lo up
    mkdir binfmt; mount -t binfmt_misc none binfmt
    printf '%s' ":arm64:M:18:\xb7\x00::$(command -v qemu-aarch64-static):F" >binfmt/register
    java UseServerKt
    echo "left: $(cat /proc/[0-9]*/cmdline | grep -ac 'libopencod[e]')""#;

#[test]
fn the_kotlin_compiles_to_dex_and_runs_opencode() {
    let sandbox = real::sandbox("opencode");
    let tools = tools();
    let kotlin = tools.join("conda/libexec/kotlin");
    let android = tools.join("android.jar");
    let stdlib = kotlin.join("lib/kotlin-stdlib.jar");
    let fixtures = repository().join("tests/fixtures/guide");

    let mut javac = sandbox.program("javac");
    javac.args(["--release", "8", "-d", "classes"]);
    run(javac.args(paths_below(repository().join("gradle-shim/java")))).success();
    let sources = ["Server.kt", "ServerService.kt", "MainActivity.kt"];
    sources.iter().for_each(|name| extract(&sandbox, name));
    let mut kotlinc = sandbox.program(kotlin.join("bin/kotlinc"));
    kotlinc.args(["-J-XX:TieredStopAtLevel=1", "-Werror", "-d", "classes", "-cp"]);
    kotlinc.arg(format!("classes:{}", android.display())).args(sources).arg(fixtures);
    run(&mut kotlinc).success();

    let mut d8 = sandbox.program("java");
    d8.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(tools.join("bundletool.jar"));
    d8.args(["com.android.tools.r8.D8", "--release", "--min-api", "26", "--output", "."]);
    d8.arg("--lib").arg(android).arg("--classpath").arg(&stdlib);
    let compiled = paths_below(sandbox.path("classes")).into_iter();
    run(d8.args(compiled.filter(|path| path.extension() == Some("class".as_ref())))).success();
    let dex = sandbox.read("classes.dex");
    for class in ["LMainActivity;", "LServerService;", "Ldev/jnipack/Supervisor;"] {
        assert!(memchr::memmem::find(&dex, class.as_bytes()).is_some(), "{class}");
    }

    let mut apk = sandbox.command("apk --unsigned --level fast --out app.apk --libs");
    run(apk.arg(real::staged("opencode"))).success();
    tool(&sandbox, "unzip -q app.apk -d unpacked").success();
    tool(&sandbox, "chmod -R 755 unpacked").success();
    let mut app = sandbox.program("unshare");
    app.args(["-Urmnpf", "--mount-proc", "--kill-child", "sh", "-c", RUN_SERVER]);
    (run(app.env("CLASSPATH", format!("classes:{}", stdlib.display()))).success())
        .says("wrong: 401\noffered: 200\n")
        .says(r#""version":"2.2.5""#)
        .says("left: 0")
        .never_says("jnipack-exit");
}

#[test]
fn the_manifest_links() {
    let sandbox = Sandbox::new();
    extract(&sandbox, "AndroidManifest.xml");
    extract(&sandbox, "res/xml/network.xml");
    // Gradle adds the package. Debian's tools are older than `specialUse` and `<property>`.
    let manifest = (sandbox.text("AndroidManifest.xml"))
        .replace("<manifest ", "<manifest package=\"com.example.app\" ")
        .replace("<property", "<meta-data")
        .replace("\"specialUse\"", "\"dataSync\"");
    sandbox.write("AndroidManifest.xml", manifest);
    tool(&sandbox, "aapt2 compile --dir res -o res.zip").success();
    let framework = "-I /usr/share/android-framework-res/framework-res.apk";
    let link = format!("aapt2 link {framework} --manifest AndroidManifest.xml -o base.apk res.zip");
    tool(&sandbox, &link).success();
    (tool(&sandbox, "aapt2 dump badging base.apk").success())
        .says("launchable-activity: name='com.example.app.MainActivity'");
}
