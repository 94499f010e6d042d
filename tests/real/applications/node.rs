//! A Node project through its life, with its owner's mistakes.

use super::{in_app, locked, probes_pass, project};
use crate::support::{
    JNIPACK, archives::tar_gz, device::without_network, elf::Elf, run, server::Server,
};

const PACKAGE: &str = r#"{
  "name": "timer", "bin": "cli.js", "workspaces": ["packages/*"],
  "scripts": { "preinstall": "touch ran", "prepare": "touch ran" },
  "dependencies": { "millis": "npm:ms@^2.0.0", "words": "*", "argon2": "0.44.0" },
  "devDependencies": { "is-number": "7" }
}"#;
const CLI: &str = "#!/usr/bin/env node\r\nconsole.log(require('millis')('1m'), require('words'))";
const MS: &str = "npm:/opt/app/node_modules/millis";

#[test]
fn a_project_follows_its_lock_and_runs_no_script() {
    let project = project(&[
        ("app/package.json", &PACKAGE.replace("^2.0.0", "2.1.1")),
        ("app/cli.js", CLI),
        ("app/.gitignore", "node_modules\n"),
        ("app/node_modules/millis/index.js", "throw 'from this machine'"),
        ("app/packages/words/package.json", r#"{"name": "words", "version": "1.0.0"}"#),
        ("app/packages/words/index.js", "module.exports = 'ms'"),
    ]);
    let write_lock = || project.tool("app", "npm install --package-lock-only --ignore-scripts");
    write_lock();
    project.write("app/package.json", PACKAGE.replace("^2.0.0", "2.1.3"));
    project.online("add path:app").exits(2).says("app/package-lock.json is stale");
    project.write("app/package.json", PACKAGE);
    write_lock();
    // argon2 carries builds for musl, FreeBSD and more, which are no cause for a finding.
    project.online("add path:app").success().says("no install script").never_says("prebuilds");
    assert_eq!(locked(&project, MS).unwrap(), "2.1.1");
    assert_eq!(locked(&project, "npm:/opt/app/node_modules/is-number"), None);
    run(project.command("fetch --locked --offline").env("PATH", "")).success();
    assert_eq!(in_app(&project, &["timer"]).success().stdout, "60000 ms\n");
    probes_pass(&project);
    assert!(!project.path("app/ran").exists());

    std::fs::remove_file(project.path("app/package-lock.json")).unwrap();
    project.online("fetch --locked").exits(2).says("/opt/app");
    project.online("fetch").success();
    assert_eq!(locked(&project, MS).unwrap(), "2.1.1");
    project.online("outdated").says("2.1.3");
    project.online("update").success();
    assert_eq!(locked(&project, MS).unwrap(), "2.1.3");
    project.online("update millis --to 2.1.2").success();
    assert_eq!(locked(&project, MS).unwrap(), "2.1.2");

    project.write("app/native/package.json", "{}");
    project.write("app/native/a.node", Elf::static_program().build());
    project.online("fetch").exits(1).says("wrong-architecture");
}

#[test]
fn a_project_beside_the_manifest_starts_in_its_own_folder() {
    let server = "console.log(require('ms')(require('fs').readFileSync('public/delay', 'utf8')))
        if (process.env.PORT) require('http').createServer((_, out) => out.end('hi')).listen(process.env.PORT)";
    let project = project(&[
        ("package.json", r#"{"name": "timer", "dependencies": {"ms": "2.1.3"}}"#),
        ("index.js", server),
        ("public/delay", "1m"),
    ]);
    let added =
        project.online("add path:. --at /opt/timer").success().says("programs start in /opt/timer");
    project.append("jnipack.toml", &added.stdout[added.stdout.find("[app]").unwrap()..]);
    project.online("fetch").success();
    assert_eq!(in_app(&project, &["node", "index.js"]).success().stdout, "60000\n");
    project.online("apk --unsigned --level fast --out app.apk").success();
    probes_pass(&project);
}

#[test]
fn what_cannot_be_taken_is_named() {
    let project = project(&[]);
    for (dependencies, code, words) in [
        (
            r#""sqlite3": "5.1.7""#,
            1,
            &["sqlite3 5.1.7, which /opt/app needs", "--without sqlite3"][..],
        ),
        (r#""@vscode/spdlog": "0.15.8""#, 1, &["@vscode/spdlog 0.15.8", "install script"]),
        (r#""ms": "404.0.0""#, 2, &["ms@404.0.0"]),
        (r#""ms": "2","#, 2, &["app/package.json", "line 1"]),
        (r#""a": "git+https://git.test/a.git""#, 2, &["git"]),
    ] {
        project.write("app/package.json", format!(r#"{{"dependencies": {{{dependencies}}}}}"#));
        words.iter().fold(project.online("add path:app").exits(code), |ran, it| ran.says(it));
        assert!(!project.text("jnipack.toml").contains("[["));
    }
}

#[test]
fn a_package_gives_its_commands_and_goes_whole() {
    let project = project(&[]);
    project.online("add npm:node@24").success();
    project.online("add npm:js-yaml@^4").success();
    project.run("fetch --locked --offline").success();
    let said = in_app(&project, &["sh", "-c", "echo 'a: [1]' | js-yaml -c; node -v"]).success();
    said.stdout_has("\"a\": [").stdout_has("v24.");
    project.online("remove js-yaml").success();
    assert!(!project.text("jnipack.lock").contains("argparse"));
    assert!(!project.text("jnipack.toml").contains("js-yaml"));
}

#[test]
fn a_project_s_private_registry_gets_its_token_and_the_app_does_not() {
    let server = Server::start();
    let json = br#"{"name": "@acme/a", "version": "1.0.0"}"#;
    server.publish("@acme/a", "1.0.0", tar_gz(&[("package/package.json", json)]));
    server.edit_packument("@acme/a", |packument| {
        packument["name"] = "@acme/a".into();
        packument["versions"]["1.0.0"]["name"] = "@acme/a".into();
        packument["versions"]["1.0.0"]["version"] = "1.0.0".into();
    });
    let host = server.url.trim_start_matches("http:").trim_end_matches('/');
    let project = project(&[
        ("app/package.json", r#"{"dependencies": {"@acme/a": "1"}}"#),
        ("app/.npmrc", &format!("@acme:registry={}\n{host}/:_authToken=madeup0123\n", server.url)),
    ]);
    project.online("add path:app").exits(1).says(".npmrc").never_says("madeup0123");
    project.online("add path:app --exclude .npmrc").success().never_says("madeup0123");
    let seen = server.take_seen();
    assert!(!seen.is_empty());
    assert!(seen.iter().all(|it| it.headers["authorization"] == "Bearer madeup0123"));
}

#[test]
#[ignore]
fn slow_bun_and_the_addons_take_node_s_libc_on_each_abi() {
    let package = r#"{"dependencies": {"lightningcss": "1.30.1"}}"#;
    let project = project(&[("app/package.json", package)]);
    project.write("jnipack.toml", "abi = ['x86_64', 'arm64-v8a']\n");
    project.online("add path:app").success();
    project.online("add npm:bun@1.4.0").success();
    let lock = project.text("jnipack.lock");
    assert!(lock.contains("lightningcss-linux-x64-gnu") && lock.contains("linux-arm64-gnu"));
    assert!(!lock.contains("musl"), "{lock}");
    project.run("fetch --locked --offline").success();
    let code = "console.log(String(require('/opt/app/node_modules/lightningcss')
        .transform({ code: Buffer.from('a { color: #ff0000 }'), minify: true }).code))";
    let mut bun = without_network(&project, JNIPACK);
    bun.args(["run", "--emulate", "--abi", "x86_64", "--api", "29", "bun", "-e", code]);
    assert_eq!(run(&mut bun).success().stdout, "a{color:red}\n");
}
