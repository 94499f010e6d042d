//! What the store holds, which projects need it, and deleting the rest.
//!
//! `--cache-dir` may name a folder that holds the user's files too. They are never listed or deleted.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, Serializer};

use super::{
    ALIASES, ARCHIVES, DERIVED, LOCK, PARTIAL, STAMPS, Store, USERS, WRITTEN,
    listing::{children, is_temporary},
    lock_alone, lock_file,
    stored_path::StoredPath,
    written::read_note,
};
use crate::support::{atomic, digest::Sha256, error::Result, files};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Archive,
    /// A staged file's compressed form, or a download's decoded contents.
    Derived,
    /// An interrupted download, or what a killed command left.
    Unfinished,
    /// The folder of a root that `--emulate` has unpacked.
    Root,
}

#[derive(Debug, Serialize)]
pub struct StoreEntry {
    pub part: Part,
    #[serde(serialize_with = "path_as_text")]
    pub path: PathBuf,
    pub size: u64,
    /// The digest that the entry is named after.
    pub sha256: Option<Sha256>,
}

/// Serialises a path as it is printed, since JSON cannot hold one that is not UTF-8.
pub fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// What a manifest's last `fetch` needed.
#[derive(Serialize, Deserialize)]
struct ManifestUsage {
    /// The manifest's path; None for a built-in manifest.
    manifest: Option<StoredPath>,
    digests: BTreeSet<Sha256>,
}

impl ManifestUsage {
    fn read(path: &Path) -> Option<ManifestUsage> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    fn is_gone(&self) -> bool {
        self.manifest.as_ref().is_some_and(StoredPath::is_gone)
    }
}

fn files_at(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        children(&path).into_iter().flat_map(files_at).collect()
    } else {
        vec![path]
    }
}

/// Follows no link, since a root's may lead anywhere.
fn size_of_tree(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).iter().map(|it| size_of_tree(it)).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

/// The digest that a file's name starts with, and the rest of the name.
fn split_name(path: &Path) -> Option<(Sha256, &str)> {
    let (hex, rest) = path.file_name()?.to_str()?.split_at_checked(64)?;
    Some((hex.parse().ok()?, rest))
}

/// The files in `folder` whose name is a digest and then `suffix`.
fn named_by_digest(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut found = children(folder);
    found.retain(|path| split_name(path).is_some_and(|(_, rest)| rest == suffix) && path.is_file());
    found
}

/// Whether the file's name is a digest, a method and a revision, such as `DIGEST-default-2`.
fn is_derived(path: &Path) -> bool {
    let suffix = split_name(path).and_then(|(_, rest)| rest.strip_prefix('-')?.split_once('-'));
    suffix.is_some_and(|(_, revision)| revision.parse::<u32>().is_ok())
}

impl Store {
    /// Keeps `digests` from pruning for as long as the manifest exists. A store that cannot be
    /// written to cannot be pruned either, so a failure does not matter.
    pub fn keep_for(&self, manifest: Option<&Path>, name: &str, digests: &[Sha256]) {
        let manifest = manifest.and_then(|path| fs_err::canonicalize(path).ok());
        let path = self.keyed(USERS, format!("{manifest:?} {name}"));
        let digests = digests.iter().copied().collect();
        let user = serde_json::to_vec(&ManifestUsage {
            manifest: manifest.map(StoredPath::from),
            digests,
        });
        if let Some(user) =
            user.ok().filter(|user| std::fs::read(&path).ok().as_ref() != Some(user))
        {
            atomic::write(&path, user).ok();
        }
    }

    fn keyed_files(&self, folder: &str) -> Vec<PathBuf> {
        named_by_digest(&self.root.join(folder), "")
    }

    /// The digests that some manifest that still exists needed at its last `fetch`.
    pub fn in_use(&self) -> BTreeSet<Sha256> {
        let users =
            self.keyed_files(USERS).into_iter().filter_map(|path| ManifestUsage::read(&path));
        users.filter(|user| !user.is_gone()).flat_map(|user| user.digests).collect()
    }

    /// Lists the store's entries. A file that another command moves meanwhile is left out.
    pub fn entries(&self) -> Vec<StoreEntry> {
        let kinds = children(&self.root.join(DERIVED));
        let derived = kinds.iter().flat_map(|kind| children(kind)).filter(|path| is_derived(path));
        let notes = [ALIASES, STAMPS, USERS, WRITTEN].map(|name| self.root.join(name));
        let mut unfinished = self.keyed_files(PARTIAL);
        unfinished.extend(self.scratch_items().into_iter().flat_map(files_at));
        for folder in kinds.iter().chain(&notes) {
            unfinished.extend(children(folder).into_iter().filter(|path| is_temporary(path)));
        }
        let parts = [
            (Part::Archive, self.keyed_files(ARCHIVES)),
            (Part::Derived, derived.collect()),
            (Part::Unfinished, unfinished),
        ];
        let mut entries = Vec::new();
        for (part, paths) in parts {
            for path in paths {
                let sha256 = split_name(&path).map(|(sha256, _)| sha256);
                let sha256 = sha256.filter(|_| part != Part::Unfinished);
                if let Ok(metadata) = path.metadata()
                    && metadata.is_file()
                    && (metadata.len() > 0 || sha256.is_some())
                {
                    entries.push(StoreEntry { part, path, size: metadata.len(), sha256 });
                }
            }
        }
        for path in self.kept_roots() {
            let size = size_of_tree(&path);
            entries.push(StoreEntry { part: Part::Root, path, size, sha256: None });
        }
        entries
    }

    /// Waits until no other command uses the store, and keeps them out until this is dropped.
    pub fn take_over(&mut self) -> Result<()> {
        // Closing the old file gives up the shared lock.
        self.lock = lock_file(&self.root.join(LOCK))?;
        lock_alone(&self.lock, &*self.events, "the cache")
    }

    /// Deletes `entries`, and the notes that are then of no use. Call `take_over` first.
    pub fn delete<'a>(&self, mut entries: impl Iterator<Item = &'a StoreEntry>) -> Result<()> {
        entries.try_for_each(|entry| match entry.part {
            Part::Root => Ok(files::remove_tree(&entry.path)?),
            _ => files::remove(&entry.path),
        })?;
        self.clear_scratch()?;
        let mut obsolete = named_by_digest(&self.root.join(PARTIAL), ".lock");
        obsolete.extend(self.keyed_files(PARTIAL));
        obsolete.extend(self.keyed_files(STAMPS));
        obsolete.extend(self.keyed_files(ALIASES).into_iter().filter(|path| {
            let target = fs_err::read_to_string(path).ok().and_then(|hex| hex.parse().ok());
            target.is_some_and(|sha256| !self.archive_path(sha256).exists())
        }));
        let is_user_gone =
            |path: &PathBuf| ManifestUsage::read(path).is_some_and(|user| user.is_gone());
        obsolete.extend(self.keyed_files(USERS).into_iter().filter(is_user_gone));
        let is_folder_gone =
            |path: &PathBuf| read_note(path).is_some_and(|note| note.folder.is_gone());
        obsolete.extend(self.keyed_files(WRITTEN).into_iter().filter(is_folder_gone));
        obsolete.iter().try_for_each(|path| files::remove(path))
    }
}
