//! Android's rules and formats. Nothing here does I/O.

pub mod api_level;
pub mod bundle_config;
mod bundle_xml;
pub mod commands;
pub mod compiled;
pub mod container;
pub mod filter;
pub mod installer;
pub mod libraries;
pub mod manifest;
pub mod minimal;
pub mod names;
pub mod platform;
mod protobuf;
pub mod refusals;
pub mod splits;
pub mod syscalls;
pub mod zip;
