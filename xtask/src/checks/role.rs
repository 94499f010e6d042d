//! What a file is to the bundle, and how a program is started without the starter.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Loader,
    Program,
    Library,
    Data,
    /// jnipack's own file, which starts the Linux programs.
    Starter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Launch {
    /// As the first argument of the bundle's loader.
    Loader,
    /// By its own path: a static or bionic program.
    Direct,
    /// By its own path with the library folder as working folder, since PT_INTERP is relative.
    FromLibraryDir,
}
