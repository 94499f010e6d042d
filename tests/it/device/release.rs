//! What a release says of the commands that its probes did not start.

use serde_json::Value;

use super::project;
use crate::support::elf::Elf;

const RELEASE: &str = "release --out dist --unsigned";
const TABLES: &str = "
[[folder]]
path = 'own'
at = '/opt/own'
commands = { backup = 'backup', daemon = 'daemon', report = 'report' }

[[probe]]
name = 'file'
run = ['tool', 'say', 'hi']

[[probe]]
name = 'by path'
run = ['/opt/own/backup', 'say', 'hi']

[[probe]]
name = 'only loads'
run = ['daemon', 'say', 'hi']
env = { LD_TRACE_LOADED_OBJECTS = '1' }

[[probe]]
name = 'optional'
run = ['report', 'say', 'hi']
optional = true
";

#[test]
fn a_release_names_each_command_that_no_probe_started() {
    let sandbox = project("");
    for name in ["backup", "daemon", "report", "helper"] {
        sandbox.write(&format!("own/{name}"), Elf::static_program().payload(name).build());
    }
    sandbox.append("jnipack.toml", TABLES);
    sandbox.run("fetch").success();
    for (options, status, commands) in [
        ("--emulate --api 28", "passed", &["daemon", "report"][..]),
        ("--emulate --api 28 --with optional", "passed", &["daemon"]),
        ("--skip probes", "skipped", &["backup", "daemon", "report", "tool"]),
    ] {
        let line =
            format!("No probe started these commands on arm64-v8a: {}.", commands.join(", "));
        sandbox.run(&format!("{RELEASE} {options}")).success().stdout_has(&line);
        assert!(sandbox.text("dist/RELEASE-NOTES.md").contains(&line), "{options}");
        let summary: Value = serde_json::from_str(&sandbox.text("dist/release.json")).unwrap();
        let named = summary["unstarted_commands"].as_array().unwrap();
        assert_eq!(named.iter().map(|it| &it["command"]).collect::<Vec<_>>(), commands);
        assert_eq!(summary["gates"][4]["status"], status);
    }
}

#[test]
fn a_web_app_is_released_only_if_its_command_comes_to_listen() {
    let sandbox = project("");
    let manifest = sandbox.text("jnipack.toml");
    let release = |run: &str, more: &str| {
        let app =
            format!("[app]\nid = 'a.b'\nname = 'A'\nview = 'web'\nport = 24655\nrun = [{run}]");
        sandbox.write("jnipack.toml", format!("{manifest}\n{app}\n{more}"));
        sandbox.run(&format!("{RELEASE} --emulate --api 28"))
    };
    release("'tool', 'serve', '{{port}}'", "").success().says("API 28: app");
    release("'tool', 'fail', '4', 'x'", "").exits(1).says("stopped at `probes`").says("[app]");
    let own = "[[probe]]\nname = 'app'\nrun = ['tool', 'say', 'hi']";
    release("'tool', 'say', 'hi'", own).success();
}

#[test]
fn a_web_app_passes_only_if_it_gives_its_first_page() {
    let sandbox = project("");
    let manifest = sandbox.text("jnipack.toml");
    let probe = |more: &str| {
        let app = "[app]\nid = 'a.b'\nname = 'A'\nview = 'web'\nport = 24656\n\
                   run = ['tool', 'serve', '{{port}}']";
        sandbox.write("jnipack.toml", format!("{manifest}\n{app}\n{more}"));
        sandbox.run("verify-device --emulate")
    };
    probe("path = '/warming#top'").success().says("GET /warming").says("200 warm");
    probe("path = '/login'").success().says("403 log in");
    probe("path = '/broken'").exits(1).says("the status is 500").says("no template");
    probe("path = '/lost'").exits(1).says("the status is 404").says("`path` in [app]");
    probe("path = '/headers'").success().says("host: localhost:24656").never_says("127.0.0.1");
    probe("path = '/die'").exits(1).says("159");
    probe("env.PASSWORD = 'a'").exits(1).says("the status is 401");
    let with_login = probe("path = '/who'\nbasic-auth = 'me:{{password}}'").success();
    with_login.says("200 Basic [hidden]");

    let beside = |keys: &str| {
        let http = "http = [{ request = 'GET /count', body = '1' }]";
        probe(&format!("path = '/broken'\n[[probe]]\n{}", keys.replace("HTTP", http)))
    };
    beside("run = ['libtool.so', 'serve', '{{port}}']\nHTTP").success();
    for other in [
        "run = ['tool', 'serve', '{{port}}', 'more']\nHTTP",
        "run = ['tool', 'serve', '{{port}}']\nneeds-filter = true\nHTTP",
        "run = ['tool', 'serve', '{{port}}']\nport = 24657\nHTTP",
        "run = ['tool', 'serve', '{{port}}']\nport = 24656\nready = 'port'",
    ] {
        beside(other).exits(1).says("1 of 2 probes failed").says("the status is 500");
    }
}

#[test]
fn probes_that_did_not_run_never_pass() {
    let sandbox = project("");
    let ran = sandbox.run(RELEASE).success().stdout_has("on arm64-v8a: tool.");
    ran.stderr_has("probes     unused");
    sandbox.append("jnipack.toml", "[[probe]]\nrun = ['tool', 'say']\noptional = true\n");
    sandbox.run(&format!("{RELEASE} --emulate")).exits(2).says("is optional").never_says("passed");
}
