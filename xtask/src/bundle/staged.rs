//! A folder that `fetch` has staged: its record and its files.

use std::path::{Path, PathBuf};

use super::layout::Place;
use crate::{
    android::names::{Abi, LibName},
    project::record::{self, Record},
    support::{
        error::{Error, Result},
        files,
    },
};

#[derive(Debug, Clone)]
pub struct Staged {
    pub folder: PathBuf,
    pub record: Record,
}

pub fn library_path(folder: &Path, abi: Abi, name: &LibName) -> PathBuf {
    Place::Library(abi, name).in_folder(folder)
}

impl Staged {
    /// None if nothing has been staged there.
    pub fn read(folder: &Path) -> Result<Option<Staged>> {
        let path = Place::RECORD.in_folder(folder);
        let Some(text) = files::read_text(&path)? else { return Ok(None) };
        let record = Record::parse(&path.display().to_string(), &text)?;
        Ok(Some(Staged { folder: folder.to_owned(), record }))
    }

    pub fn open(folder: &Path) -> Result<Staged> {
        Staged::read(folder)?.ok_or_else(|| {
            let folder = folder.display();
            Error::check(format!("nothing is staged in {folder}: it has no {}", record::FILE_NAME))
                .hint("run `jnipack fetch` first")
        })
    }

    pub fn path(&self, abi: Abi, name: &LibName) -> PathBuf {
        library_path(&self.folder, abi, name)
    }
}
