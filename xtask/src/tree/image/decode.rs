//! Decodes an image's layers, all at once.

use std::{
    cmp::Reverse,
    io::{BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    sources::oci::Layer,
    support::{
        archive::{ArchiveEntry, LayerTotals, walk_layer},
        digest::Sha256,
        error::{Error, Result},
        store::Store,
    },
    tree::{
        cache,
        contents::{BUFFER_SIZE, Contents, ContentsWriter, StoredFile},
        nodes::MAX_ENTRIES,
    },
};

/// An entry of a layer. A whiteout is any of these, under a name that says so.
#[derive(Serialize, Deserialize)]
pub enum Change {
    Folder,
    File(StoredFile),
    Link(String),
    HardLink(String),
    /// A device or a pipe. It never ships, but it replaces what was there.
    Special,
}

#[derive(Serialize, Deserialize)]
pub struct LayerIndex {
    /// In the layer's order, by path with no leading slash.
    pub changes: Vec<(String, Change)>,
    /// What the tar hashed to.
    diff_id: Sha256,
}

impl LayerIndex {
    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        self.changes.iter().filter_map(|(_, change)| match change {
            Change::File(file) => Some(file),
            _ => None,
        })
    }

    fn add_to(&self, totals: &LayerTotals) -> Result<()> {
        self.changes.iter().try_for_each(|(path, change)| match change {
            Change::File(file) => totals.add_within_limits(path, "", file.size),
            Change::Link(to) | Change::HardLink(to) => totals.add_within_limits(path, to, 0),
            Change::Folder | Change::Special => totals.add_within_limits(path, "", 0),
        })
    }
}

pub(super) fn index_of(layer: &Contents) -> &LayerIndex {
    layer.index.layer.as_ref().expect("these are a layer's contents")
}

pub(super) fn about_layer(error: Error, position: usize) -> Error {
    error.about(format!("layer {}", position + 1))
}

/// Returns the layers in their order. With a `store`, each is decoded only once.
pub fn decode_all(
    layers: &[Layer],
    store: Option<&Store>,
    scratch: &Path,
) -> Result<Vec<Contents>> {
    let totals = LayerTotals::new(MAX_ENTRIES);
    let mut queue: Vec<_> = layers.iter().enumerate().collect();
    queue.sort_by_key(|(_, layer)| Reverse(layer.size));
    let mut read: Vec<_> = (queue.into_iter().par_bridge())
        .map(|(position, layer)| (position, read(layer, &totals, store, scratch)))
        .collect();
    read.sort_by_key(|(position, _)| *position);
    read.into_iter().map(|(at, layer)| layer.map_err(|error| about_layer(error, at))).collect()
}

fn read(
    layer: &Layer,
    totals: &LayerTotals,
    store: Option<&Store>,
    scratch: &Path,
) -> Result<Contents> {
    let mut is_counted = false;
    let contents = cache::kept_or(store.zip(Some(layer.sha256)), "layer", scratch, |writer| {
        is_counted = true;
        decode(layer, totals, writer)
    })?;
    let index = index_of(&contents);
    if !is_counted {
        index.add_to(totals)?;
    }
    if index.diff_id != layer.diff_id {
        return Err(Error::check(format!(
            "it unpacks to sha256:{}, but the image's configuration gives the diff id sha256:{}",
            index.diff_id, layer.diff_id
        ))
        .hint("the image is damaged: build or copy it again"));
    }
    Ok(contents)
}

fn decode(
    layer: &Layer,
    totals: &LayerTotals,
    mut writer: ContentsWriter,
) -> Result<ContentsWriter> {
    // The blob is read, not mapped, so that its pages do not count as this process's memory.
    let mut file = fs_err::File::open(&layer.path)?;
    file.seek(SeekFrom::Start(layer.offset))?;
    let blob = BufReader::with_capacity(BUFFER_SIZE, file.take(layer.size));
    let mut changes = Vec::new();
    let diff_id = walk_layer(blob, totals, &mut |path, entry, bytes| {
        let change = match entry {
            Some(ArchiveEntry::Folder) => Change::Folder,
            Some(ArchiveEntry::File { is_executable }) => {
                Change::File(writer.store(bytes, is_executable)?)
            }
            Some(ArchiveEntry::Link(target)) => Change::Link(target),
            Some(ArchiveEntry::HardLink(target)) => Change::HardLink(target),
            None => Change::Special,
        };
        changes.push((path, change));
        Ok(())
    })?;
    writer.index.layer = Some(LayerIndex { changes, diff_id });
    Ok(writer)
}
