//! Brings jnipack into a project, and programs into its manifest.

pub mod add;
pub mod doctor;
pub mod init;
pub mod remove;
mod selection;
pub mod trim;
