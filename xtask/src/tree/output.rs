//! Where a tree's files are written, and which of them need not be.

use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::support::digest::Content;

/// Where the bytes of a file to stage lie.
pub enum FileBytes {
    /// In the staging folder already.
    Staged(PathBuf),
    Temporary(TempPath),
}

impl FileBytes {
    pub fn path(&self) -> &Path {
        match self {
            FileBytes::Staged(path) => path,
            FileBytes::Temporary(path) => path,
        }
    }
}

/// Finds a staged library or archive by its name.
pub type FindStaged<'a> = &'a (dyn Fn(&str) -> Option<(PathBuf, Content)> + Sync);

#[derive(Clone, Copy)]
pub struct TreeOutput<'a> {
    /// Where temporary files go.
    pub scratch: &'a Path,
    /// A file that is staged with the right bytes is not written again.
    pub staged: FindStaged<'a>,
    /// False for a caller that needs only the ELF files' hashes.
    pub writes_libraries: bool,
    /// Whether the archives are named as libraries.
    pub splits_archives: bool,
}
