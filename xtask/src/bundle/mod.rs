//! The pinned files of a project, wherever they lie: in a folder, an APK or an AAB.

pub mod analysis;
pub mod app_files;
pub mod check;
mod differences;
pub mod edited;
pub mod entry;
mod expected;
pub mod found;
pub mod inputs;
pub mod layout;
pub mod limits;
mod model;
pub mod owners;
pub mod package;
pub mod resolve;
pub mod root_programs;
pub mod staged;
mod verdict;
pub mod verify;

pub use self::model::Bundle;
