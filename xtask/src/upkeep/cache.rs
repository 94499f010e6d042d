//! Shows, verifies and prunes the store.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use rayon::prelude::*;
use serde::Serialize;

use crate::{
    bundle::staged::Staged,
    context::Context,
    project::{Project, record::Record},
    sources::{oci::stored_blobs, source::Source},
    support::{
        digest::Sha256,
        error::Result,
        files,
        store::{Part, Store, StoreEntry, path_as_text},
    },
};

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub entry: StoreEntry,
    /// The package that the entry comes from, if this project's lock names it.
    pub package: Option<Source>,
    /// Whether some project needs the entry, so that pruning keeps it.
    pub in_use: bool,
    /// Whether the entry is an archive made of this project's packages and folders.
    #[serde(skip)]
    pub is_root_archive: bool,
}

#[derive(Serialize)]
pub struct Inventory {
    #[serde(serialize_with = "path_as_text")]
    pub folder: PathBuf,
    pub entries: Vec<Described>,
}

/// The package that each of the lock's downloads and staged files is, or comes from.
fn packages_by_digest<'a>(
    store: &Store,
    project: &'a Project,
    record: Option<&Record>,
) -> BTreeMap<Sha256, &'a Source> {
    let mut packages = BTreeMap::new();
    for pin in project.lock.pins().iter().rev() {
        let digests = [pin.archive_sha256, pin.sha256].into_iter().flatten();
        packages.extend(digests.chain(stored_blobs(store, pin)).map(|it| (it, &pin.source)));
    }
    for file in record.iter().flat_map(|record| &record.files) {
        let source = file.archive_sha256.and_then(|archive| packages.get(&archive).copied());
        packages.extend(source.map(|source| (file.sha256, source)));
    }
    packages
}

fn inventory(store: &Store, project: &Project) -> Inventory {
    let record = Staged::read(&project.libs(None)).ok().flatten().map(|staged| staged.record);
    let archives = || record.iter().flat_map(|it| it.roots.values()).flat_map(|it| it.archives());
    let in_use: BTreeSet<Sha256> = store.in_use();
    let packages = packages_by_digest(store, project, record.as_ref());
    let describe = |entry: StoreEntry| {
        let package = entry.sha256.and_then(|sha256| packages.get(&sha256).copied().cloned());
        let is_root_archive = archives().any(|archive| Some(archive.sha256) == entry.sha256);
        let in_use = package.is_some()
            || is_root_archive
            || entry.sha256.is_some_and(|it| in_use.contains(&it));
        Described { package, in_use, is_root_archive, entry }
    };
    let entries = store.entries().into_iter().map(describe).collect();
    Inventory { folder: store.folder().to_owned(), entries }
}

pub fn show(context: &Context) -> Result<Inventory> {
    Ok(inventory(&context.store()?, &context.project()?))
}

/// Hashes every archive. Returns how many there were, and the damaged ones, which are deleted.
pub fn verify(context: &Context) -> Result<(usize, Inventory)> {
    let store = context.store()?;
    let mut found = inventory(&store, &context.project()?);
    found.entries.retain(|it| it.entry.part == Part::Archive);
    let checked = found.entries.len();
    let damaged = |it: Described| match files::content(&it.entry.path) {
        Ok(Some(content)) if Some(content.sha256) != it.entry.sha256 => {
            Some(files::remove(&it.entry.path).map(|()| it))
        }
        other => other.err().map(Err),
    };
    found.entries = found.entries.into_par_iter().filter_map(damaged).collect::<Result<_>>()?;
    Ok((checked, found))
}

/// Deletes what no project needs or, with `all`, everything. Returns the deleted entries.
pub fn prune(context: &Context, all: bool, dry_run: bool) -> Result<Inventory> {
    let mut store = context.store()?;
    let project = context.project()?;
    if !dry_run {
        store.take_over()?;
    }
    let mut unneeded = inventory(&store, &project);
    unneeded.entries.retain(|it| all || !it.in_use);
    if !dry_run {
        store.delete(unneeded.entries.iter().map(|it| &it.entry))?;
    }
    Ok(unneeded)
}
