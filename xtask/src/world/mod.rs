//! The outside world: files, the network, the store, package sources and devices.

pub mod atomic;
pub mod devices;
pub mod embedded;
pub mod events;
pub mod files;
pub mod http;
pub mod inputs;
pub mod keystore;
pub mod project;
pub mod shared_folder;
pub mod sources;
pub mod staged;
pub mod store;
