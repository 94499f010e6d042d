//! Remembers what a file hashed to, so that a `fetch` with nothing to do reads no file again.

use std::{
    fs::Metadata,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{STAMPS, Store};
use crate::{
    error::Result,
    formats::digest::Content,
    world::{atomic, files},
};

/// File times move in ticks, 10 ms at most on Linux and 16 ms on Windows.
const CLOCK_TICK: Duration = Duration::from_millis(17);

/// On Unix this changes with every write, even one that puts the modification time back.
fn stamp(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    format!("{} {:?} {identity:?} ", metadata.len(), metadata.modified().ok())
}

impl Store {
    fn stamp_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(self.keyed(STAMPS, fs_err::canonicalize(path)?.as_os_str().as_encoded_bytes()))
    }

    /// What the file holds, hashed only if it has changed since it was last seen.
    pub fn content_of(&self, path: &Path) -> Result<Option<Content>> {
        let Some(metadata) = fs_err::metadata(path).ok().filter(Metadata::is_file) else {
            return Ok(None);
        };
        let (stamp, stamp_path) = (stamp(&metadata), self.stamp_path(path)?);
        let saved = fs_err::read_to_string(&stamp_path).unwrap_or_default();
        if let Some(sha256) = saved.strip_prefix(&stamp).and_then(|hex| hex.parse().ok()) {
            return Ok(Some(Content { size: metadata.len(), sha256 }));
        }
        // Any write from here on falls in a later tick than the stamp, and so voids it.
        std::thread::sleep(CLOCK_TICK);
        let content = files::content(path)?;
        if let Some(content) = content {
            atomic::write(&stamp_path, format!("{stamp}{}", content.sha256)).ok();
        }
        Ok(content)
    }

    /// Notes the content of files that were just written. A store that cannot be written to only
    /// makes the next run slower.
    pub fn remember(&self, written: &[(PathBuf, Content)]) -> Result<()> {
        for (path, content) in written {
            let stamp = stamp(&fs_err::metadata(path)?);
            atomic::write(&self.stamp_path(path)?, format!("{stamp}{}", content.sha256)).ok();
        }
        if !written.is_empty() {
            std::thread::sleep(CLOCK_TICK);
        }
        Ok(())
    }
}
