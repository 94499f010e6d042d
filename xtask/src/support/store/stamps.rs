//! Remembers what a file hashed to, so that a `fetch` with nothing to do reads no file again.

use std::{
    collections::HashMap,
    fs::{File, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use rayon::prelude::*;

use super::{STAMPS, Store};
use crate::support::{
    archive::MAX_FILE,
    atomic,
    digest::{Content, Sha256},
    error::{Error, Result},
    files,
    units::human_size,
};

/// File times move in ticks, 10 ms at most on Linux and 16 ms on Windows.
const CLOCK_TICK: Duration = Duration::from_millis(17);

/// A summary of a file's metadata. On Unix any write changes it, even one that restores the mtime.
pub(super) fn stamp(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    format!("{} {:?} {identity:?} ", metadata.len(), metadata.modified().ok())
}

pub(super) fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let seconds = metadata.ctime().try_into().ok()?;
        let since_epoch = Duration::new(seconds, metadata.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    }
    #[cfg(not(unix))]
    metadata.modified().ok()
}

/// Waits until any new write would fall in a later clock tick, and so change the file's stamp.
pub fn wait_for_next_tick(metadata: &Metadata) {
    wait_for_tick_after(last_change(metadata));
}

fn wait_for_tick_after(change: Option<SystemTime>) {
    let age = change.and_then(|time| time.elapsed().ok());
    std::thread::sleep(CLOCK_TICK.saturating_sub(age.unwrap_or_default()));
}

/// A file as it was seen.
pub struct SeenFile {
    pub path: PathBuf,
    pub size: u64,
    /// A digest of its path and stamp.
    state: Sha256,
    changed: Option<SystemTime>,
}

impl SeenFile {
    pub fn new(path: PathBuf, metadata: &Metadata) -> SeenFile {
        let state =
            Sha256::of([stamp(metadata).as_bytes(), path.as_os_str().as_encoded_bytes()].concat());
        SeenFile { path, size: metadata.len(), state, changed: last_change(metadata) }
    }
}

/// Saves a note without a rename, which would cost more than staging a small file. One that is cut
/// short does not parse.
fn save(path: &Path, stamp: &str, content: Content) -> io::Result<()> {
    if std::fs::remove_file(path).is_err() {
        path.parent().map(std::fs::create_dir_all).transpose()?;
    }
    File::create_new(path)?.write_all(format!("{stamp}{}", content.sha256).as_bytes())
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
        if metadata.len() > MAX_FILE {
            let message =
                format!("{} is over the limit of {}", path.display(), human_size(MAX_FILE));
            return Err(Error::check(message).hint("no APK can hold it"));
        }
        let stamp = stamp(&metadata);
        let stamp_path = self.stamp_path(path)?;
        let saved = fs_err::read_to_string(&stamp_path).unwrap_or_default();
        if let Some(sha256) = saved.strip_prefix(&stamp).and_then(|hex| hex.parse().ok()) {
            return Ok(Some(Content { size: metadata.len(), sha256 }));
        }
        wait_for_next_tick(&metadata);
        let content = files::content(path)?;
        if let Some(content) = content {
            save(&stamp_path, &stamp, content).ok();
        }
        Ok(content)
    }

    /// Like `content_of`, for the files of one folder. They share a note, since a note for each would
    /// cost more than hashing it.
    pub fn digests_of(&self, folder: &Path, seen: &[&SeenFile]) -> Result<Vec<Sha256>> {
        let note = self.keyed(STAMPS, format!("files of {:?}", files::real_path(folder)?));
        let saved = std::fs::read(&note).unwrap_or_default();
        let (digests, _) = saved.as_chunks::<32>();
        let known: HashMap<_, _> =
            digests.chunks_exact(2).map(|it| (it[0], Sha256(it[1]))).collect();
        let unknown = seen.iter().filter(|file| !known.contains_key(&file.state.0));
        let newest = unknown.map(|file| file.changed).max();
        if let Some(change) = newest {
            wait_for_tick_after(change);
        }
        let digest = |file: &&SeenFile| match known.get(&file.state.0) {
            Some(digest) => Ok(*digest),
            None => Ok(files::existing_content(&file.path)?.sha256),
        };
        let digests = seen.par_iter().map(digest).collect::<Result<Vec<_>>>()?;
        if newest.is_some() {
            let pairs = seen.iter().zip(&digests).map(|(file, digest)| [file.state.0, digest.0]);
            // Ignore errors: this is only a cache.
            atomic::write(&note, Vec::from_iter(pairs).as_flattened().as_flattened()).ok();
        }
        Ok(digests)
    }

    /// Notes the content of files that were just written. Failures to save a note are ignored,
    /// since this is only a cache.
    pub fn remember(&self, written: &[(PathBuf, Content)]) -> Result<()> {
        let start = Instant::now();
        written.par_iter().try_for_each(|(path, content)| {
            save(&self.stamp_path(path)?, &stamp(&fs_err::metadata(path)?), *content).ok();
            Ok::<_, Error>(())
        })?;
        if !written.is_empty() {
            std::thread::sleep(CLOCK_TICK.saturating_sub(start.elapsed()));
        }
        Ok(())
    }
}
