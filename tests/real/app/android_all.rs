//! Android's real framework classes, which Maven fetches.

use std::{path::PathBuf, process::Command};

use crate::support::{repository, run};

/// A jar that gradle-shim/app/jar pins.
pub fn pinned(name: &str) -> PathBuf {
    let mut fetch = Command::new(repository().join("gradle-shim/app/jar"));
    run(fetch.arg(name)).success().stdout.trim_end().into()
}

/// The whole framework of API level 26, 28 or 36, with its hidden classes and its resources.
pub fn jar(api: u32) -> PathBuf {
    pinned(&format!("android-{api}"))
}
