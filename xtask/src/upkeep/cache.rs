//! Shows, verifies and prunes the store.

use std::{collections::BTreeSet, path::PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::{
    context::Context,
    project::lock::Lock,
    sources::source::Source,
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
    /// Known for what this project's lock names.
    pub package: Option<Source>,
    /// Some project needs it, so pruning keeps it.
    pub in_use: bool,
}

#[derive(Serialize)]
pub struct Inventory {
    #[serde(serialize_with = "path_as_text")]
    pub folder: PathBuf,
    pub entries: Vec<Described>,
}

fn inventory(store: &Store, lock: &Lock) -> Inventory {
    let in_use: BTreeSet<Sha256> = store.in_use();
    let describe = |entry: StoreEntry| {
        let locked = entry.sha256.and_then(|sha256| {
            let mut locked = lock.files.iter();
            locked.find(|it| [it.archive_sha256, it.staged_sha256()].contains(&Some(sha256)))
        });
        let in_use = locked.is_some() || entry.sha256.is_some_and(|it| in_use.contains(&it));
        Described { package: locked.map(|it| it.package.clone()), in_use, entry }
    };
    let entries = store.entries().into_iter().map(describe).collect();
    Inventory { folder: store.folder().to_owned(), entries }
}

pub fn show(context: &Context) -> Result<Inventory> {
    Ok(inventory(&context.store()?, &context.project()?.lock))
}

/// Hashes every archive. Returns how many there were, and the damaged ones, which are deleted.
pub fn verify(context: &Context) -> Result<(usize, Inventory)> {
    let store = context.store()?;
    let mut found = inventory(&store, &context.project()?.lock);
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

/// Deletes what no project needs or, with `all`, everything. Returns what went.
pub fn prune(context: &Context, all: bool, dry_run: bool) -> Result<Inventory> {
    let mut store = context.store()?;
    let project = context.project()?;
    if !dry_run {
        store.take_over()?;
    }
    let mut unneeded = inventory(&store, &project.lock);
    unneeded.entries.retain(|it| all || !it.in_use);
    if !dry_run {
        store.delete(unneeded.entries.iter().map(|it| &it.entry))?;
    }
    Ok(unneeded)
}
