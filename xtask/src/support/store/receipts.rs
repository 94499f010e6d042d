//! Keeps the result of some work for as long as none of the files that it rests on is touched.

use std::{fs::Metadata, path::PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    STAMPS, Store,
    stamps::{last_change, stamp, wait_for_next_tick},
};
use crate::support::{atomic, digest::Sha256};

/// The state of some files and folders, any of which may be absent.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub paths: Vec<PathBuf>,
    stamps: Sha256,
}

/// Also gives the metadata of the file that changed last.
fn stamps_of(paths: &[PathBuf]) -> (Sha256, Option<Metadata>) {
    let of_some = |paths: &[PathBuf]| {
        let found = Vec::from_iter(paths.iter().map(|path| std::fs::metadata(path).ok()));
        let stamps = found.iter().map(|it| it.as_ref().map_or("absent ".to_owned(), stamp));
        (String::from_iter(stamps), found.into_iter().flatten().max_by_key(last_change))
    };
    let (stamps, newest): (Vec<_>, Vec<_>) = paths.par_chunks(1024).map(of_some).unzip();
    (Sha256::of(stamps.concat()), newest.into_iter().flatten().max_by_key(last_change))
}

impl Snapshot {
    /// Takes a snapshot, which any later write invalidates. The caller must then check that nothing
    /// was written before it.
    pub fn take(paths: Vec<PathBuf>) -> Snapshot {
        let (stamps, newest) = stamps_of(&paths);
        newest.as_ref().map(wait_for_next_tick);
        Snapshot { paths, stamps }
    }
}

impl Store {
    /// What was kept under `key`, if its snapshot still holds.
    pub fn receipt<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = std::fs::read(self.keyed(STAMPS, key)).ok()?;
        let (snapshot, value): (Snapshot, T) = serde_json::from_slice(&bytes).ok()?;
        (stamps_of(&snapshot.paths).0 == snapshot.stamps).then_some(value)
    }

    /// Keeps `value` under `key`. Errors are ignored, since this is only a cache.
    pub fn set_receipt(&self, key: &str, snapshot: &Snapshot, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_vec(&(snapshot, value)) {
            atomic::write(&self.keyed(STAMPS, key), json).ok();
        }
    }
}
