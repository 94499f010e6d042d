//! Lists the store's folders.

use std::path::{Path, PathBuf};

use crate::support::atomic::TEMP_PREFIX;

/// The files and folders in `folder`, sorted. The store makes no links, pipes or devices.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir()))
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}

pub fn is_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes()))
}
