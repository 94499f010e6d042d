//! The app's classes at work, on APKs that `jnipack apk` made, with the real launcher and starter.

use super::robolectric::Robolectric;
use crate::support::{Sandbox, real, repository, run};

const OPTIONS: [&str; 2] =
    ["-Dlibraries=unpacked/lib/x86_64", "-Dsun.net.http.allowRestrictedHeaders=true"];
const APP: &str = "[app]\nid = 'org.example.notes'\nname = \"Notes <&> 'ü'\"\n";
const SERVER: &str = "abi = 'x86_64'\n[[file]]\nname = 'libserver.so'\npath = 'server'\n";
const WEB: &str = "view = 'web'\nrun = ['libserver.so', '{{port}}']\npath = '/start'\n\
    env.PASSWORD = '{{password}}'\n";
const TERMINAL: &str = "view = 'terminal'\nrun = ['libserver.so', '8080']\n\
    storage = true\nlan = true\nwake-lock = true\n";

/// Makes NAME.apk, and unpacks it as Android would.
fn install(sandbox: &Sandbox, name: &str, manifest: &str) {
    sandbox.write("jnipack.toml", manifest);
    for line in ["fetch", &format!("apk --unsigned --level fast --out {name}.apk")] {
        run(real::jnipack().current_dir(sandbox.path("")).args(line.split(' '))).success();
    }
    let unpack = format!("unzip -qo {name}.apk -d unpacked && chmod -R 755 unpacked");
    run(sandbox.program("sh").args(["-c", &unpack])).success();
}

fn junit<'a>(sandbox: &'a Sandbox, classes: &[&str]) -> Robolectric<'a> {
    let sources: Vec<String> =
        classes.iter().map(|name| format!("tests/fixtures/screen/{name}.java")).collect();
    Robolectric::new(sandbox, &sources.iter().map(String::as_str).collect::<Vec<_>>())
}

fn both_views_work(api: u32) {
    let sandbox = Sandbox::new();
    let server = repository().join("tests/fixtures/screen/server.c");
    let flags = ["-static", "-Wall", "-Wextra", "-Werror", "-o", "server"];
    run(sandbox.program("gcc").args(flags).arg(server)).success();
    install(&sandbox, "web", &[SERVER, APP, WEB].concat());
    install(&sandbox, "terminal", &[SERVER, APP, TERMINAL].concat());
    let classes = ["JvmConnection", "OnPhone", "RulesTest", "WebAppTest", "TerminalAppTest"];
    let junit = junit(&sandbox, &classes);
    junit.passes("web.apk", api, "dev.jnipack.RulesTest", &[]);
    junit.passes("web.apk", api, "dev.jnipack.WebAppTest", &OPTIONS);
    junit.passes("terminal.apk", api, "dev.jnipack.TerminalAppTest", &OPTIONS);
}

#[test]
fn the_activity_and_the_service_work_on_android_16() {
    both_views_work(36);
}

#[test]
#[ignore]
fn slow_the_activity_and_the_service_work_on_android_9() {
    both_views_work(28);
}

#[test]
#[ignore]
fn slow_the_states_follow_pythons_web_server() {
    let sandbox = Sandbox::new();
    let python = "abi = 'x86_64'\n[[package]]\ndebian = 'trixie/python3'\n";
    install(
        &sandbox,
        "app",
        &[python, APP, "view = 'web'\nrun = ['python3', '{{port}}']\n"].concat(),
    );
    let junit = junit(&sandbox, &["JvmConnection", "RulesTest", "ProgramTest"]);
    junit.passes("app.apk", 36, "dev.jnipack.ProgramTest", &OPTIONS);
}
