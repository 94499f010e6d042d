//! Reads an archive's entries in order, within limits.

use std::{
    cell::Cell,
    fmt::Display,
    io::{self, BufRead, BufReader, Read, Seek},
};

use super::listing::{Node, components};
use crate::{
    error::{Error, Result},
    formats::units::human_size,
};

/// No larger file fits in an APK.
pub const MAX_FILE: u64 = 4 << 30;
const MAX_UNPACKED: u64 = 16 << 30;
const MAX_ENTRIES: usize = 100_000;
const MAX_PATH: usize = 4096;
/// All names and link targets together, since they are kept in memory.
const MAX_NAMES: usize = 32 << 20;
/// The tar reader keeps an entry's extended headers in memory.
const MAX_HEADERS: u64 = 1 << 20;
/// `xz -9` needs 65 MiB.
const MAX_XZ_KIB: u32 = 72 << 10;

pub type Visit<'a> = dyn FnMut(String, Node, &mut dyn Read) -> Result<()> + 'a;

#[derive(PartialEq)]
enum Format {
    Zip,
    Deb,
    Gzip,
    Xz,
    Zstd,
    Tar,
}

fn format(start: &[u8]) -> Option<Format> {
    let magics: [(usize, &[u8], _); _] = [
        (0, b"PK", Format::Zip),
        (0, b"!<arch>\ndebian", Format::Deb),
        (0, b"\x1f\x8b", Format::Gzip),
        (0, b"\xfd7zXZ", Format::Xz),
        (0, b"\x28\xb5\x2f\xfd", Format::Zstd),
        (257, b"ustar", Format::Tar),
    ];
    let mut magics = magics.into_iter();
    let found =
        magics.find(|(at, magic, _)| start.get(*at..).is_some_and(|it| it.starts_with(magic)));
    found.map(|(.., format)| format)
}

/// Judges by a file's first 512 bytes.
pub fn is_archive(start: &[u8]) -> bool {
    format(start).is_some()
}

fn damaged(cause: impl Display) -> Error {
    Error::check(format!("the archive is damaged: {cause}"))
        .hint("check that the source names the right file")
}

fn unreadable(error: io::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(damaged)
}

fn over_limit(what: impl Display) -> Error {
    Error::check(format!("the archive is over a limit: {what}"))
        .hint("take the file from a smaller archive, or unpack it yourself and use `path`")
}

#[derive(Default)]
struct Tally {
    entries: usize,
    names: usize,
    bytes: u64,
}

impl Tally {
    fn admit(&mut self, path: &str, node: Option<&Node>, size: u64) -> Result<()> {
        let target = if let Some(Node::Link(target)) = node { target.len() } else { 0 };
        self.entries += 1;
        self.names += path.len() + target;
        self.bytes = self.bytes.saturating_add(size);
        let limit = if path.len().max(target) > MAX_PATH {
            format!("a name is longer than {MAX_PATH} bytes")
        } else if size > MAX_FILE {
            format!("`{path}` has {}, more than {}", human_size(size), human_size(MAX_FILE))
        } else if self.bytes > MAX_UNPACKED {
            format!("it unpacks to more than {}", human_size(MAX_UNPACKED))
        } else if self.entries > MAX_ENTRIES {
            format!("it has more than {MAX_ENTRIES} entries")
        } else if self.names > MAX_NAMES {
            format!("its names take more than {}", human_size(MAX_NAMES as u64))
        } else {
            return Ok(());
        };
        Err(over_limit(limit))
    }
}

/// An entry's content: exactly the bytes that it declared, or an error that blames the archive.
struct Declared<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for Declared<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer).map_err(unreadable)?;
        match self.left.checked_sub(read as u64) {
            Some(left) if read > 0 || left == 0 || buffer.is_empty() => self.left = left,
            _ => return Err(damaged("an entry is not the size that it declares").into()),
        }
        Ok(read)
    }
}

