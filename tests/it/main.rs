//! The first suite: only Rust and loopback.

#[path = "../support/mod.rs"]
mod support;

mod apk;
mod device;
mod inspect;
mod report;
