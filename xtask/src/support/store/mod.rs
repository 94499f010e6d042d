//! The cache: verified downloads named by their SHA-256, and what is known about them.
//!
//! Everything appears by rename. Each user of the store holds a shared lock and pruning holds it
//! alone, so nothing is deleted from under a running command.

mod folder_lock;
mod kept_roots;
mod listing;
mod receipts;
mod scratch;
mod stamps;
mod stored_path;
mod upkeep;
mod written;

use std::{
    fs::TryLockError,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use etcetera::BaseStrategy;

#[cfg(target_os = "linux")]
pub use self::stamps::wait_for_next_tick;
pub use self::{
    folder_lock::FolderLock,
    receipts::Snapshot,
    stamps::SeenFile,
    upkeep::{Part, StoreEntry, path_as_text},
    written::WrittenFiles,
};
use super::{
    atomic,
    digest::Sha256,
    error::{Error, Result},
    events::Events,
    files,
};

const ARCHIVES: &str = "archives";
const ALIASES: &str = "aliases";
const DERIVED: &str = "derived";
const LOCK: &str = "lock";
const PARTIAL: &str = "partial";
const ROOTS: &str = "roots";
const SCRATCH: &str = "scratch";
const STAMPS: &str = "stamps";
const USERS: &str = "users";
const WRITTEN: &str = "written";

pub struct Store {
    root: PathBuf,
    events: Arc<dyn Events>,
    lock: std::fs::File,
}

/// A download in progress, which no other run touches until this is dropped.
pub struct Partial {
    pub file: fs_err::File,
    _turn: std::fs::File,
}

/// Locks `file` exclusively, and tells the user if it has to wait.
pub fn lock_alone(file: &std::fs::File, events: &dyn Events, waiting_for: &str) -> Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            events.status(&format!("waiting for another jnipack to finish with {waiting_for}"));
            Ok(file.lock()?)
        }
        locked => Ok(locked.map_err(std::io::Error::from)?),
    }
}

/// Opens a file that exists only to be locked. An existing one need not be writable.
pub fn lock_file(path: &Path) -> Result<std::fs::File> {
    let file = match files::open(path)? {
        Some(file) => file,
        None => {
            path.parent().map(fs_err::create_dir_all).transpose()?;
            fs_err::File::create(path)?
        }
    };
    Ok(file.into_file())
}

impl Store {
    pub fn open(folder: Option<&Path>, events: Arc<dyn Events>) -> Result<Store> {
        let elsewhere = |error: Error| error.hint("choose another cache folder with --cache-dir");
        let folder = match folder {
            Some(folder) => folder.to_owned(),
            None => etcetera::base_strategy::choose_native_strategy()
                .map_err(|error| elsewhere(Error::environment(error)))?
                .cache_dir()
                .join("jnipack"),
        };
        let root = folder.join("v1");
        let lock = lock_file(&root.join(LOCK)).map_err(elsewhere)?;
        let store = Store { root, events, lock };
        // If no other command has the store open, any scratch files were left by a killed run.
        if !store.scratch_items().is_empty() {
            let alone = lock_file(&store.root.join(LOCK))?;
            if alone.try_lock().is_ok() {
                store.clear_scratch().ok();
            }
        }
        store.lock.lock_shared()?;
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    /// A file in `folder` that stands for `key`, whatever characters that has.
    fn keyed(&self, folder: &str, key: impl AsRef<[u8]>) -> PathBuf {
        self.root.join(folder).join(Sha256::of(key).to_string())
    }

    fn archive_path(&self, sha256: Sha256) -> PathBuf {
        self.root.join(ARCHIVES).join(sha256.to_string())
    }

    /// Where the download with this digest would be, for a caller that hashes it by itself.
    pub fn unverified_archive(&self, sha256: Sha256) -> PathBuf {
        self.archive_path(sha256)
    }

    /// Stores a small download under its digest, and returns that.
    pub fn insert(&self, bytes: &[u8]) -> Result<Sha256> {
        let sha256 = Sha256::of(bytes);
        if self.archive(sha256)?.is_none() {
            let mut partial = self.partial(&sha256.to_string(), "a download")?;
            partial.file.set_len(0)?;
            partial.file.write_all(bytes)?;
            self.commit(partial, sha256)?;
        }
        Ok(sha256)
    }

    /// The path of the download with this digest, which is hashed again. A damaged one is deleted.
    pub fn archive(&self, sha256: Sha256) -> Result<Option<PathBuf>> {
        let path = self.archive_path(sha256);
        match files::content(&path)? {
            Some(content) if content.sha256 == sha256 => return Ok(Some(path)),
            Some(_) => {
                self.events
                    .notice(&format!("the cache entry {sha256} is damaged, and is fetched again"));
                files::remove(&path)?;
            }
            None => {}
        }
        Ok(None)
    }

    /// The download that `claim` was last seen to describe. The caller must check the claim again.
    pub fn alias(&self, claim: &str) -> Option<Sha256> {
        fs_err::read_to_string(self.keyed(ALIASES, claim)).ok()?.parse().ok()
    }

    /// Notes the download that `claim` describes. Errors are ignored, since this is only a cache.
    pub fn set_alias(&self, claim: &str, sha256: Sha256) {
        if self.alias(claim) != Some(sha256) {
            atomic::write(&self.keyed(ALIASES, claim), sha256.to_string()).ok();
        }
    }

    /// Locks the download that `key` names, waiting if need be, and opens its partial file.
    pub fn partial(&self, key: &str, label: &str) -> Result<Partial> {
        let path = self.keyed(PARTIAL, key);
        let turn = lock_file(&path.with_extension("lock"))?;
        lock_alone(&turn, &*self.events, label)?;
        let mut options = fs_err::OpenOptions::new();
        let file = options.write(true).create(true).truncate(false).open(path)?;
        Ok(Partial { file, _turn: turn })
    }

    /// Moves a verified download into the store.
    pub fn commit(&self, partial: Partial, sha256: Sha256) -> Result<PathBuf> {
        let from = partial.file.into_path();
        let to = self.archive_path(sha256);
        fs_err::create_dir_all(self.root.join(ARCHIVES))?;
        fs_err::rename(from, &to)?;
        Ok(to)
    }

    /// A folder for things made from downloads and staged files, such as their compressed form.
    /// Name each `SHA256-METHOD-REVISION`, with the digest of the file that it was made from, so
    /// that pruning keeps or drops them together.
    pub fn derived(&self, kind: &str) -> Result<PathBuf> {
        let folder = self.root.join(DERIVED).join(kind);
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }
}
