//! A folder that jnipack shares with the user. Files that it did not write are set aside, not lost.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use super::{
    atomic::{self, TEMP_PREFIX},
    digest::Sha256,
    error::{Error, Result},
    events::Events,
    files,
    store::{FolderLock, Store, WrittenFiles},
};

/// Where files go that were in the way and that jnipack had not written.
pub const SET_ASIDE: &str = ".jnipack-replaced";

/// A locked folder, which no other run touches until this is dropped.
pub struct SharedFolder<'a> {
    pub path: &'a Path,
    store: &'a Store,
    events: &'a dyn Events,
    written: WrittenFiles,
    lock: FolderLock,
}

/// What stands where a file is to be written or deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occupant {
    File(Sha256),
    Link,
}

impl Occupant {
    /// What is at `path`; None if nothing is. A folder, a pipe or a device is refused.
    pub fn of(path: &Path) -> Result<Option<Occupant>> {
        match fs_err::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
            Ok(found) if found.is_symlink() => Ok(Some(Occupant::Link)),
            Ok(found) if found.is_file() => {
                Ok(Some(Occupant::File(files::existing_content(path)?.sha256)))
            }
            Ok(_) => Err(Error::environment(format!("{} is not a regular file", path.display()))
                .hint("move it away")),
        }
    }
}

impl<'a> SharedFolder<'a> {
    /// Creates and locks the folder. `held` is a lock that this run has, perhaps on that folder.
    pub fn open(
        path: &'a Path,
        store: &'a Store,
        events: &'a dyn Events,
        held: Option<&FolderLock>,
    ) -> Result<Self> {
        fs_err::create_dir_all(path)?;
        let lock = store.lock_folder(path, held)?;
        let written = store.written_in(&lock.real_folder);
        let folder = SharedFolder { path, store, events, written, lock };
        folder.clear_temporaries(path)?;
        Ok(folder)
    }

    /// Deletes what killed runs left in `folder`, which is this one or one below it.
    pub fn clear_temporaries(&self, folder: &Path) -> Result<()> {
        atomic::clear_abandoned(folder);
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let random = name.to_str().and_then(|name| name.strip_prefix(TEMP_PREFIX));
            // Skip names with a further `-`: they belong to commands that do not take this lock.
            if random.is_some_and(|random| !random.contains('-')) && entry.file_type()?.is_file() {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// What jnipack is known to have written here.
    pub fn written(&self) -> &WrittenFiles {
        &self.written
    }

    pub fn wrote(&self, name: &str, occupant: Occupant) -> bool {
        matches!(occupant, Occupant::File(sha256) if self.written.contains(&(name.into(), sha256)))
    }

    pub fn set_written(&mut self, written: WrittenFiles) {
        if written != self.written {
            self.store.set_written_in(&self.lock.real_folder, written.clone());
            self.written = written;
        }
    }

    /// Moves the file or link at `path` to a free name that no build tool takes for a library.
    pub fn set_aside(&self, path: &Path, occupant: Occupant) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = match occupant {
            Occupant::File(sha256) => format!("{name}.{:.12}", sha256.to_string()),
            Occupant::Link => format!("{name}.link"),
        };
        let folder = self.path.join(SET_ASIDE);
        fs_err::create_dir_all(&folder)?;
        let mut kept: PathBuf = folder.join(&stem);
        let mut copies = 1;
        while kept.symlink_metadata().is_ok() {
            copies += 1;
            kept = folder.join(format!("{stem}-{copies}"));
        }
        fs_err::rename(path, &kept)?;
        self.events.notice(&format!(
            "{} was not written by jnipack, or has changed since; it is kept as {}",
            path.display(),
            kept.display()
        ));
        Ok(())
    }
}

/// Renames `temp` to `path`, which is free or holds jnipack's own bytes.
pub fn put(temp: TempPath, path: &Path) -> Result<()> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    atomic::rename(temp, path).map_err(|error| Error::from(error).about(path.display()))
}
