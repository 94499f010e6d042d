//! Decodes an archive, and keeps a download's decoded contents in the store, since xz is slow.
//!
//! A kept file holds the files' bytes, the index in JSON, the index's length, and a SHA-256 of the
//! archive's digest and the index. The index has each file's SHA-256, and all are checked
//! whenever the kept file has been written since they last were.

use std::{
    fmt::Display,
    io::Cursor,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    contents::{Contents, ContentsWriter, Entry, Index, StoredFile},
    input::TreeInput,
};
use crate::support::{
    archive::{self, ArchiveEntry},
    digest::{Content, Sha256},
    error::{Error, Result},
    files,
    store::{Snapshot, Store},
    text::one_line,
};

const KIND: &str = "unpacked";
/// The version of the cached files. Raise it when the index or its meaning changes.
const FORMAT: u32 = 2;

pub fn read_archive(input: &TreeInput, store: &Store, scratch: &Path) -> Result<Contents> {
    kept_or(Some(store).zip(input.sha256), input.offset, scratch, |writer| decode(input, writer))
}

/// The contents that a store keeps of an archive's `part`, or else those that `decode` writes.
pub fn kept_or(
    archive: Option<(&Store, Sha256)>,
    part: impl Display,
    scratch: &Path,
    decode: impl FnOnce(ContentsWriter) -> Result<ContentsWriter>,
) -> Result<Contents> {
    if let Some((store, sha256)) = archive
        && let Ok(folder) = store.derived(KIND)
    {
        let kept = folder.join(format!("{sha256}-{part}-{FORMAT}"));
        if let Some(contents) = load(kept.clone(), sha256, store) {
            return Ok(contents);
        }
        // If the store cannot be written to, decode without caching.
        if let Ok(writer) = ContentsWriter::new(&folder) {
            return keep(decode(writer)?, sha256, kept);
        }
    }
    decode(ContentsWriter::new(scratch)?)?.finish(&[])
}

/// Decodes as tar would: a later entry replaces an earlier one, and a hard link keeps the bytes
/// that its target had then.
fn decode(input: &TreeInput, mut writer: ContentsWriter) -> Result<ContentsWriter> {
    let file = files::map(&input.path)?;
    let mut reader = Cursor::new(file.get(input.offset as usize..).unwrap_or_default());
    archive::walk_control(&mut reader, &mut |name, entry, bytes| {
        if let ArchiveEntry::File { is_executable } = entry {
            let file = writer.store(bytes, is_executable)?;
            writer.index.control.insert(name, file);
        }
        Ok(())
    })?;
    archive::walk_entries(&mut reader, &mut |name, entry, bytes| {
        let entry = match entry {
            ArchiveEntry::Folder => Entry::Folder,
            ArchiveEntry::File { is_executable } => {
                Entry::File(writer.store(bytes, is_executable)?)
            }
            ArchiveEntry::Link(target) => Entry::Link(target),
            ArchiveEntry::HardLink(target) => match writer.index.entries.get(&target) {
                None | Some(Entry::Folder) => return Err(bad_hard_link(&name, &target)),
                Some(entry) => entry.clone(),
            },
        };
        if !name.is_empty() {
            writer.index.entries.insert(name, entry);
        }
        Ok(())
    })?;
    Ok(writer)
}

fn bad_hard_link(name: &str, target: &str) -> Error {
    let [name, target] = [name, target].map(one_line);
    Error::check(format!("`{name}` is a hard link to `{target}`, which is no file of the archive"))
        .hint("check that the source names the right file")
}

fn seal(archive: Sha256, index: &[u8]) -> [u8; 32] {
    Sha256::of([&archive.0, index].concat()).0
}

fn keep(writer: ContentsWriter, archive: Sha256, kept: PathBuf) -> Result<Contents> {
    let index = serde_json::to_vec(&writer.index).expect("an index has only text keys");
    let length = (index.len() as u64).to_le_bytes();
    let mut contents = writer.finish(&[&index[..], &length, &seal(archive, &index)].concat())?;
    match contents.temporary.take().expect("it was just written").persist(&kept) {
        Ok(()) => contents.data = kept,
        // The rename can fail on Windows while another run reads the file; keep the temporary one.
        Err(error) => contents.temporary = Some(error.path),
    }
    Ok(contents)
}

/// Loads an archive's cached contents; None if the file is missing or damaged.
fn load(data: PathBuf, archive: Sha256, store: &Store) -> Option<Contents> {
    let index = read_index(&data, archive)?;
    let contents = Contents { index, data, temporary: None };
    let key = format!("whole {}", contents.data.display());
    if store.receipt::<()>(&key).is_some() {
        return Some(contents);
    }
    let snapshot = Snapshot::take(vec![contents.data.clone()]);
    let files = contents.index.entries.values().filter_map(|entry| match entry {
        Entry::File(file) => Some(file),
        Entry::Folder | Entry::Link(_) => None,
    });
    let of_layer = contents.index.layer.iter().flat_map(|layer| layer.files());
    let mut files: Vec<_> = files.chain(contents.index.control.values()).chain(of_layer).collect();
    files.sort_by_key(|file| (file.offset, file.size));
    files.dedup_by_key(|file| (file.offset, file.size));
    let is_whole = |file: &&StoredFile| {
        let found = contents.open(file).ok().and_then(|bytes| Content::of_reader(bytes).ok());
        found == Some(file.content())
    };
    files.par_iter().all(is_whole).then(|| store.set_receipt(&key, &snapshot, &()))?;
    Some(contents)
}

fn read_index(path: &Path, archive: Sha256) -> Option<Index> {
    let file = files::map(path).ok()?;
    let (rest, stated) = file.split_last_chunk::<32>()?;
    let (rest, length) = rest.split_last_chunk()?;
    let index = &rest[rest.len().checked_sub(u64::from_le_bytes(*length).try_into().ok()?)?..];
    (seal(archive, index) == *stated).then(|| serde_json::from_slice(index).ok())?
}
