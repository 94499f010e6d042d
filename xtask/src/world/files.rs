//! Reading files: as text within a limit, mapped, or hashed.

use std::{io::Read, path::Path};

use memmap2::Mmap;

use crate::{
    error::{Error, Result},
    formats::{
        digest::Content,
        text::{MAX_TEXT, decode},
        units::human_size,
    },
};

/// None if the file does not exist.
pub fn open(path: &Path) -> Result<Option<fs_err::File>> {
    match fs_err::File::open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

/// A manifest, lock or record; None if it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(file) = open(path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    if file.take(MAX_TEXT + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT {
        let message = format!("{} is over the limit of {}", path.display(), human_size(MAX_TEXT));
        return Err(Error::usage(message).hint("check that this is the right file"));
    }
    decode(&bytes).map(Some).map_err(|error| error.about(path.display()))
}

/// Maps a file, so that only the pages in use are read and none of them is heap.
pub fn map(path: &Path) -> Result<Mmap> {
    let file = fs_err::File::open(path)?;
    // SAFETY: jnipack replaces files by rename and never writes into one that may be mapped.
    unsafe { Mmap::map(file.file()) }.map_err(|error| Error::from(error).about(path.display()))
}

/// None if the file does not exist.
pub fn content(path: &Path) -> Result<Option<Content>> {
    open(path)?.map(|file| Ok(Content::of_reader(file)?)).transpose()
}

pub fn existing_content(path: &Path) -> Result<Content> {
    Ok(Content::of_reader(fs_err::File::open(path)?)?)
}

/// Deletes a file that may already be gone.
pub fn remove(path: &Path) -> Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
