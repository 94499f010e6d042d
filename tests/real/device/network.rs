//! Names, HTTPS and the life of a server, with real programs that run natively.
#![cfg(target_arch = "x86_64")]

use std::fs;

use crate::support::{
    JNIPACK, Ran, Sandbox,
    device::{Testbed, each, without_network},
    real, repository, run,
};

/// Split where its probes start.
fn manifest(path: &str) -> (String, String) {
    let mut files = fs::read_to_string(repository().join(path)).unwrap();
    let probes = files.split_off(files.find("[[probe]]").unwrap_or(files.len()));
    (files, probes)
}

/// The x86_64 builds of the real programs, with `probes`.
pub fn project(probes: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("JNIPACK_CACHE_DIR", real::cache());
    sandbox.write("jnipack.toml", manifest("tests/app/default.toml").0 + probes);
    run(real::jnipack().current_dir(sandbox.path("")).arg("fetch")).success();
    sandbox
}

pub fn opencode_probes() -> String {
    manifest("manifests/opencode.toml").1.replace("libbun-musl.so", "libbun.so")
}

/// On a machine with no network, whose hosts file has one name of its own.
fn emulate(sandbox: &Sandbox, options: &str) -> Ran {
    sandbox.write("hosts", "127.0.0.1 localhost\n127.0.0.42 private.test\n");
    let mut command = without_network(sandbox, "unshare");
    command.args(["-m", "sh", "-c", r#"mount --bind hosts /etc/hosts && exec "$@""#, "sh"]);
    command.args([JNIPACK, "verify-device", "--emulate", "--json"]);
    run(command.args(options.split_whitespace()))
}

#[test]
fn opencode_takes_a_turn_over_https_by_default() {
    let sandbox = project(&opencode_probes());
    let ran = emulate(&sandbox, "--dns private.test").success();
    assert_eq!(each(&ran, "/name"), ["version", "rg", "bun", "server", "terminal", "turn", "dns"]);
    assert!(each(&ran, "/answers")[5].contains("answer-42"));
    assert_eq!(each(&ran, "/output")[6], "found 127.0.0.42");

    let ran = Testbed::start().verify(&sandbox, "--json --probe turn --dns private.test").exits(3);
    assert_eq!(each(&ran, "/outcome"), ["passed", "error"]);
    ran.says("--dns cannot work here");
}

#[test]
fn codex_takes_a_turn_over_https() {
    let sandbox = project(&manifest("manifests/codex.toml").1);
    let ran = emulate(&sandbox, "--probe turn").success();
    assert!(each(&ran, "/answers")[0].contains("answer-42"));
}

#[test]
fn a_server_must_finish_its_answer_and_outlive_it() {
    let ending = |end: &str| format!("(setTimeout(() => {end}, 20), new Response('ok'))");
    let drip = "new Response(new ReadableStream({ start: (body) => body.enqueue('o') }))";
    let cases = [
        (ending("process.exit(3)"), "request = 'POST /'", "exited", "exit 3"),
        (ending("process.exit(0)"), "request = 'GET /'", "exited", "after its last answer"),
        (ending("process.exit(0)"), "request = 'GET /', may-exit = true", "", ""),
        (ending("process.exit(0)"), "request = 'POST /'", "", ""),
        (drip.to_owned(), "request = 'GET /'", "timeout", "a complete answer to GET /"),
    ];
    let probes = cases.iter().enumerate().map(|(index, (answer, step, ..))| {
        format!(
            "[[probe]]\nname = '{index}'\ntimeout = 5\nhttp = [{{ {step}, body = 'ok' }}]\n\
             run = ['bun', '-e', \"Bun.serve({{ port: {{{{port}}}}, fetch: () => {answer} }})\"]\n"
        )
    });
    let ran = emulate(&project(&probes.collect::<String>()), "").exits(1);
    assert_eq!(each(&ran, "/failure/code"), cases.each_ref().map(|case| case.2));
    for (cause, (.., words)) in each(&ran, "/failure/cause").iter().zip(cases) {
        assert!(cause.contains(words), "expected {words:?} in {cause:?}");
    }
}
