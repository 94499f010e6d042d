//! The folders in which `--emulate` keeps a project's unpacked root between runs.

use std::{cmp::Reverse, fs::File, path::PathBuf};

use super::{LOCK, ROOTS, Store, listing::children, lock_file};
use crate::support::{digest::Sha256, error::Result, files};

/// A root is as large as its bundle, so only those that were used last stay.
const MOST_KEPT: usize = 4;

impl Store {
    pub(super) fn kept_roots(&self) -> Vec<PathBuf> {
        let mut folders = children(&self.root.join(ROOTS));
        let name = |it: &PathBuf| it.file_name()?.to_str()?.parse::<Sha256>().ok();
        folders.retain(|it| name(it).is_some() && it.join(LOCK).is_file() && !it.is_symlink());
        folders
    }

    /// The folder for `key`, which is the caller's while it holds the file. None if another run has it.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
    pub fn kept_root(&self, key: &str) -> Result<Option<(PathBuf, File)>> {
        let folder = self.keyed(ROOTS, key);
        let is_new = !folder.exists();
        let turn = lock_file(&folder.join(LOCK))?;
        // The lock is gone if another run has dropped this folder meanwhile.
        if turn.try_lock().is_err() || !folder.join(LOCK).exists() {
            return Ok(None);
        }
        if is_new {
            let mut all = self.kept_roots();
            all.sort_by_cached_key(|it| Reverse(it.metadata().and_then(|it| it.modified()).ok()));
            for old in all.iter().skip(MOST_KEPT) {
                let unused = files::open(&old.join(LOCK))?;
                if unused.as_ref().is_some_and(|it| it.file().try_lock().is_ok()) {
                    files::remove_tree(old)?;
                }
            }
        }
        Ok(Some((fs_err::canonicalize(folder)?, turn)))
    }
}
