//! Snapshots of each command's `--json` document, whose fields are promised to scripts.
//!
//! After adding a field, rewrite them with `SNAPSHOTS=overwrite cargo test --test it json::`.

use regex::Regex;
use serde_json::Value;

use crate::{
    support::{Sandbox, elf::Elf, keys::SigningKey, repository},
    world::{STAGED_TOOL, World, kib_with_starter, starter, tool},
};

/// Fields whose numbers follow the clock.
const TIMES: &[&str] = &["seconds", "milliseconds"];
/// Fields whose numbers follow the compressor, the signature or the length of the record.
const PACKED_SIZES: &[&str] =
    &["size", "apk_size", "compressed_size", "download", "install", "share"];

fn redact_numbers(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redact_numbers(item, keys)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if field.is_number() && keys.contains(&key.as_str()) {
                    *field = "[NUMBER]".into();
                }
                let beyond_starter =
                    field.as_u64().and_then(|bytes| bytes.checked_sub(starter().len() as u64));
                match (key.as_str(), beyond_starter) {
                    ("size", Some(0)) => *field = "[STARTER]".into(),
                    ("disk" | "used" | "over", Some(rest)) => {
                        *field = format!("[STARTER] + {rest}").into()
                    }
                    _ => redact_numbers(field, keys),
                }
            }
        }
        _ => {}
    }
}

fn redacted(sandbox: &Sandbox, mut document: Value, keys: &[&str]) -> String {
    redact_numbers(&mut document, &[TIMES, keys].concat());
    // What the sandbox can enforce depends on the machine.
    if let Some(Value::Array(checks)) = document.get_mut("checks") {
        checks.retain(|check| check["subject"] != "sandbox");
    }
    let mut text = format!("{document:#}\n");
    let root = sandbox.home().parent().unwrap().to_owned();
    for root in [root.canonicalize().unwrap(), root] {
        text = text.replace(Value::from(root.to_str()).to_string().trim_matches('"'), "[ROOT]");
    }
    for (pattern, placeholder) in [
        (r"\\\\", "/"),
        (r"127\.0\.0\.1:\d+", "[SERVER]"),
        (r"#[0-9a-f]{12}", "#[ADDRESS HASH]"),
        (r"\b[0-9a-f]{64}\b", "[SHA256]"),
        (r"[\d.]+ KiB, unsigned", "[SIZE], unsigned"),
        (&format!(r"\b{}\b", regex::escape(env!("CARGO_PKG_VERSION"))), "[VERSION]"),
    ] {
        text = Regex::new(pattern).unwrap().replace_all(&text, placeholder).into_owned();
    }
    text
}

#[track_caller]
fn compare(name: &str, actual: String) {
    let path = repository().join(format!("tests/it/json/snapshots/{name}.json"));
    let expected = snapbox::Data::read_from(&path, Some(snapbox::data::DataFormat::Text));
    // Snapbox's own filters would take the backslash of a JSON escape for a path's.
    snapbox::assert_data_eq!(actual, expected.raw());
}

#[track_caller]
fn succeeds(sandbox: &Sandbox, name: &str, line: &str, volatile: &[&str]) {
    let ran = sandbox.run(&format!("{line} --json")).success();
    compare(name, redacted(sandbox, ran.json(), volatile));
}

/// The error is in the document, and on stderr for whoever reads the log.
#[track_caller]
fn fails(sandbox: &Sandbox, name: &str, line: &str, code: i32) {
    let ran = sandbox.run(&format!("{line} --json")).exits(code).stderr_has("error: ");
    compare(&format!("{name}-fails"), redacted(sandbox, ran.json(), &[]));
}

fn fetched() -> World {
    let world = World::new();
    world.run("fetch").success();
    world
}

/// A staged program and its loader, from the project's own folder.
fn staged() -> Sandbox {
    let keys = "version = \"1.0.0\"\nlicense = \"MIT\"";
    let sandbox = Sandbox::with_files(&[
        ("libtool.so", &Elf::program().build(), keys),
        ("libldmusl.so", &Elf::loader().build(), keys),
    ]);
    sandbox.run("fetch").success();
    sandbox
}

#[test]
fn fetch_and_verify() {
    let world = World::new();
    fails(&world, "fetch", "fetch --locked", 2);
    succeeds(&world, "fetch", "fetch", &[]);
    succeeds(&world, "verify", "verify", &[]);
    world.write(STAGED_TOOL, tool("0.0.1").build());
    fails(&world, "verify", "verify", 1);
}

#[test]
fn inspect() {
    let sandbox = staged();
    succeeds(&sandbox, "inspect", "inspect jniLibs", &[]);
    sandbox.write("jniLibs/arm64-v8a/libtool.so", Elf::program().needs("libz.so.1").build());
    fails(&sandbox, "inspect", "inspect jniLibs", 1);
}

#[test]
fn apk_and_its_verification() {
    let sandbox = staged();
    let key = SigningKey::ec("Test");
    sandbox.write("key.pk8", &key.pkcs8);
    sandbox.write("key.der", &key.certificate);
    succeeds(&sandbox, "apk", "apk --out app.apk --key key.pk8 --cert key.der", PACKED_SIZES);
    succeeds(&sandbox, "verify-apk", "verify app.apk", PACKED_SIZES);
    succeeds(&sandbox, "report-apk", "report --apk app.apk", PACKED_SIZES);
    fails(&sandbox, "apk", "apk --unsigned --out app.apk --base key.der", 1);
    sandbox.run("apk --unsigned --out app.apk").success();
    let ran = sandbox.run("verify app.apk --json").exits(1);
    compare("verify-apk-fails", redacted(&sandbox, ran.json(), PACKED_SIZES));
}

