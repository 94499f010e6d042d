//! What the checks are given.

use crate::{
    android::names::{Abi, Soname},
    support::finding::Code,
};

/// The files of one ABI's library folder.
pub struct CheckInput<'a> {
    pub abi: Abi,
    pub files: Vec<InputFile<'a>>,
}

pub struct InputFile<'a> {
    /// Its path from the library folder, with `/` between parts.
    pub name: String,
    pub bytes: &'a [u8],
    /// What the manifest says of the file; None for a file that jnipack did not stage.
    pub declared: Option<Declared>,
}

#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub provides: Vec<Soname>,
    pub data: bool,
    pub allow: Vec<Code>,
    /// If it is a Linux program, the starter starts it.
    pub starter: bool,
    pub has_commands: bool,
}
