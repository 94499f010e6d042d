//! Each image does its job after `init --empty` and one `add`, and again after an update.
#![cfg(target_arch = "x86_64")]

use super::built::build;
use crate::support::{JNIPACK, device::without_network, real::Project, repository, run};

fn added(name: &str, abi: &str, architectures: &[&str]) -> Project {
    let project = Project::new(abi);
    build(name, 1, architectures, &project.path(name));
    project.run(&format!("add oci:./{name}")).success();
    std::fs::create_dir(project.path("volume")).unwrap();
    project
}

fn update(project: &Project, name: &str, architectures: &[&str]) {
    build(name, 2, architectures, &project.path(name));
    project.run("fetch --offline").success();
    project.run("verify").success();
}

/// What the server holds after a first note, and after an update and a second one.
fn notes(name: &str, volume: &str, abi: &str, architectures: &[&str]) -> [String; 2] {
    let project = added(name, abi, architectures);
    project.append("jnipack.toml", "\n[env]\nPOSTGRES_PASSWORD = \"secret\"\n");
    project.run("fetch --locked --offline").success();
    run(without_network(&project, JNIPACK).args(["verify-device", "--emulate"])).success();
    let store = |note| {
        let mut command = without_network(&project, "timeout");
        command.args(["400", "python3"]).arg(repository().join("tests/fixtures/images/drive.py"));
        command.args([name, note, JNIPACK, "--share", &format!("volume:{volume}")]);
        run(&mut command).success().stdout.trim().to_owned()
    };
    let first = store("first");
    update(&project, name, architectures);
    [first, store("second")]
}

const WITH_RELEASES: [&str; 2] = ["1 first", "2 first second"];

#[test]
fn a_static_program_with_no_shell_counts_on_both_processors() {
    let both = ["amd64", "arm64"];
    for abi in ["x86_64", "arm64-v8a"] {
        let project = added("counter", abi, &both);
        project.run("fetch --locked --offline").success();
        let count = |arguments: &[&str]| {
            let mut command = without_network(&project, JNIPACK);
            command.args(["run", "--emulate", "--share", "volume:/state", "counter"]);
            run(command.args(arguments)).success().stdout
        };
        assert_eq!(count(&[]), "1 1\n");
        update(&project, "counter", &both);
        assert_eq!(count(&["41"]), "2 42\n");
    }
}

#[test]
#[ignore]
fn slow_a_python_app_keeps_its_notes() {
    assert_eq!(notes("web", "/app/data", "x86_64", &["amd64"]), WITH_RELEASES);
}

#[test]
#[ignore]
fn slow_nginx_serves_port_80_and_keeps_its_uploads() {
    assert_eq!(notes("nginx", "/srv/uploads", "x86_64", &["amd64"]), WITH_RELEASES);
}

#[test]
#[ignore]
fn slow_postgres_keeps_its_rows() {
    assert_eq!(notes("postgres", "/var/lib/postgresql/data", "x86_64", &["amd64"]), WITH_RELEASES);
}

#[test]
#[ignore]
fn slow_redis_keeps_its_keys() {
    assert_eq!(notes("redis", "/data", "x86_64", &["amd64"]), ["first", "first second"]);
}

#[test]
#[ignore]
fn slow_redis_keeps_its_keys_on_arm64() {
    let notes = notes("redis", "/data", "arm64-v8a", &["amd64", "arm64"]);
    assert_eq!(notes, ["first", "first second"]);
}
