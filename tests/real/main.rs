//! The second suite: real packages and real tools. A missing tool fails; nothing is skipped.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod android;
mod apk;
mod app;
mod applications;
mod device;
mod fetch;
mod images;
mod inspect;
mod packages;
mod release;
mod root_files;
mod starter;
mod system;
