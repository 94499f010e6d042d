//! What the store holds, which projects need it, and deleting the rest.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{ALIASES, ARCHIVES, DERIVED, PARTIAL, SCRATCH, STAMPS, Store, USERS, lock_alone};
use crate::{
    error::Result,
    formats::digest::Sha256,
    world::{atomic, files},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Archive,
    /// Made from a staged file, such as its compressed form.
    Derived,
    /// An interrupted download, or what a killed command left.
    Unfinished,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub part: Part,
    pub path: PathBuf,
    pub size: u64,
    /// The digest that it is named after.
    pub sha256: Option<Sha256>,
}

/// What a manifest's last `fetch` needed.
#[derive(Serialize, Deserialize)]
struct User {
    /// None for a built-in manifest.
    manifest: Option<PathBuf>,
    digests: BTreeSet<Sha256>,
}

/// Every file below `folder`, with its size. One that another command moves meanwhile is left out.
fn files_below(folder: &Path) -> Vec<(PathBuf, u64)> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => found.extend(files_below(&entry.path())),
            Ok(metadata) => found.push((entry.path(), metadata.len())),
            Err(_) => {}
        }
    }
    found.sort();
    found
}

fn read_user(path: &Path) -> Option<User> {
    let user: User = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    user.manifest.as_ref().is_none_or(|manifest| manifest.exists()).then_some(user)
}

impl Store {
    /// Keeps `digests` from pruning for as long as the manifest exists. A store that cannot be
    /// written to cannot be pruned either, so a failure does not matter.
    pub fn keep_for(&self, manifest: Option<&Path>, name: &str, digests: &[Sha256]) {
        let manifest = manifest.and_then(|path| fs_err::canonicalize(path).ok());
        let path = self.keyed(USERS, format!("{manifest:?} {name}"));
        let user =
            serde_json::to_vec(&User { manifest, digests: digests.iter().copied().collect() });
        if let Some(user) =
            user.ok().filter(|user| std::fs::read(&path).ok().as_ref() != Some(user))
        {
            atomic::write(&path, user).ok();
        }
    }

    /// The digests that some manifest that still exists needed at its last `fetch`.
    pub fn in_use(&self) -> BTreeSet<Sha256> {
        let users = files_below(&self.root.join(USERS)).into_iter();
        users.filter_map(|(path, _)| read_user(&path)).flat_map(|user| user.digests).collect()
    }

    pub fn entries(&self) -> Vec<Entry> {
        let parts = [
            (ARCHIVES, Part::Archive),
            (DERIVED, Part::Derived),
            (PARTIAL, Part::Unfinished),
            (SCRATCH, Part::Unfinished),
        ];
        let mut entries = Vec::new();
        for (folder, part) in parts {
            for (path, size) in files_below(&self.root.join(folder)) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let sha256 = name.get(..64).and_then(|hex| hex.parse().ok());
                let sha256 = sha256.filter(|_| part != Part::Unfinished);
                if size > 0 || sha256.is_some() {
                    entries.push(Entry { part, path, size, sha256 });
                }
            }
        }
        entries
    }

    /// Waits until no other command uses the store, and keeps them out until this is dropped.
    pub fn take_over(&self) -> Result<()> {
        self.lock.unlock()?;
        lock_alone(&self.lock, &*self.events, "the cache")
    }

    /// Deletes `entries`, and the notes that are then of no use. The caller has taken the store over.
    pub fn delete<'a>(&self, mut entries: impl Iterator<Item = &'a Entry>) -> Result<()> {
        entries.try_for_each(|entry| files::remove(&entry.path))?;
        for folder in [PARTIAL, SCRATCH, STAMPS].map(|name| self.root.join(name)) {
            if folder.exists() {
                fs_err::remove_dir_all(folder)?;
            }
        }
        for (path, _) in files_below(&self.root.join(ALIASES)) {
            let target = fs_err::read_to_string(&path).ok().and_then(|hex| hex.parse().ok());
            if !target.is_some_and(|sha256| self.archive_path(sha256).exists()) {
                files::remove(&path)?;
            }
        }
        let users = files_below(&self.root.join(USERS)).into_iter().map(|(path, _)| path);
        users.filter(|path| read_user(path).is_none()).try_for_each(|path| files::remove(&path))
    }
}