#[test]
fn report() {
    let sandbox = staged();
    sandbox.write("old.json", sandbox.run("report --format json").success().stdout);
    sandbox.write("input/libtool.so", Elf::program().payload(vec![1; 5000]).build());
    sandbox.append("jnipack.toml", "[budget]\ntotal = \"1 MiB\"\n");
    sandbox.run("fetch").success();
    succeeds(&sandbox, "report", "report --baseline old.json", &PACKED_SIZES[1..]);
    sandbox.write("README.md", "<!-- jnipack:size libtool.so -->1 MB<!-- /jnipack:size -->\n");
    fails(&sandbox, "report", "report --check", 1);
}

#[test]
fn release() {
    let sandbox = staged();
    succeeds(&sandbox, "release", "release --out dist --unsigned", PACKED_SIZES);
    sandbox.append("jnipack.toml", "[budget.files]\n\"libtool.so\" = 432\n");
    let ran = sandbox.run("release --out dist --unsigned --json").exits(1);
    compare("release-fails", redacted(&sandbox, ran.json(), PACKED_SIZES));
}

/// A probe that passes needs adbd or qemu, which only the second suite has.
#[test]
fn verify_device() {
    fails(&staged(), "verify-device", "verify-device", 2);
}

#[test]
fn run() {
    let sandbox = staged();
    let ran = sandbox.run("run --json libtool.so").exits(2);
    compare("run-fails", redacted(&sandbox, ran.json(), &[]));
}

#[test]
fn init_and_add() {
    let sandbox = Sandbox::new();
    succeeds(&sandbox, "init", "init --empty", &[]);
    sandbox.write("input/tool", Elf::static_program().build());
    succeeds(&sandbox, "add", "add path:input/tool", &[]);
    fails(&sandbox, "add", "add path:input/nothing", 3);
    succeeds(&sandbox, "remove", "remove tool", &[]);
    fails(&sandbox, "remove", "remove tool", 2);
    sandbox.write("jnipack.toml", "[[file]]\n");
    fails(&sandbox, "init", "init", 2);
}

#[test]
fn trim() {
    fails(&staged(), "trim", "trim", 2);
}

#[test]
fn outdated_and_update() {
    let world = fetched();
    world.publish_tool("1.1.0", &tool("1.1.0"));
    succeeds(&world, "outdated", "outdated --runtime alpine", &[]);
    fails(&world, "outdated", "outdated --runtime alpine --check", 1);
    succeeds(&world, "update", "update libtool.so", &[]);
    fails(&world, "update", "update libtoll.so", 2);
}

#[test]
fn vendor() {
    let world = fetched();
    succeeds(&world, "vendor", "vendor vendor", PACKED_SIZES);
    world.forget();
    fails(&world, "vendor", "vendor elsewhere --offline", 3);
}

#[test]
fn cache() {
    let world = World::new();
    let url = world.server.put("/tool", Elf::static_program().build());
    world.write("jnipack.toml", format!("[[file]]\nname = \"libtool.so\"\nurl = \"{url}\"\n"));
    world.run("fetch").success();
    succeeds(&world, "cache", "cache", &[]);
    succeeds(&world, "cache-verify", "cache verify", &[]);
    succeeds(&world, "cache-prune", "cache prune --all --dry-run", &[]);
    for entry in std::fs::read_dir(world.cache().join("v1/archives")).unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged").unwrap();
    }
    fails(&world, "cache-verify", "cache verify", 1);
}

/// Its advice on qemu is for Linux.
#[cfg(target_os = "linux")]
#[test]
fn doctor() {
    let mut sandbox = staged();
    sandbox.env("PATH", sandbox.home());
    succeeds(&sandbox, "doctor", "doctor", &[]);
    sandbox.write("jnipack.toml", "[[file]]\n");
    fails(&sandbox, "doctor", "doctor", 3);
}

#[test]
fn install() {
    fails(&staged(), "install", "install", 2);
}

#[test]
fn completions() {
    let sandbox = Sandbox::new();
    let mut document = sandbox.run("completions bash --json").success().json();
    assert!(document["script"].as_str().unwrap().contains("verify-device"));
    document["script"] = "[SCRIPT]".into();
    compare("completions", redacted(&sandbox, document, &[]));
}

#[test]
fn without_json_results_go_to_stdout_and_errors_to_stderr() {
    let sandbox = staged();
    for line in ["fetch --out other", "inspect jniLibs", "report"] {
        sandbox.run(line).success().stdout_has(&kib_with_starter(1056));
    }
    for line in ["verify", "inspect jniLibs", "report", "cache", "completions bash", "--help"] {
        let ran = sandbox.run(line).success().stderr_is_empty();
        assert!(!ran.stdout.is_empty(), "{line}");
    }
    for line in ["--no-such-flag", "inspect nothing", "update nothing", "report --baseline nothing"]
    {
        sandbox.run(line).exits(2).stdout_is_empty().stderr_has("error: ");
    }
}
