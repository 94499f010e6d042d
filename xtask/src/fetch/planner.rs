//! Decides, file by file, what staging writes, removes or sets aside.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{
    bundle::{
        inputs::Inputs,
        layout::{Layout, Place},
        staged::StagedFile,
    },
    checks::role::Role,
    project::{Project, lock::Lock, record::Record, starter},
    sources::pin::Placement,
    support::{
        atomic,
        digest::Content,
        error::Result,
        shared_folder::{Occupant, SharedFolder},
        store::{Store, WrittenFiles},
    },
    tree::{FileBytes, is_name_for},
};

pub struct Step {
    pub path: PathBuf,
    /// The file now at `path`, if jnipack did not write it.
    pub foreign: Option<Occupant>,
    /// The new file; None removes the old one.
    pub new: Option<(TempPath, Content)>,
}

pub struct Planner<'a> {
    folder: &'a SharedFolder<'a>,
    store: &'a Store,
    project: &'a Project,
    inputs: InputGuard,
    /// What the old record lists.
    old: HashMap<Place<'a>, StagedFile<'a>>,
    recognised: WrittenFiles,
    pub steps: Vec<Step>,
    /// What jnipack owns afterwards.
    pub written: WrittenFiles,
}

impl<'a> Planner<'a> {
    pub fn new(
        folder: &'a SharedFolder<'a>,
        store: &'a Store,
        project: &'a Project,
        previous: Option<&'a Record>,
    ) -> Self {
        Planner {
            folder,
            store,
            project,
            inputs: InputGuard { inputs: Inputs::of(project), clear: BTreeSet::new() },
            old: previous.into_iter().flat_map(StagedFile::all).map(|it| (it.place, it)).collect(),
            recognised: recognised_files(&project.lock, previous),
            steps: Vec::new(),
            written: WrittenFiles::new(),
        }
    }

    /// Whether jnipack wrote the file. If the store has no note of that, as after it was emptied,
    /// the file must be the built-in starter or one of the `recognised_files`.
    fn is_ours(&self, old: &StagedFile, found: Occupant) -> bool {
        let name = Layout::Folder.path(old.place);
        let is_starter = matches!(old.place, Place::Library(abi, _)
            if old.role == Role::Starter && found == Occupant::File(starter::content(abi).sha256));
        self.folder.wrote(&name, found)
            || is_starter
            || found == Occupant::File(old.content.sha256)
                && self.recognised.contains(&(name, old.content.sha256))
    }

    /// Plans to stage one file. `is_local` says that it comes from a `path` source.
    pub fn add(&mut self, new: StagedFile, bytes: FileBytes, is_local: bool) -> Result<()> {
        let step = match bytes {
            FileBytes::Temporary(temp) => self.replace(new, temp)?,
            FileBytes::Staged(_) => None,
        };
        let name = Layout::Folder.path(new.place);
        // Don't claim a file that merely equals its `path` source: it may be the user's own copy.
        if step.is_some()
            || !is_local
            || self.folder.wrote(&name, Occupant::File(new.content.sha256))
        {
            self.written.insert((name, new.content.sha256));
        }
        self.steps.extend(step);
        Ok(())
    }

    pub fn remove(&mut self, old: StagedFile) -> Result<()> {
        let path = old.place.in_folder(self.folder.path);
        if !is_its_own_source(self.project, old.place, &path)
            && self.inputs.require_distinct(&path).is_ok()
            && let Some(found) = Occupant::of(&path)?
        {
            let foreign = Some(found).filter(|_| !self.is_ours(&old, found));
            self.steps.push(Step { path, foreign, new: None });
        }
        Ok(())
    }

    /// The step that writes `new`; None if the folder has these bytes already.
    fn replace(&mut self, new: StagedFile, temp: TempPath) -> Result<Option<Step>> {
        let content = new.content;
        let path = new.place.in_folder(self.folder.path);
        let found = Occupant::of(&path)?;
        if found == Some(Occupant::File(content.sha256))
            || found == Some(Occupant::Link) && self.store.content_of(&path)? == Some(content)
        {
            return Ok(None);
        }
        self.inputs.require_distinct(&path).map_err(|error| {
            error.hint("move the source out of the staging folder, and change its `path`")
        })?;
        let own = self.old.get(&new.place).filter(|old| {
            found.is_some_and(|found| self.is_ours(old, found))
                && !is_its_own_source(self.project, old.place, &path)
        });
        if own.is_some() {
            atomic::copy_owner_and_mode(&fs_err::metadata(&path)?, &temp, &path)?;
        }
        if new.role != Role::Data && own.is_none_or(|old| old.role == Role::Data) {
            atomic::make_executable(&temp)?;
        }
        let foreign = found.filter(|_| own.is_none());
        Ok(Some(Step { path, foreign, new: Some((temp, content)) }))
    }
}

/// The staged files that can only be jnipack's: the downloads that the lock pins, and a root's
/// files, whose names no one else would give.
fn recognised_files(lock: &Lock, record: Option<&Record>) -> WrittenFiles {
    let mut files = WrittenFiles::new();
    for pin in lock.pins() {
        if let Placement::File(name) = &pin.placement {
            files.extend(
                pin.sha256.map(|it| (Layout::Folder.path(Place::Library(pin.abi, name)), it)),
            );
        }
    }
    let Some(record) = record else { return files };
    for file in &record.files {
        if file.path.as_ref().is_some_and(|path| is_name_for(&file.name, path)) {
            files.insert((Layout::Folder.path(file), file.sha256));
        }
    }
    let archives = record.roots.values().flat_map(|root| root.archives());
    files.extend(archives.map(|it| (Layout::Folder.path(Place::Archive(&it.asset)), it.sha256)));
    files
}

/// Refuses to overwrite an input. For speed, it compares files only in folders that hold one.
struct InputGuard {
    inputs: Inputs,
    /// Folders known to hold no input.
    clear: BTreeSet<PathBuf>,
}

impl InputGuard {
    fn require_distinct(&mut self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        if path.is_symlink()
            || !self.clear.contains(folder) && self.inputs.require_outside(folder).is_err()
        {
            return self.inputs.require_distinct(path);
        }
        self.clear.insert(folder.to_owned());
        Ok(())
    }
}

/// Whether the manifest took the user's file from the very place where it is staged.
fn is_its_own_source(project: &Project, place: Place, staged: &Path) -> bool {
    project.lock.pins().iter().any(|pin| {
        matches!(&pin.placement, Placement::File(name) if Place::Library(pin.abi, name) == place)
            && pin.source.local_path().is_some_and(|source| project.leads_to(source, staged))
    })
}
