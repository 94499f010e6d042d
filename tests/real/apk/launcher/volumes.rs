//! An image's volumes and its Cmd, in the launcher.

use serde_json::{Value, json};

use super::{
    archive::release,
    root::{kept, steps},
    *,
};
use crate::support::archives::tar;

/// `usr/db` is a volume by way of a link. The image ships nothing for `config`.
fn image(sandbox: &Sandbox, version: u8, volumes: &[&str]) {
    let text = version.to_string();
    let only = format!("data/only-{version}/file");
    let program = format!("data/bin/run -> ../../.jnipack-libs/lib{version}.so");
    let names = [
        "data/same",
        "data/edited",
        "data/deleted",
        &only,
        &program,
        "usr/db/edited",
        "db -> usr/db",
        "app",
    ];
    release(
        sandbox,
        version,
        &tar(&names
            .map(|name| (name, if name.contains(" -> ") { &[][..] } else { text.as_bytes() }))),
    );
    let path = format!("{version}.json");
    let mut record: Value = serde_json::from_str(&sandbox.text(&path)).unwrap();
    record["shim"] = 5.into();
    let plan = &mut record["plans"]["x86_64"];
    let volumes = Vec::from_iter(volumes.iter().map(|name| format!("{{root}}/{name}")));
    plan["image"] = json!({ "volumes": volumes, "folders": ["{root}/work/here"] });
    plan["programs"]["tool"]["argv"] = json!(["{left-brace}home}"]);
    plan["programs"]["tool"]["default_arguments"] = json!(["{tmp}"]);
    sandbox.write(&path, record.to_string());
}

const VOLUMES: &[&str] = &["data", "db", "config"];

fn texts(sandbox: &Sandbox) -> String {
    tool(sandbox, "sh -c 'cd private/root; grep -r . app data usr/db | sort | xargs'")
        .success()
        .stdout
}

#[test]
fn a_volume_is_seeded_once_and_no_update_replaces_or_removes_it() {
    let sandbox = Sandbox::new();
    image(&sandbox, 1, VOLUMES);
    image(&sandbox, 2, VOLUMES);
    steps(&sandbox, "libs command=1.json").says("[{home}, {tmp}]");
    assert_eq!(
        tool(&sandbox, "sh -c 'cd private/root; stat -c %a data usr/db config'").stdout,
        "700\n".repeat(3)
    );
    assert!(
        sandbox.path("private/root/work/here").is_dir()
            && sandbox.path("private/root/db").is_symlink()
    );
    for name in ["data/edited", "db/edited"] {
        sandbox.write(&format!("private/root/{name}"), "mine");
    }
    fs::remove_file(sandbox.path("private/root/data/deleted")).unwrap();
    let data = "data/edited:mine data/only-1/file:1 data/same:1 usr/db/edited:mine\n";
    steps(&sandbox, "libs command=2.json");
    assert_eq!(texts(&sandbox), format!("app:2 {data}"));
    assert!(fs::read_link(sandbox.path("private/root/data/bin/run")).unwrap().ends_with("lib2.so"));

    release(&sandbox, 3, &tar(&[("app", b"3")]));
    steps(&sandbox, "libs command=3.json");
    assert_eq!(texts(&sandbox), format!("app:3 {data}"));
    assert_eq!(kept(&sandbox), "");

    steps(&sandbox, "libs command=2.json 'shell=rm -r private/root/data' command=2.json");
    assert_eq!(
        texts(&sandbox),
        "app:2 data/deleted:2 data/edited:2 data/only-2/file:2 data/same:2 usr/db/edited:mine\n"
    );
}

#[test]
fn a_folder_that_becomes_a_volume_stays_as_it_is() {
    let sandbox = Sandbox::new();
    image(&sandbox, 1, &[]);
    image(&sandbox, 2, VOLUMES);
    steps(&sandbox, "libs command=1.json");
    let before = texts(&sandbox);
    steps(&sandbox, "libs command=2.json");
    assert_eq!(texts(&sandbox), before.replace("app:1", "app:2"));
}
