//! The pinned files of a project, wherever they lie: in a folder, an APK or an AAB.

pub mod entry;
pub mod inputs;
pub mod layout;
pub mod model;
pub mod package;
pub mod resolve;
pub mod staged;
pub mod verify;
