//! The libcs whose loaders the checks know.

pub mod bionic;
pub mod process;
