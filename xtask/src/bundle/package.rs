//! Takes native libraries out of an APK or AAB, within the limits.

use std::io::Write;

use memmap2::Mmap;

use super::layout::require_library_limits;
use crate::android::container::Container;
use crate::{
    android::{
        names::Abi,
        zip::{ZipArchive, ZipEntry},
    },
    support::{
        digest::{Content, Hasher},
        error::Result,
        files,
    },
};

/// In a temporary file with no name, so that it takes no heap and leaves nothing behind.
pub struct Extracted<'a> {
    pub abi: Abi,
    pub name: &'a str,
    pub content: Content,
    pub bytes: Mmap,
}

/// Parses an archive whose libraries are to be extracted.
pub fn parse_within_limits(bytes: &[u8]) -> Result<ZipArchive<'_>> {
    let archive = ZipArchive::parse(bytes)?;
    let container = Container::of(&archive);
    let libraries = archive.entries.iter().filter(|entry| container.library(&entry.name).is_some());
    require_library_limits(libraries.map(|entry| entry.size))?;
    Ok(archive)
}

impl<'a> Extracted<'a> {
    pub fn new(entry: &ZipEntry, abi: Abi, name: &'a str) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        let mut hasher = Hasher::default();
        entry.extract(|bytes| {
            hasher.update(bytes);
            file.write_all(bytes)
        })?;
        let bytes = files::map_file(&file)?;
        Ok(Extracted { abi, name, content: hasher.finish(), bytes })
    }

    /// An APK's libraries for `abi` whose names are wanted.
    pub fn from_apk(
        archive: &'a ZipArchive,
        abi: Abi,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>> {
        let wanted = archive.entries.iter().filter_map(|entry| {
            let (folder, name) = Container::Apk.library(&entry.name)?;
            (folder == abi.as_str() && is_wanted(name)).then_some((entry, name))
        });
        wanted.map(|(entry, name)| Extracted::new(entry, abi, name)).collect()
    }

    pub fn named_bytes(&self) -> (&str, &[u8]) {
        (self.name, &self.bytes)
    }
}
