//! Reads one layer of a container image, within limits that all its layers share.

use std::{
    cell::Cell,
    io::{self, BufRead, Read},
    sync::Mutex,
};

use super::{
    errors::{damaged, unreadable},
    format::{TAR_BLOCK, decompress},
    walk::{MAX_HEADERS, Totals, VisitAny, walk_plain},
};
use crate::support::{
    digest::{Hasher, Sha256},
    error::Result,
};

/// What the layers of one image hold together. They are read at the same time.
pub struct LayerTotals(Mutex<Totals>);

impl LayerTotals {
    pub fn new(max_entries: usize) -> Self {
        LayerTotals(Mutex::new(Totals::up_to(max_entries)))
    }

    pub fn add_within_limits(&self, path: &str, target: &str, size: u64) -> Result<()> {
        let mut totals = self.0.lock().expect("counting does not panic");
        totals.add_within_limits(path, target, size).map_err(|error| {
            error.hint("build a smaller image: what a later layer removes counts too")
        })
    }
}

/// Hashes a tar. Some tools end a layer right after its last file, so this supplies the padding.
struct LayerReader<'a, R> {
    inner: R,
    hasher: Hasher,
    position: usize,
    is_in_file: &'a Cell<bool>,
}

impl<R: Read> Read for LayerReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut read = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..read]);
        if read == 0 && !self.is_in_file.get() {
            read = buffer.len().min((TAR_BLOCK - self.position) % TAR_BLOCK);
            buffer[..read].fill(0);
        }
        self.position = (self.position + read) % TAR_BLOCK;
        Ok(read)
    }
}

/// Visits every entry, devices too, and returns the digest of the decompressed tar.
pub fn walk_layer(
    blob: impl BufRead,
    totals: &LayerTotals,
    visit: &mut VisitAny,
) -> Result<Sha256> {
    let is_in_file = &Cell::new(false);
    // The decoders are slow in steps as small as a header.
    let inner = io::BufReader::with_capacity(256 << 10, decompress(blob)?);
    let mut tar = LayerReader { inner, hasher: Hasher::default(), position: 0, is_in_file };
    let mut count = |path: &str, target: &str, size| totals.add_within_limits(path, target, size);
    walk_plain(&mut tar, &mut count, &mut |path, entry, content| {
        is_in_file.set(true);
        visit(path, entry, content)?;
        io::copy(content, &mut io::sink())?;
        is_in_file.set(false);
        Ok(())
    })?;
    let mut rest = tar.by_ref().take(MAX_HEADERS + 1);
    if io::copy(&mut rest, &mut io::sink()).map_err(unreadable)? > MAX_HEADERS {
        return Err(damaged("it goes on long after its last entry"));
    }
    Ok(tar.hasher.finish().sha256)
}
