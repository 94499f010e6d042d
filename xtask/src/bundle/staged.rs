//! A folder that `fetch` has staged: its record and its files.

use std::path::{Path, PathBuf};

use super::layout::Place;
use crate::{
    android::names::{Abi, LibName},
    checks::role::Role,
    project::record::{self, Record},
    support::{
        digest::Content,
        error::{Error, Result},
        files,
    },
};

#[derive(Debug, Clone)]
pub struct Staged {
    pub folder: PathBuf,
    pub record: Record,
}

/// A file that a record lists: a library, or a root's archive.
#[derive(Clone, Copy)]
pub struct StagedFile<'a> {
    pub place: Place<'a>,
    pub content: Content,
    pub role: Role,
}

impl<'a> StagedFile<'a> {
    pub fn all(record: &'a Record) -> impl Iterator<Item = StagedFile<'a>> {
        let libraries = (record.files.iter()).map(|file| StagedFile {
            place: file.into(),
            content: file.content(),
            role: file.role,
        });
        let archives = (record.roots.iter())
            .flat_map(|(abi, root)| root.archives().zip([(*abi, false), (*abi, true)]))
            .filter(|(archive, (abi, is_own))| archive.has_usual_name(*abi, *is_own))
            .map(|(archive, _)| StagedFile {
                place: Place::Archive(&archive.asset),
                content: archive.content(),
                role: Role::Data,
            });
        libraries.chain(archives)
    }
}

pub fn library_path(folder: &Path, abi: Abi, name: &LibName) -> PathBuf {
    Place::Library(abi, name).in_folder(folder)
}

impl Staged {
    /// Reads the folder's record; None if nothing has been staged there.
    pub fn read(folder: &Path) -> Result<Option<Staged>> {
        let path = Place::RECORD.in_folder(folder);
        let Some(text) = files::read_generated_text(&path)? else { return Ok(None) };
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
