//! Reads an archive's entries in order, within limits.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Read, Seek},
};

use super::{
    errors::{damaged, over_limit, unreadable, unsupported},
    format::{Format, tar_stream},
};
use crate::support::{error::Result, paths::components, units::human_size};

/// No larger file fits in an APK.
pub const MAX_FILE: u64 = 4 << 30;
const MAX_UNPACKED: u64 = 16 << 30;
const MAX_ENTRIES: usize = 100_000;
const MAX_PATH: usize = 4096;
/// The limit on all names and link targets together, for each `MAX_ENTRIES`. They are kept in memory.
const MAX_NAMES: usize = 32 << 20;
/// The limit on an entry's extended headers, which the tar reader keeps in memory.
pub(super) const MAX_HEADERS: u64 = 1 << 20;

pub type VisitEntry<'a> = dyn FnMut(String, ArchiveEntry, &mut dyn Read) -> Result<()> + 'a;
/// Like `VisitEntry`, with None for a device or a pipe.
pub type VisitAny<'a> = dyn FnMut(String, Option<ArchiveEntry>, &mut dyn Read) -> Result<()> + 'a;

pub enum ArchiveEntry {
    Folder,
    File {
        is_executable: bool,
    },
    Link(String),
    /// A hard link to whatever this path holds at this point of the archive.
    HardLink(String),
}

pub(super) struct Totals {
    max_entries: usize,
    entries: usize,
    names: usize,
    bytes: u64,
}

impl Totals {
    pub fn up_to(max_entries: usize) -> Totals {
        Totals { max_entries, entries: 0, names: 0, bytes: 0 }
    }

    pub fn add_within_limits(&mut self, path: &str, target: &str, size: u64) -> Result<()> {
        let max_names = MAX_NAMES * self.max_entries.div_ceil(MAX_ENTRIES);
        let target = target.len();
        self.entries += 1;
        self.names += path.len() + target;
        self.bytes = self.bytes.saturating_add(size);
        let limit = if path.len().max(target) > MAX_PATH {
            format!("a name is longer than {MAX_PATH} bytes")
        } else if size > MAX_FILE {
            format!("`{path}` has {}, more than {}", human_size(size), human_size(MAX_FILE))
        } else if self.bytes > MAX_UNPACKED {
            format!("it unpacks to more than {}", human_size(MAX_UNPACKED))
        } else if self.entries > self.max_entries {
            format!("it has more than {} entries", self.max_entries)
        } else if self.names > max_names {
            format!("its names take more than {}", human_size(max_names as u64))
        } else {
            return Ok(());
        };
        Err(over_limit(limit))
    }
}

/// An entry's content: exactly the bytes that it declared, or an error that blames the archive.
struct ExactSizeReader<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for ExactSizeReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer).map_err(unreadable)?;
        match self.left.checked_sub(read as u64) {
            Some(left) if read > 0 || left == 0 || buffer.is_empty() => self.left = left,
            _ => return Err(damaged("an entry is not the size that it declares").into()),
        }
        Ok(read)
    }
}

/// Fails once it has read more bytes than `allowance`.
struct LimitedReader<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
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

pub(super) fn file_with_mode(mode: Option<u32>) -> ArchiveEntry {
    ArchiveEntry::File { is_executable: mode.is_some_and(|mode| mode & 0o111 != 0) }
}

/// The content of a file that is stored in a form that is not supported.
struct UnsupportedReader(&'static str);

impl Read for UnsupportedReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(unsupported(self.0).into())
    }
}

/// The real name of a sparse file in pax form, whose entry holds a map and not the file's bytes.
fn pax_sparse_name(entry: &mut tar::Entry<impl Read>) -> Result<Option<String>> {
    let mut name = None;
    let stated = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    for field in entry.pax_extensions().map_err(unreadable)?.into_iter().flatten().flatten() {
        if field.key_bytes() == b"GNU.sparse.name" {
            name = Some(String::from_utf8_lossy(field.value_bytes()).into_owned());
        } else if field.key_bytes().starts_with(b"GNU.sparse.") {
            name.get_or_insert_with(|| stated.clone());
        }
    }
    Ok(name)
}

fn walk_tar(stream: &mut dyn BufRead, visit: &mut VisitEntry) -> Result<()> {
    let mut totals = Totals::up_to(MAX_ENTRIES);
    walk_plain(
        tar_stream(stream)?,
        &mut |path, target, size| totals.add_within_limits(path, target, size),
        &mut |path, entry, content| entry.map_or(Ok(()), |entry| visit(path, entry, content)),
    )
}

