//! Private ports and the relay: the real launcher on a JVM, and real servers under an app's rules.
#![cfg(target_arch = "x86_64")]

mod pages;
mod relay;
mod servers;

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    starter::{
        app::Arch,
        programs_phone::{App, Phone, copy},
    },
    support::{Ran, real, repository, run},
};

/// So long that a socket's path in its folder would not fit an address.
const BUNDLE: &str =
    "com.example.an_id_that_is_as_long_as_some_companies_like_them.and_has_a_flavor.debug";

fn fixture(name: &str) -> String {
    repository().join("tests/fixtures/ports").join(name).display().to_string()
}

/// Stages a manifest in a folder that is kept, with the fixtures in the root's /opt.
fn stage(arch: Arch, name: &str, manifest: &str) -> PathBuf {
    let folder = real::kept(&format!("ports-{name}"));
    fs::create_dir_all(&folder).unwrap();
    copy(fixture("").as_ref(), &folder.join("fixtures"));
    let fixtures = "[[folder]]\npath = 'fixtures'\nat = '/opt/ports'\n";
    fs::write(
        folder.join("jnipack.toml"),
        format!("abi = '{}'\n{manifest}\n{fixtures}", arch.abi()),
    )
    .unwrap();
    run(real::jnipack().current_dir(&folder).arg("fetch")).success();
    folder.join("jniLibs")
}

fn installed(staged: &Path, api: u32) -> Phone {
    let phone = Phone::new(Arch::X86_64, api);
    phone.install(BUNDLE, staged);
    phone
}

/// Starts a server with private ports, puts the relay in front of it, and returns the origin.
#[track_caller]
fn serve(phone: &Phone, app: &mut App, server: &str, relay: &str) -> String {
    assert_eq!(app.ask("private", BUNDLE, "22000"), "");
    assert_eq!(app.ask("start", BUNDLE, server), "");
    let origin = app.ask("relay", BUNDLE, relay);
    assert!(origin.starts_with("http://"), "{origin}\n{}", phone.log());
    origin
}

/// A shell's line on the phone's network, but not of the app's family. It knows ORIGIN and COOKIE.
fn outside(app: &mut App, line: &str) -> Ran {
    let line = format!("export PATH={}; {line}", quoted(&std::env::var("PATH").unwrap()));
    app.run("outside", BUNDLE, &format!("/bin/sh -c {}", quoted(&line)))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap().into()
}

/// The port of each socket in the kernel's own list of TCP listeners, but for the launcher's DNS forwarder.
fn listeners(app: &mut App) -> Vec<u16> {
    let table = outside(app, "cat /proc/net/tcp /proc/net/tcp6").success().stdout;
    let rows = table.lines().map(|row| Vec::from_iter(row.split_whitespace()));
    let port = |local: &str| u16::from_str_radix(local.split_once(':').unwrap().1, 16).unwrap();
    let mut ports = Vec::from_iter(rows.filter(|row| row[3] == "0A").map(|row| port(row[1])));
    let command = app.ask("describe", BUNDLE, "/bin/sh");
    let forwarder = command.split('\0').skip_while(|word| *word != "--dns").nth(1).unwrap();
    ports.retain(|port| port.to_string() != forwarder);
    ports.sort();
    ports
}

fn port_of(origin: &str) -> u16 {
    origin.rsplit_once(':').unwrap().1.parse().unwrap()
}
