//! The pseudo-terminal and its page.
#![cfg(target_arch = "x86_64")]

mod frames;
mod page;

use std::path::PathBuf;

fn fixture(name: &str) -> PathBuf {
    crate::support::repository().join("tests/fixtures/terminal").join(name)
}
