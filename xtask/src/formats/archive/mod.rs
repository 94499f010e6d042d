//! Takes members out of a tar, zip or deb archive, following links without touching the disk.

mod listing;
#[cfg(test)]
mod tests;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{BufRead, Read, Seek},
};

pub use self::{
    listing::{Listing, Node},
    walk::{MAX_FILE, is_archive, walk, xz_reader},
};
use crate::error::Result;

/// The members that were taken, by their real paths, and everything that the archive holds.
pub struct Taken<T> {
    pub listing: Listing,
    pub members: BTreeMap<String, T>,
}

/// Offers every regular file to `take`, which returns what it makes of those that it wants.
pub fn scan<T>(
    archive: &mut (impl BufRead + Seek),
    mut take: impl FnMut(&Listing, &str, &mut dyn Read) -> Result<Option<T>>,
) -> Result<Taken<T>> {
    let (mut listing, mut members) = (Listing::default(), BTreeMap::new());
    walk(archive, &mut |path, node, content| {
        let is_file = node == Node::File;
        listing.insert(path.clone(), node);
        // As with tar itself, a later entry replaces an earlier one.
        members.remove(&path);
        if is_file && let Some(member) = take(&listing, &path, content)? {
            members.insert(path, member);
        }
        Ok(())
    })?;
    Ok(Taken { listing, members })
}

/// Takes each of `wanted` that exists. `Listing::resolve` gives its key, or says why it has none.
pub fn extract<T>(
    archive: &mut (impl BufRead + Seek),
    wanted: &[&str],
    mut keep: impl FnMut(&mut dyn Read) -> Result<T>,
) -> Result<Taken<T>> {
    let mut taken = scan(archive, |listing, path, content| {
        let is_wanted = wanted.iter().any(|name| listing.follow(name).as_deref() == Some(path));
        is_wanted.then(|| keep(content)).transpose()
    })?;
    // A link that follows its target is the only reason to read the archive again.
    let passed: BTreeSet<_> = (wanted.iter())
        .filter_map(|name| taken.listing.resolve(name).ok())
        .filter(|path| !taken.members.contains_key(path))
        .collect();
    if !passed.is_empty() {
        let again = scan(archive, |_, path, content| {
            passed.contains(path).then(|| keep(content)).transpose()
        })?;
        taken.members.extend(again.members);
    }
    Ok(taken)
}
