//! The content-addressed cache.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::error::{Error, Result};

pub struct Store {
    root: PathBuf,
}

impl Store {
    pub fn open(folder: Option<&Path>) -> Result<Store> {
        let folder = match folder {
            Some(folder) => folder.to_owned(),
            None => etcetera::base_strategy::choose_native_strategy()
                .map_err(|error| Error::environment(error).hint("pass --cache-dir"))?
                .cache_dir()
                .join("jnipack"),
        };
        Ok(Store { root: folder.join("v1") })
    }

    /// A folder for things made from stored files, such as their compressed form. Name each after
    /// the SHA-256 of the file that it was made from, so that pruning keeps or drops them together.
    pub fn derived(&self, kind: &str) -> Result<PathBuf> {
        let folder = self.root.join("derived").join(kind);
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }
}
