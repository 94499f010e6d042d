//! Real web interfaces through the relay, in Chromium at a phone's size.

use super::*;
use crate::{app::chromium, starter::programs_phone::source};

/// Runs a function of pages.js, and checks that nothing but the relay listened meanwhile.
fn browse(staged: &Path, server: &str, relay: &str, job: &str) -> Ran {
    let phone = installed(staged, 35);
    let mut app = phone.start_app();
    let port = port_of(&serve(&phone, &mut app, server, relay));
    let variables = chromium::variables().map(|(name, value)| format!("{name}={}", quoted(&value)));
    let line = format!(
        "HOME=$PWD SITE=/data/data/{BUNDLE}/home/project {} node {} {job}",
        variables.join(" "),
        quoted(&fixture("pages.js"))
    );
    let ran = outside(&mut app, &line);
    assert_eq!(ran.code, Some(0), "{}{}\n{}", ran.stdout, ran.stderr, phone.log());
    assert_eq!(listeners(&mut app), [port, port]);
    ran
}

#[test]
fn another_page_cannot_use_the_browser_s_cookie() {
    let server = "node /opt/ports/server.js 8080";
    browse(&servers::SERVERS, server, "8080", "strangers").says("only the app's page got in");
}

#[test]
#[ignore]
fn slow_opencode_opens_a_project_and_runs_a_command() {
    let manifest = fs::read_to_string(source("default.toml")).unwrap();
    let staged =
        stage(Arch::X86_64, "opencode", manifest.split_once("abi = \"x86_64\"\n").unwrap().1);
    let server = "/usr/bin/env OPENCODE_SERVER_PASSWORD=secret OPENCODE_DISABLE_MODELS_FETCH=1 \
                  opencode serve --port 4096";
    browse(&staged, server, "4096 opencode:secret", "opencode").says("sum-42");
}

/// What `init --empty` and one `add` stage, where a phone can link to it.
fn added(request: &str) -> tempfile::TempDir {
    let project = real::Project::new("x86_64");
    project.online(&format!("add {request}")).success();
    project.run("fetch --locked --offline").success();
    let staged = tempfile::tempdir_in(real::kept("")).unwrap();
    copy(&project.path("jniLibs"), staged.path());
    staged
}

#[test]
#[ignore]
fn slow_jupyterlab_runs_a_cell() {
    let server = "jupyter lab --no-browser --port 8888 --IdentityProvider.token=";
    browse(added("pypi:jupyterlab").path(), server, "8888", "jupyterlab").says("5050");
}

#[test]
#[ignore]
fn slow_vite_reloads_an_edited_page() {
    let server = "/bin/sh -c 'cd project && echo first >index.html && exec vite'";
    browse(added("npm:vite").path(), server, "5173", "vite").says("edited");
}
