//! Puts files into the staging folder so that, whenever it is stopped, each is old or new, and whole.

use std::path::{Path, PathBuf};

use crate::{
    error::{Error, Kind, Result},
    formats::{
        digest::Content,
        record::{self, Record},
    },
    workflows::resolve::{Place, Ready},
    world::{
        atomic::{self, TEMP_PREFIX},
        events::Events,
        files,
        staged::{Staged, library_path},
        store::{Store, lock_alone},
    },
};

/// Where files go that were in the way and that `fetch` had not written.
const SET_ASIDE: &str = ".jnipack-replaced";

/// The staging folder, which no other run touches until this is dropped.
pub struct Stage<'a> {
    pub folder: &'a Path,
    pub previous: Option<Record>,
    events: &'a dyn Events,
    _lock: std::fs::File,
}

#[derive(Default)]
pub struct Changes {
    pub written: Vec<(PathBuf, Content)>,
    pub removed: Vec<PathBuf>,
}

impl<'a> Stage<'a> {
    pub fn open(folder: &'a Path, events: &'a dyn Events) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        #[cfg(unix)]
        let lock = fs_err::File::open(folder)?.into_file();
        #[cfg(not(unix))]
        let lock = crate::world::store::lock_file(&folder.join(".jnipack-lock"))?;
        lock_alone(&lock, events, &folder.display().to_string())?;
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(TEMP_PREFIX) {
                files::remove(&entry.path())?;
            }
        }
        let previous = match Staged::read(folder) {
            Err(error) if error.kind == Kind::Check => {
                events.notice(&format!("{error}; it is written again"));
                None
            }
            read => read?.map(|staged| staged.record),
        };
        Ok(Stage { folder, previous, events, _lock: lock })
    }

    /// The record lists a file before the file appears and until it is gone, so an interrupted run
    /// leaves nothing that the next does not own.
    pub fn commit(&self, store: &Store, ready: Vec<Ready>, record: &Record) -> Result<Changes> {
        let mut changes = Changes::default();
        let mut moves = Vec::new();
        for Ready { spec, content, place, .. } in ready {
            let Place::Temporary(temp) = place else { continue };
            let path = library_path(self.folder, spec.abi, &spec.name);
            let is_ours =
                self.previous.as_ref().is_some_and(|it| it.file(spec.abi, &spec.name).is_some());
            match store.content_of(&path)? {
                Some(found) if found == content => continue,
                Some(found) if !is_ours => self.set_aside(&path, found)?,
                _ => {}
            }
            #[cfg(unix)]
            if !spec.data {
                use std::os::unix::fs::PermissionsExt;
                let mode = fs_err::metadata(&temp)?.permissions().mode();
                fs_err::set_permissions(
                    &temp,
                    PermissionsExt::from_mode(mode | (mode & 0o444) >> 2),
                )?;
            }
            moves.push((temp, path, content));
        }
        for old in self.previous.iter().flat_map(|previous| &previous.files) {
            if record.file(old.abi, &old.name).is_none() {
                let path = library_path(self.folder, old.abi, &old.name);
                files::remove(&path)?;
                changes.removed.push(path);
                // An empty folder would tell Gradle of an ABI that is no longer served.
                std::fs::remove_dir(self.folder.join(old.abi.as_str())).ok();
            }
        }
        if self.previous.as_ref() != Some(record) {
            atomic::write(&self.folder.join(record::FILE_NAME), record.to_json())?;
        }
        for (temp, path, content) in moves {
            path.parent().map(fs_err::create_dir_all).transpose()?;
            temp.persist(&path)
                .map_err(|failure| Error::from(failure.error).about(path.display()))?;
            changes.written.push((path, content));
        }
        store.remember(&changes.written)?;
        Ok(changes)
    }

    fn set_aside(&self, path: &Path, content: Content) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let folder = self.folder.join(SET_ASIDE);
        let kept = folder.join(format!("{name}.{:.12}", content.sha256.to_string()));
        fs_err::create_dir_all(folder)?;
        fs_err::copy(path, &kept)?;
        let (path, kept) = (path.display(), kept.display());
        self.events.notice(&format!(
            "{path} was not written by jnipack; it is replaced, and kept as {kept}"
        ));
        Ok(())
    }
}
