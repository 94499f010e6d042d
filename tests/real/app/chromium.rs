//! Chromium at a phone's size.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{real::kept, repository, run, sha256};

const PLAYWRIGHT: &str = "playwright-core@1.66.1";

/// The `node_modules` of these npm packages, which are installed once.
pub fn node_modules(packages: &[&str]) -> PathBuf {
    let name = format!("npm-{}", &sha256(packages.join(" "))[..8]);
    let folder = crate::starter::app::built_once(&name, &[], |folder| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        run(npm.arg(folder).args(packages)).success();
    });
    folder.join("node_modules")
}

/// Where screenshots are kept, for people to look at.
pub fn shots() -> PathBuf {
    let folder = kept("shots");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// What Node needs for `require("phone_browser")`, which is tests/app/phone_browser.js.
pub fn variables() -> [(&'static str, String); 2] {
    let folders = [node_modules(&[PLAYWRIGHT]), repository().join("tests/app")];
    let path = std::env::join_paths(folders).unwrap().into_string().unwrap();
    [("NODE_PATH", path), ("SHOTS", shots().display().to_string())]
}

/// Node on a script, with processes and a network of its own. Whatever it starts ends with it.
pub fn script(path: &Path) -> Command {
    let mut command = Command::new("unshare");
    command.args(["-Urnpf", "--mount-proc", "--kill-child", "sh", "-c"]);
    command.arg(r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && node "$@""#).arg("sh");
    command.arg(path).envs(variables());
    command
}
