//! Real programs at real work in an app's sandbox, each from `init --empty` and one `add`.
#![cfg(target_arch = "x86_64")]

use std::fs;

use crate::support::{
    JNIPACK, Sandbox,
    device::{each, without_network},
    real, repository, run,
};

fn project(lines: &[String]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("JNIPACK_CACHE_DIR", real::cache());
    for line in lines {
        run(real::jnipack().current_dir(sandbox.path("")).args(line.split(' '))).success();
    }
    sandbox
}

fn works(name: &str, abi: &str) {
    let fixtures = repository().join("tests/fixtures/packages");
    let cases: toml::Table =
        fs::read_to_string(fixtures.join("cases.toml")).unwrap().parse().unwrap();
    let [add, script, prints] =
        ["add", "script", "prints"].map(|key| cases[name][key].as_str().unwrap());
    let mut lines = vec![format!("init --empty --abi {abi}")];
    lines.extend(add.split(' ').map(|request| format!("add {request}")));
    lines.push("fetch --locked".into());
    let sandbox = project(&lines);
    run(without_network(&sandbox, JNIPACK).args(["verify-device", "--emulate"])).success();

    let levels = cases[name].get("api").map_or(vec![28], |list| list.clone().try_into().unwrap());
    let work = |api: &u32| {
        let api = api.to_string();
        let mut command = without_network(&sandbox, "unshare");
        command.args(["-m", "timeout", "180", "python3"]).arg(fixtures.join("serve.py"));
        command.args([JNIPACK, "run", "--emulate", "--api", &api]);
        let ran = run(command.args(["--", "sh", "-ec", script])).success();
        assert_eq!(ran.stdout.trim_end(), prints, "API {api}: {}", ran.stderr);
    };
    levels.iter().for_each(work);
    if trims(&sandbox) {
        work(&levels[0]);
    }
}

/// Runs `trim`, and stages the result. False if nothing more could go.
fn trims(sandbox: &Sandbox) -> bool {
    let trimmed = run(without_network(sandbox, JNIPACK).args(["trim", "--json"])).success().json();
    sandbox.run("fetch --locked --offline").success();
    trimmed["savings"] != serde_json::json!([])
}

#[test]
#[ignore]
fn slow_python_and_ffmpeg_are_small_once_trimmed() {
    for (package, most_bytes, most_libraries) in
        [("python3", 15_000_000, 109), ("ffmpeg", 105_000_000, 600)]
    {
        let sandbox = project(&["init --empty".into(), format!("add debian:{package}")]);
        assert!(trims(&sandbox));
        let apk = sandbox.run("apk --unsigned --out app.apk --json").success().json();
        let (size, libraries) =
            (apk["size"].as_u64().unwrap(), apk["libraries"].as_array().unwrap().len());
        println!("{package}: {size} bytes, {libraries} libraries");
        assert!(size <= most_bytes && libraries <= most_libraries);
    }
}

macro_rules! cases {
    ($($(#[$ignore:meta])? $test:ident: $name:literal $abi:literal,)*) => {
        $(#[test] $(#[$ignore])? fn $test() { works($name, $abi) })*
    };
}

cases! {
    git_clones_over_https_and_commits: "git" "x86_64",
    git_works_on_arm64: "git" "arm64-v8a",
    python_uses_ssl_sqlite_and_processes: "python" "x86_64",
    python_works_on_arm64: "python" "arm64-v8a",
    curl_fetches_by_name: "curl" "x86_64",
    node_runs_npm_and_starts_itself: "node" "x86_64",
    uvx_finds_uv: "uv" "x86_64",
    ffmpeg_converts_a_file: "ffmpeg" "x86_64",
    #[ignore] slow_bash: "bash" "x86_64",
    #[ignore] slow_guile: "guile" "x86_64",
    #[ignore] slow_imagemagick: "imagemagick" "x86_64",
    #[ignore] slow_java: "java" "x86_64",
    #[ignore] slow_jupyter: "jupyter" "x86_64",
    #[ignore] slow_nginx: "nginx" "x86_64",
    #[ignore] slow_php: "php" "x86_64",
    #[ignore] slow_postgresql: "postgresql" "x86_64",
    #[ignore] slow_procps: "procps" "x86_64",
    #[ignore] slow_system_v: "system-v" "x86_64",
    #[ignore] slow_redis: "redis" "x86_64",
    #[ignore] slow_rsync: "rsync" "x86_64",
    #[ignore] slow_ruby: "ruby" "x86_64",
    #[ignore] slow_sbcl: "sbcl" "x86_64",
    #[ignore] slow_sqlite: "sqlite" "x86_64",
    #[ignore] slow_ssh: "ssh" "x86_64",
    #[ignore] slow_tmux: "tmux" "x86_64",
}

#[test]
#[ignore]
fn slow_a_program_that_needs_48_address_bits_is_named() {
    let sandbox = project(&["init --empty".into()]);
    let add = ["add", "npm:@cloudflare/workerd-linux-arm64@1.20250906.0"];
    let added = run(real::jnipack().current_dir(sandbox.path("")).args(add));
    added.success().says("warning[address-bits] libworkerd.so").says("TCMalloc");
}

#[test]
fn claude_codes_shell_tool_runs_a_command() {
    let lines =
        ["init --empty --abi x86_64", "add npm:@anthropic-ai/claude-code", "fetch --locked"];
    let sandbox = project(&lines.map(String::from));
    run(without_network(&sandbox, JNIPACK).args(["verify-device", "--emulate"])).success();
    let script = "ANTHROPIC_BASE_URL=http://127.0.0.1:8099 ANTHROPIC_API_KEY=unused \
        claude --allowedTools Bash --print 'Run the command.' </dev/null";
    for api in ["29", "35"] {
        if api == "35" {
            trims(&sandbox);
        }
        let mut command = without_network(&sandbox, "timeout");
        command.args(["180", "python3"]);
        command.arg(repository().join("tests/fixtures/packages/claude_model.py"));
        command.args([JNIPACK, "run", "--emulate", "--api", api, "--", "sh", "-c", script]);
        assert_eq!(run(&mut command).success().stdout, "The tool said: answer-42\n", "API {api}");
    }
}

/// The built-in manifest's own probes, on opencode's x86_64 build, where a turn takes seconds.
#[test]
fn opencode_opens_a_terminal_and_its_shell_tool_runs_git() {
    let sandbox = project(&[]);
    let built_in = fs::read_to_string(repository().join("manifests/opencode-git.toml")).unwrap();
    let probes = &built_in[built_in.find("[[probe]]").unwrap()..];
    let files = fs::read_to_string(repository().join("tests/app/default.toml")).unwrap();
    sandbox.write("jnipack.toml", format!("{files}\n[[package]]\ndebian = 'trixie/git'\n{probes}"));
    run(real::jnipack().current_dir(sandbox.path("")).arg("fetch")).success();
    let mut command = without_network(&sandbox, JNIPACK);
    let ran = run(command.args(["verify-device", "--emulate", "--json"])).success();
    assert!(each(&ran, "/answers").last().unwrap().contains("answer-42"));
    assert_eq!(each(&ran, "/name"), ["version", "git", "terminal", "turn"]);
    let terminal = ["verify-device", "--emulate", "--api", "35", "--probe", "terminal"];
    run(without_network(&sandbox, JNIPACK).args(terminal)).success();
}
