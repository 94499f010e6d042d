//! An input's entries, with all their bytes one after the other in a single file.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use goblin::elf::header::{EI_OSABI, ELFOSABI_LINUX, ELFOSABI_NONE, ET_DYN, ET_EXEC};
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::image::LayerIndex;
use crate::support::{
    atomic,
    digest::{Content, Hasher, Sha256},
    error::{Error, Result},
    text::one_line,
    units::human_size,
};

pub const BUFFER_SIZE: usize = 128 << 10;
const ELF_HEADER_SIZE: u64 = 64;
/// The size limit for the scripts and settings that are read.
const MAX_TEXT: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    Data,
    Script,
    /// A 64-bit program or shared object, by its ELF machine.
    Loadable(u16),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct StoredFile {
    pub offset: u64,
    pub size: u64,
    pub sha256: Sha256,
    pub kind: FileKind,
    pub is_executable: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Entry {
    Folder,
    File(StoredFile),
    Link(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// The entries by path, with no leading slash. A single file has the empty path.
    pub entries: BTreeMap<String, Entry>,
    /// A deb's control files.
    pub control: BTreeMap<String, StoredFile>,
    /// What an image's layer has in place of `entries`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<LayerIndex>,
}

#[derive(Default)]
pub struct Contents {
    pub index: Index,
    /// The file with the bytes. It is opened for each read, since hundreds could not all stay open.
    pub data: PathBuf,
    /// Deletes `data` when dropped; None if that file is the store's.
    pub temporary: Option<TempPath>,
}

impl FileKind {
    fn of(start: &[u8]) -> FileKind {
        if start.starts_with(b"#!") {
            return FileKind::Script;
        }
        if start.len() < ELF_HEADER_SIZE as usize || !start.starts_with(b"\x7fELF\x02\x01") {
            return FileKind::Data;
        }
        let [elf_type, machine, segments] =
            [16, 18, 56].map(|at| u16::from_le_bytes([start[at], start[at + 1]]));
        let is_for_linux = [ELFOSABI_NONE, ELFOSABI_LINUX].contains(&start[EI_OSABI]);
        if [ET_EXEC, ET_DYN].contains(&elf_type) && segments > 0 && is_for_linux {
            FileKind::Loadable(machine)
        } else {
            FileKind::Data
        }
    }
}

impl StoredFile {
    pub fn content(&self) -> Content {
        Content { size: self.size, sha256: self.sha256 }
    }
}

/// Reads many files in turn. Neighbours mostly share their contents, which stay open and buffered.
#[derive(Default)]
pub struct ContentsReader<'a>(Option<(&'a Contents, BufReader<std::fs::File>, u64)>);

impl<'a> ContentsReader<'a> {
    /// The caller must read all of it.
    pub fn open(&mut self, contents: &'a Contents, file: &StoredFile) -> Result<impl Read> {
        let (_, mut reader, position) = match self.0.take() {
            Some(open) if std::ptr::eq(open.0, contents) => open,
            _ => {
                let data = fs_err::File::open(&contents.data)?.into_file();
                (contents, BufReader::with_capacity(32 << 10, data), 0)
            }
        };
        reader.seek_relative(file.offset as i64 - position as i64)?;
        let (_, reader, _) = self.0.insert((contents, reader, file.offset + file.size));
        Ok(reader.take(file.size))
    }
}

impl Contents {
    pub fn open(&self, file: &StoredFile) -> Result<io::Take<std::fs::File>> {
        let mut data = fs_err::File::open(&self.data)?;
        data.seek(SeekFrom::Start(file.offset))?;
        Ok(data.into_file().take(file.size))
    }

    pub fn text(&self, name: &str, file: &StoredFile) -> Result<String> {
        self.text_within(MAX_TEXT, name, file)
    }

    pub fn text_within(&self, limit: u64, name: &str, file: &StoredFile) -> Result<String> {
        if file.size > limit {
            let limit = human_size(limit);
            return Err(Error::check(format!("`{}` is over the limit of {limit}", one_line(name)))
                .hint("leave the package out with `exclude`"));
        }
        let mut bytes = Vec::new();
        self.open(file)?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

pub struct ContentsWriter {
    pub index: Index,
    data: BufWriter<NamedTempFile>,
    size: u64,
    buffer: Vec<u8>,
}

impl ContentsWriter {
    pub fn new(folder: &Path) -> Result<Self> {
        let data = BufWriter::with_capacity(BUFFER_SIZE, atomic::temp_in(folder)?);
        Ok(ContentsWriter { index: Index::default(), data, size: 0, buffer: vec![0; BUFFER_SIZE] })
    }

    pub fn store(&mut self, bytes: &mut dyn Read, is_executable: bool) -> Result<StoredFile> {
        let mut start = Vec::new();
        bytes.take(ELF_HEADER_SIZE).read_to_end(&mut start)?;
        let mut whole = start.chain(bytes);
        let mut hasher = Hasher::default();
        while let length @ 1.. = whole.read(&mut self.buffer)? {
            hasher.update(&self.buffer[..length]);
            self.data.write_all(&self.buffer[..length])?;
        }
        let Content { size, sha256 } = hasher.finish();
        let offset = self.size;
        self.size += size;
        Ok(StoredFile { offset, size, sha256, kind: FileKind::of(&start), is_executable })
    }

    /// Appends `trailer` after the files' bytes, and closes the file.
    pub fn finish(mut self, trailer: &[u8]) -> Result<Contents> {
        self.data.write_all(trailer)?;
        let data = self.data.into_inner().map_err(io::Error::from)?.into_temp_path();
        Ok(Contents { index: self.index, data: data.to_path_buf(), temporary: Some(data) })
    }
}
