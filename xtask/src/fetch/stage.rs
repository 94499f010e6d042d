//! Puts files into the staging folder so that, whenever it is stopped, each is old or new, and whole.

use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{
    android::names::{Abi, LibName},
    bundle::{
        inputs::Inputs,
        layout::{Layout, Place},
        resolve::{self, Ready},
        staged::Staged,
    },
    checks::role::Role,
    project::{
        Project,
        lock::Lock,
        record::{self, Record, Recorded},
        starter,
    },
    support::{
        atomic,
        digest::{Content, Sha256},
        error::{ErrorClass, Result},
        events::Events,
        files,
        shared_folder::{Occupant, SharedFolder, put},
        store::{FolderLock, Store, WrittenFiles},
    },
};

/// The staging folder, which no other run touches until this is dropped.
pub struct Stage<'a> {
    folder: SharedFolder<'a>,
    store: &'a Store,
    previous: Option<Record>,
}

#[derive(Default)]
pub struct Changes {
    pub written: Vec<(PathBuf, Content)>,
    pub removed: Vec<PathBuf>,
}

/// What is to be done, worked out first so that a refusal changes nothing.
pub struct StagingPlan {
    steps: Vec<Step>,
    /// The new record's text, if it differs, and the user's file that is in its way.
    record: Option<(String, Option<Occupant>)>,
    /// What jnipack owns afterwards.
    written: WrittenFiles,
}

struct Step {
    path: PathBuf,
    /// What is there now, if it is not jnipack's.
    foreign: Option<Occupant>,
    /// None removes the file.
    new: Option<(TempPath, Content)>,
}

impl<'a> Stage<'a> {
    pub fn open(
        folder: &'a Path,
        store: &'a Store,
        events: &'a dyn Events,
        held: Option<&FolderLock>,
    ) -> Result<Self> {
        let folder = SharedFolder::open(folder, store, events, held)?;
        let previous = match Staged::read(folder.path) {
            Err(error) if error.kind == ErrorClass::Check => {
                events.notice(&format!("{error}; it is written again"));
                None
            }
            read => read?.map(|staged| staged.record),
        };
        Ok(Stage { folder, store, previous })
    }

    /// The old record with only the files that jnipack is known to have written, so that an edit
    /// of it cannot stand in for a pin.
    pub fn confirmed_record(&self) -> Option<Record> {
        let mut record = self.previous.clone()?;
        record.files.retain(|file| {
            self.folder.wrote(&Layout::Folder.path(file), Occupant::File(file.sha256))
        });
        Some(record)
    }

    fn listed(&self, abi: Abi, name: &LibName) -> Option<&Recorded> {
        self.previous.as_ref()?.file(abi, name)
    }

    /// Where the store has no note, as after it was emptied, the lock can confirm a download's bytes,
    /// and jnipack's own copy the starter's.
    fn is_ours(&self, old: &Recorded, found: Occupant, lock: &Lock) -> bool {
        self.folder.wrote(&Layout::Folder.path(old), found)
            || old.role == Role::Starter
                && found == Occupant::File(starter::content(old.abi).sha256)
            || found == Occupant::File(old.sha256)
                && lock.files.iter().any(|locked| {
                    (locked.abi, &locked.name) == (old.abi, &old.name)
                        && locked.staged_sha256() == Some(old.sha256)
                        && locked.package.local_path().is_none()
                })
    }

    /// `project` still has the lock that the folder was staged from.
    pub fn plan(
        &self,
        project: &Project,
        ready: Vec<Ready>,
        record: &Record,
    ) -> Result<StagingPlan> {
        let mut inputs = InputGuard { inputs: Inputs::of(project), clear: BTreeSet::new() };
        let mut steps = Vec::new();
        let mut written = WrittenFiles::new();
        for Ready { spec, content, place, .. } in ready {
            let name = Layout::Folder.path(&spec);
            let step = match place {
                resolve::Place::Temporary(temp) => {
                    let new =
                        record.file(spec.abi, &spec.name).expect("the record lists every file");
                    self.replace(project, &mut inputs, new, temp)?
                }
                resolve::Place::Staged(_) => None,
            };
            // A file that was found equal to its `path` may be the user's other copy.
            if step.is_some()
                || spec.source.local_path().is_none()
                || self.folder.wrote(&name, Occupant::File(content.sha256))
            {
                written.insert((name, content.sha256));
            }
            steps.extend(step);
        }
        for new in record.files.iter().filter(|file| file.role == Role::Starter) {
            written.insert((Layout::Folder.path(new), new.sha256));
            let path = Place::from(new).in_folder(self.folder.path);
            if self.store.content_of(&path)? != Some(new.content()) {
                let mut temp = atomic::temp_beside(&Place::RECORD.in_folder(self.folder.path))?;
                temp.write_all(starter::bytes(new.abi))?;
                steps.extend(self.replace(project, &mut inputs, new, temp.into_temp_path())?);
            }
        }
        for old in self.previous.iter().flat_map(|previous| &previous.files) {
            let path = Place::from(old).in_folder(self.folder.path);
            if record.file(old.abi, &old.name).is_some()
                || steps.iter().any(|step| step.path == path)
                || is_its_own_source(project, old, &path)
                || inputs.require_distinct(&path).is_err()
            {
                continue;
            }
            if let Some(found) = Occupant::of(&path)? {
                let foreign = Some(found).filter(|_| !self.is_ours(old, found, &project.lock));
                steps.push(Step { path, foreign, new: None });
            }
        }
        let record = self.plan_record(&inputs.inputs, record, &mut written)?;
        Ok(StagingPlan { steps, record, written })
    }

