//! Reads an uncompressed tar in memory, without copying or touching its files' bytes.

use std::io::Cursor;

use tar::EntryType;

use super::{
    errors::damaged,
    walk::{ArchiveEntry, file_with_mode},
};
use crate::support::error::Result;

pub struct PlainEntry<'a> {
    /// The path as the archive states it, without a folder's final slash.
    pub path: String,
    pub kind: ArchiveEntry,
    pub bytes: &'a [u8],
}

pub fn plain_entries(tar: &[u8]) -> Result<Vec<PlainEntry<'_>>> {
    let mut entries = Vec::new();
    each_plain_entry(tar, |entry| {
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

pub fn each_plain_entry<'a>(
    tar: &'a [u8],
    mut visit: impl FnMut(PlainEntry<'a>) -> Result<()>,
) -> Result<()> {
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).map_err(damaged);
    let mut archive = tar::Archive::new(Cursor::new(tar));
    for entry in archive.entries_with_seek().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let path = text(&entry.path_bytes())?;
        let target = text(&entry.link_name_bytes().unwrap_or_default())?;
        let kind = match entry.header().entry_type() {
            EntryType::Directory => ArchiveEntry::Folder,
            EntryType::Regular => file_with_mode(entry.header().mode().ok()),
            EntryType::Symlink => ArchiveEntry::Link(target),
            EntryType::Link => ArchiveEntry::HardLink(target),
            _ => return Err(damaged(format!("`{path}` is not a folder, a file or a link"))),
        };
        let bytes = tar
            .get(entry.raw_file_position() as usize..)
            .and_then(|rest| rest.get(..entry.size() as usize))
            .ok_or_else(|| damaged(format!("it ends inside `{path}`")))?;
        let path = path.strip_suffix('/').unwrap_or(&path).to_owned();
        visit(PlainEntry { path, kind, bytes })?;
    }
    Ok(())
}
