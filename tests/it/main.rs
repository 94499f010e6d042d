//! The first suite: only Rust and loopback.

#[path = "../support/mod.rs"]
mod support;

mod adopt;
mod apk;
mod device;
mod fetch;
mod image;
mod inspect;
mod json;
mod report;
mod safety;
mod upkeep;
mod world;