/// `count` gets each entry's path, target and size, and may refuse it before its bytes are read.
pub(super) fn walk_plain(
    inner: impl Read,
    count: &mut dyn FnMut(&str, &str, u64) -> Result<()>,
    visit: &mut VisitAny,
) -> Result<()> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(LimitedReader { inner, allowance: &allowance });
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default();
        let target = String::from_utf8_lossy(&target).into_owned();
        let entry_type = entry.header().entry_type().as_byte();
        let is_special = matches!(entry_type, b'3' | b'4' | b'6');
        let kind = match entry_type {
            b'1' => Some(ArchiveEntry::HardLink(clean(&target))),
            b'2' => Some(ArchiveEntry::Link(target.clone())),
            b'5' | b'D' => Some(ArchiveEntry::Folder),
            _ if is_special => None,
            // The headers of the archive itself.
            b'M' | b'V' | b'g' | b'x' | b'K' | b'L' => None,
            // Old tars have no type for a folder, and mark one by a final slash.
            _ if name.ends_with('/') => Some(ArchiveEntry::Folder),
            _ => Some(file_with_mode(entry.header().mode().ok())),
        };
        let sparse_name = if kind.is_some() { pax_sparse_name(&mut entry)? } else { None };
        let path = clean(sparse_name.as_ref().unwrap_or(&name));
        let size = entry.size();
        count(&path, &target, size)?;
        allowance.set(size + MAX_HEADERS);
        let mut content = ExactSizeReader { inner: entry, left: size };
        match (kind, sparse_name) {
            (None, _) if !is_special => {}
            (kind, Some(_)) => visit(path, kind, &mut UnsupportedReader("pax sparse file"))?,
            (kind, None) => visit(path, kind, &mut content)?,
        }
        io::copy(&mut content, &mut io::sink())?;
        allowance.set(MAX_HEADERS);
    }
    Ok(())
}

/// Walks one of a deb's tar archives, and says whether the deb has it.
pub(super) fn walk_deb(archive: impl Read, name: &str, visit: &mut VisitEntry) -> Result<bool> {
    let mut parts = ar::Archive::new(archive);
    while let Some(part) = parts.next_entry() {
        let part = part.map_err(unreadable)?;
        if part.header().identifier().starts_with(name.as_bytes()) {
            return walk_tar(&mut BufReader::new(part), visit).map(|()| true);
        }
    }
    Ok(false)
}

fn walk_zip(archive: impl Read + Seek, visit: &mut VisitEntry) -> Result<()> {
    let mut archive = zip::ZipArchive::new(archive).map_err(damaged)?;
    let mut totals = Totals::up_to(MAX_ENTRIES);
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        // Windows' own archiver has written backslashes.
        let path = clean(&entry.name().map_err(damaged)?.replace('\\', "/"));
        let size = entry.size();
        let is_dir = entry.is_dir();
        let is_link = entry.is_symlink();
        let mode = entry.unix_mode();
        let mut content = ExactSizeReader { inner: entry, left: size };
        let mut target = String::new();
        if is_link {
            let mut limited = (&mut content).take(MAX_PATH as u64 + 1);
            limited.read_to_string(&mut target).map_err(unreadable)?;
        }
        totals.add_within_limits(&path, &target, size)?;
        let kind = if is_dir {
            ArchiveEntry::Folder
        } else if is_link {
            ArchiveEntry::Link(target)
        } else {
            file_with_mode(mode)
        };
        visit(path, kind, &mut content)?;
    }
    Ok(())
}

/// Visits every folder, file and link, as the archive states it.
pub fn walk_entries(archive: &mut (impl BufRead + Seek), visit: &mut VisitEntry) -> Result<()> {
    archive.rewind()?;
    match Format::of(archive.fill_buf()?) {
        Some(Format::Zip) => walk_zip(archive, visit),
        Some(Format::Deb) => {
            let has_data = walk_deb(archive, "data.tar", visit)?;
            has_data.then_some(()).ok_or_else(|| damaged("the package has no data.tar"))
        }
        _ => walk_tar(archive, visit),
    }
}

/// Visits a deb's control files and maintainer scripts. Any other archive has none.
pub fn walk_control(archive: &mut (impl BufRead + Seek), visit: &mut VisitEntry) -> Result<()> {
    archive.rewind()?;
    if Format::of(archive.fill_buf()?) == Some(Format::Deb) {
        walk_deb(archive, "control.tar", visit)?;
    }
    Ok(())
}
