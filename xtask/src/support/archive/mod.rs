//! Takes members out of a tar, zip or deb archive, following links without touching the disk.

mod errors;
mod format;
mod layer;
mod listing;
mod plain;
#[cfg(test)]
mod tests;
mod walk;

use std::{
    collections::BTreeMap,
    io::{BufRead, Read, Seek},
};

use self::walk::walk_deb;
pub use self::{
    format::{decompress, is_archive},
    layer::{LayerTotals, walk_layer},
    listing::{Listing, Node},
    plain::{PlainEntry, each_plain_entry, plain_entries},
    walk::{ArchiveEntry, MAX_FILE, walk_control, walk_entries},
};
use super::error::Result;

/// The members that were taken, by their real paths, and everything that the archive holds.
pub struct Taken<T> {
    pub listing: Listing,
    pub members: BTreeMap<String, T>,
}

/// For each regular file's real path, the number of the entry that holds its bytes.
type EntryNumbers = BTreeMap<String, usize>;

/// Like `scan`, with each file's entry number. The result is what tar would leave on disk: a later
/// entry replaces an earlier one, and a hard link keeps the bytes that its target had then.
fn scan_numbered<T>(
    archive: &mut (impl BufRead + Seek),
    mut take: impl FnMut(&Listing, &str, &mut dyn Read) -> Result<Option<T>>,
) -> Result<(Taken<T>, EntryNumbers)> {
    let mut listing = Listing::default();
    let mut numbers = EntryNumbers::new();
    let mut entries = Vec::new();
    walk_entries(archive, &mut |path, entry, content| {
        let path = listing.place(&path).unwrap_or(path);
        let own_number = entries.len();
        let (node, number) = match entry {
            ArchiveEntry::Folder => return Ok(()),
            ArchiveEntry::File { .. } => (Node::File, Some(own_number)),
            ArchiveEntry::Link(target) => (Node::Link(target), None),
            ArchiveEntry::HardLink(target) => {
                let target = listing.place(&target).unwrap_or(target);
                let node = listing.get(&target).cloned();
                (node.unwrap_or(Node::Link(format!("/{target}"))), numbers.get(&target).copied())
            }
        };
        listing.entries.insert(path.clone(), node);
        numbers.remove(&path);
        numbers.extend(number.map(|number| (path.clone(), number)));
        let member =
            if number == Some(own_number) { take(&listing, &path, content)? } else { None };
        entries.push((path, member));
        Ok(())
    })?;
    // Each file gets one real path, its own if it still has it. Its other names become links.
    let mut real_paths = BTreeMap::new();
    for (path, number) in &numbers {
        if entries[*number].0 == *path || !real_paths.contains_key(number) {
            real_paths.insert(*number, path.clone());
        }
    }
    let mut members = BTreeMap::new();
    for (path, number) in &numbers {
        if real_paths[number] == *path {
            members.extend(entries[*number].1.take().map(|member| (path.clone(), member)));
        } else {
            listing.entries.insert(path.clone(), Node::Link(format!("/{}", real_paths[number])));
        }
    }
    Ok((Taken { listing, members }, numbers))
}

/// Offers every regular file to `take`, which returns what it makes of those that it wants.
pub fn scan<T>(
    archive: &mut (impl BufRead + Seek),
    take: impl FnMut(&Listing, &str, &mut dyn Read) -> Result<Option<T>>,
) -> Result<Taken<T>> {
    scan_numbered(archive, take).map(|(taken, _)| taken)
}

/// Takes each of `wanted` that exists. `Listing::resolve` gives its key, or says why it has none.
pub fn extract<T>(
    archive: &mut (impl BufRead + Seek),
    wanted: &[&str],
    mut keep: impl FnMut(&mut dyn Read) -> Result<T>,
) -> Result<Taken<T>> {
    let (mut taken, numbers) = scan_numbered(archive, |listing, path, content| {
        let is_wanted = wanted.iter().any(|name| listing.follow(name).as_deref() == Some(path));
        is_wanted.then(|| keep(content)).transpose()
    })?;
    // Read the archive again only for a link that comes after its target.
    let mut passed: BTreeMap<_, _> = wanted
        .iter()
        .filter_map(|name| taken.listing.resolve(name).ok())
        .filter(|path| !taken.members.contains_key(path))
        .filter_map(|path| Some((*numbers.get(&path)?, path)))
        .collect();
    if !passed.is_empty() {
        let mut number = 0;
        walk_entries(archive, &mut |_, entry, content| {
            if matches!(entry, ArchiveEntry::Folder) {
                return Ok(());
            }
            if let Some(path) = passed.remove(&number) {
                taken.members.insert(path, keep(content)?);
            }
            number += 1;
            Ok(())
        })?;
    }
    Ok(taken)
}

/// What `read` makes of a deb's `control` file, if it has one.
pub fn deb_control<T>(
    archive: impl Read,
    mut read: impl FnMut(&mut dyn Read) -> Result<T>,
) -> Result<Option<T>> {
    let mut control = None;
    walk_deb(archive, "control.tar", &mut |path, _, content| {
        if path == "control" {
            control = Some(read(content)?);
        }
        Ok(())
    })?;
    Ok(control)
}
