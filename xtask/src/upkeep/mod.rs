//! Keeps a project building while upstream moves on.

pub mod cache;
pub mod outdated;
pub mod update;
pub mod vendor;