/// Fails once its allowance is spent.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let too_long =
            || over_limit(format!("a header is longer than {}", human_size(MAX_HEADERS)));
        self.allowance.set(self.allowance.get().checked_sub(read as u64).ok_or_else(too_long)?);
        Ok(read)
    }
}

fn clean(path: &str) -> String {
    components(path).collect::<Vec<_>>().join("/")
}

pub fn xz_reader(stream: impl Read) -> impl Read {
    lzma_rust2::XzReader::new_mem_limit(stream, true, MAX_XZ_KIB)
}

fn walk_tar(stream: &mut dyn BufRead, visit: &mut Visit) -> Result<()> {
    let inner: Box<dyn Read> = match format(stream.fill_buf().map_err(unreadable)?) {
        Some(Format::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        Some(Format::Xz) => Box::new(xz_reader(stream)),
        Some(Format::Zstd) => {
            Box::new(ruzstd::decoding::StreamingDecoder::new(stream).map_err(damaged)?)
        }
        Some(Format::Tar) => Box::new(stream),
        _ => {
            return Err(Error::usage("it is not a tar, zip or deb archive")
                .hint("check the source, or remove `member` to take the file as it is"));
        }
    };
    let (allowance, mut tally) = (Cell::new(MAX_HEADERS), Tally::default());
    let mut archive = tar::Archive::new(Rationed { inner, allowance: &allowance });
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let path = clean(&String::from_utf8_lossy(&entry.path_bytes()));
        let target = entry.link_name_bytes().unwrap_or_default();
        let target = String::from_utf8_lossy(&target).into_owned();
        let node = match entry.header().entry_type() {
            tar::EntryType::Regular | tar::EntryType::GNUSparse => Some(Node::File),
            tar::EntryType::Symlink => Some(Node::Link(target)),
            tar::EntryType::Link => Some(Node::Link(format!("/{target}"))),
            _ => None,
        };
        let size = entry.size();
        tally.admit(&path, node.as_ref(), size)?;
        allowance.set(size + MAX_HEADERS);
        let mut content = Declared { inner: entry, left: size };
        if let Some(node) = node {
            visit(path, node, &mut content)?;
        }
        io::copy(&mut content, &mut io::sink())?;
        allowance.set(MAX_HEADERS);
    }
    Ok(())
}

fn walk_deb(archive: impl Read, visit: &mut Visit) -> Result<()> {
    let mut parts = ar::Archive::new(archive);
    while let Some(part) = parts.next_entry() {
        let part = part.map_err(unreadable)?;
        if part.header().identifier().starts_with(b"data.tar") {
            return walk_tar(&mut BufReader::new(part), visit);
        }
    }
    Err(damaged("the package has no data.tar"))
}

fn walk_zip(archive: impl Read + Seek, visit: &mut Visit) -> Result<()> {
    let mut archive = zip::ZipArchive::new(archive).map_err(damaged)?;
    let mut tally = Tally::default();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        // Windows' own archiver has written backslashes.
        let path = clean(&entry.name().map_err(damaged)?.replace('\\', "/"));
        let (size, is_dir, is_link) = (entry.size(), entry.is_dir(), entry.is_symlink());
        let mut content = Declared { inner: entry, left: size };
        let node = match is_link {
            true => Node::Link(
                io::read_to_string((&mut content).take(MAX_PATH as u64 + 1)).map_err(unreadable)?,
            ),
            false => Node::File,
        };
        tally.admit(&path, Some(&node), size)?;
        if !is_dir {
            visit(path, node, &mut content)?;
        }
    }
    Ok(())
}

pub fn walk(archive: &mut (impl BufRead + Seek), visit: &mut Visit) -> Result<()> {
    archive.rewind()?;
    match format(archive.fill_buf()?) {
        Some(Format::Zip) => walk_zip(archive, visit),
        Some(Format::Deb) => walk_deb(archive, visit),
        _ => walk_tar(archive, visit),
    }
}
