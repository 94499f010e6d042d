//! The pinned files of a project, wherever they lie: in a folder, an APK or an AAB.

pub mod expected;
pub mod extracted;
pub mod inputs;
pub mod layout;
pub mod pins;
pub mod resolve;
pub mod staged;
pub mod verify;
