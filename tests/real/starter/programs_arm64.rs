//! Whole turns under real arm64 kernels, which take minutes in qemu. The guest has no JVM: the real
//! launcher builds the root and the command here, and servers.js answers lookups there.

use std::fs;

use super::{
    app::{Arch, as_app},
    kernels::Kernel,
    programs_cases::{CODEX_TURN, Case, OPENCODE_TURN},
    programs_phone::{Phone, copy, keys, source},
};
use crate::support::real;

const LIMIT_SECONDS: u32 = 1800;

fn turn_passes(kernel: Kernel, bundle: &str, case: &Case) {
    let phone = Phone::new(Arch::Arm64, 34);
    // The servers run on the Bun of opencode's bundle.
    phone.install("opencode", &real::staged("opencode"));
    if bundle != "opencode" {
        phone.install(bundle, &real::staged(bundle));
    }
    let description = phone.start_app().ask("describe", bundle, case.line);
    let words: Vec<_> = description.split('\0').collect();
    let command_start = words.iter().position(|word| word.ends_with("/libjnipack.so")).unwrap();
    let variables = shlex::try_join(words[1..command_start].iter().copied()).unwrap();
    let command = shlex::try_join(words[command_start..].iter().copied()).unwrap();
    let dns_port = words[words.iter().position(|word| *word == "--dns").unwrap() + 1];

    fs::create_dir(phone.path("test")).unwrap();
    copy(&as_app(Arch::Arm64), &phone.path("test/as_app"));
    copy(&phone.allowed_numbers(), &phone.path("test/allowed"));
    copy(&source("servers.js"), &phone.path("test/servers.js"));
    copy(&keys(), &phone.path("test/keys"));
    let bun = phone.plain_bun("opencode", "libbun-musl.so");
    let script = format!(
        "PATH=/system/bin
        {bun} /test/servers.js /test/keys {dns_port} |&
        read -p ready && cd {folder} || exit
        env -i {variables} /test/as_app / /test/allowed {command} </dev/null",
        folder = words[0],
    );
    let shell = ["/system/bin/sh", "-c", &script].map(String::from).to_vec();
    let results = kernel.run(&phone.path(""), &[shell], LIMIT_SECONDS);
    if let Some(failure) = case.failure(&results[0]) {
        panic!("{failure}");
    }
}

#[test]
#[ignore = "takes minutes"]
fn slow_an_opencode_turn_with_4_kb_pages() {
    turn_passes(Kernel::Pages4K, "opencode", &OPENCODE_TURN);
}

#[test]
#[ignore = "takes minutes"]
fn slow_an_opencode_turn_with_16_kb_pages() {
    turn_passes(Kernel::Pages16K, "opencode", &OPENCODE_TURN);
}

#[test]
#[ignore = "takes minutes"]
fn slow_a_codex_turn_with_4_kb_pages() {
    turn_passes(Kernel::Pages4K, "codex", &CODEX_TURN);
}

#[test]
#[ignore = "takes minutes"]
fn slow_a_codex_turn_with_16_kb_pages() {
    turn_passes(Kernel::Pages16K, "codex", &CODEX_TURN);
}