    /// None if the folder has these bytes already.
    fn replace(
        &self,
        project: &Project,
        inputs: &mut InputGuard,
        new: &Recorded,
        temp: TempPath,
    ) -> Result<Option<Step>> {
        let content = new.content();
        let path = Place::from(new).in_folder(self.folder.path);
        let found = Occupant::of(&path)?;
        if found == Some(Occupant::File(content.sha256))
            || found == Some(Occupant::Link) && self.store.content_of(&path)? == Some(content)
        {
            return Ok(None);
        }
        inputs.require_distinct(&path).map_err(|error| {
            error.hint("move the source out of the staging folder, and change its `path`")
        })?;
        let own = self.listed(new.abi, &new.name).filter(|old| {
            found.is_some_and(|found| self.is_ours(old, found, &project.lock))
                && !is_its_own_source(project, old, &path)
        });
        if own.is_some() {
            atomic::copy_owner_and_mode(&fs_err::metadata(&path)?, &temp, &path)?;
        }
        if new.role != Role::Data && own.is_none_or(|old| old.role == Role::Data) {
            make_executable(&temp)?;
        }
        let foreign = found.filter(|_| own.is_none());
        Ok(Some(Step { path, foreign, new: Some((temp, content)) }))
    }

    fn plan_record(
        &self,
        inputs: &Inputs,
        record: &Record,
        written: &mut WrittenFiles,
    ) -> Result<Option<(String, Option<Occupant>)>> {
        let text = record.to_json();
        written.insert((record::FILE_NAME.to_owned(), Sha256::of(&text)));
        let path = Place::RECORD.in_folder(self.folder.path);
        let content = files::content(&path)?.map(|content| Occupant::File(content.sha256));
        if content == Some(Occupant::File(Sha256::of(&text))) {
            return Ok(None);
        }
        inputs.require_distinct(&path)?;
        // With no note of the folder, a record counts as jnipack's if it would write those very bytes.
        let is_ours = if self.previous.is_some() && self.folder.written().is_empty() {
            Record::is_unedited(&fs_err::read(&path)?)
        } else {
            content.is_some_and(|found| self.folder.wrote(record::FILE_NAME, found))
        };
        Ok(Some((text, Occupant::of(&path)?.filter(|_| !is_ours))))
    }

    /// A file is noted and recorded before it appears and until it is gone, so an interrupted run
    /// leaves nothing that the next does not own.
    pub fn commit(mut self, plan: StagingPlan) -> Result<Changes> {
        let mut changes = Changes::default();
        self.folder.set_written(self.folder.written() | &plan.written);
        for Step { path, foreign, .. } in plan.steps.iter().filter(|step| step.new.is_none()) {
            match foreign {
                Some(found) => self.folder.set_aside(path, *found)?,
                None => files::remove(path)?,
            }
            // An empty folder would tell Gradle of an ABI that is no longer served.
            path.parent().map(std::fs::remove_dir);
            changes.removed.push(path.clone());
        }
        if let Some((text, foreign)) = plan.record {
            let path = Place::RECORD.in_folder(self.folder.path);
            foreign.map(|found| self.folder.set_aside(&path, found)).transpose()?;
            atomic::write(&path, text)?;
        }
        for Step { path, foreign, new } in plan.steps {
            let Some((temp, content)) = new else { continue };
            foreign.map(|found| self.folder.set_aside(&path, found)).transpose()?;
            put(temp, &path)?;
            changes.written.push((path, content));
        }
        self.folder.set_written(plan.written);
        self.store.remember(&changes.written)?;
        Ok(changes)
    }
}

/// Compares each file with each input only in a folder that holds an input.
struct InputGuard {
    inputs: Inputs,
    /// Folders that hold none.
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
fn is_its_own_source(project: &Project, old: &Recorded, staged: &Path) -> bool {
    project.lock.files.iter().any(|locked| {
        (locked.abi, &locked.name) == (old.abi, &old.name)
            && locked.package.local_path().is_some_and(|source| project.leads_to(source, staged))
    })
}

#[cfg(unix)]
fn make_executable(path: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = fs_err::metadata(path)?.permissions().mode();
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?)
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> Result<()> {
    Ok(())
}
