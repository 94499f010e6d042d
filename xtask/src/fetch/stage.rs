//! Puts files into the staging folder so that, whenever it is stopped, each is old or new, and whole.

use std::{
    collections::{HashMap, HashSet},
    io::Write,
    path::{Path, PathBuf},
};

use super::planner::{Planner, Step};
use crate::{
    bundle::{
        inputs::Inputs,
        layout::Place,
        resolve::{Ready, ReadyRoot},
        staged::{Staged, StagedFile},
    },
    checks::role::Role,
    project::{
        Project,
        record::{self, Record},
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
        text::{MAX_GENERATED_TEXT, require_readable},
    },
    tree::FileBytes,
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

/// The changes to make, all planned in advance so that a refusal changes nothing.
pub struct StagingPlan {
    steps: Vec<Step>,
    /// The new record's text, if it differs, and the user's file that is in its way.
    record: Option<(String, Option<Occupant>)>,
    /// What jnipack owns afterwards.
    written: WrittenFiles,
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

    pub fn previous(&self) -> Option<&Record> {
        self.previous.as_ref()
    }

    /// Plans the changes. `project` must still have the lock that the folder was staged from.
    pub fn plan(
        &self,
        project: &Project,
        ready: Vec<Ready>,
        roots: Vec<ReadyRoot>,
        record: &Record,
    ) -> Result<StagingPlan> {
        let mut planner = Planner::new(&self.folder, self.store, project, self.previous.as_ref());
        let listed: HashMap<_, _> = StagedFile::all(record).map(|it| (it.place, it)).collect();
        for Ready { spec, bytes, .. } in ready {
            planner.add(listed[&Place::from(&spec)], bytes, spec.source.local_path().is_some())?;
        }
        for ReadyRoot { root, mut bytes, .. } in roots {
            let libraries = root.files.iter().map(|file| (file.name.as_str(), file.into()));
            let archives =
                root.recorded.archives().map(|it| (&it.asset[..], Place::Archive(&it.asset)));
            for (name, place) in libraries.chain(archives) {
                planner.add(listed[&place], bytes.remove(name).expect("it was built"), false)?;
            }
        }
        for file in record.files.iter().filter(|file| file.role == Role::Starter) {
            let path = Place::from(file).in_folder(self.folder.path);
            let bytes = if self.store.content_of(&path)? == Some(file.content()) {
                FileBytes::Staged(path)
            } else {
                let mut temp = atomic::temp_beside(&Place::RECORD.in_folder(self.folder.path))?;
                temp.write_all(starter::bytes(file.abi))?;
                FileBytes::Temporary(temp.into_temp_path())
            };
            planner.add(listed[&file.into()], bytes, false)?;
        }
        let mut seen: HashSet<_> = listed.keys().copied().collect();
        for old in self.previous.iter().flat_map(StagedFile::all) {
            if seen.insert(old.place) {
                planner.remove(old)?;
            }
        }
        let Planner { steps, mut written, .. } = planner;
        let record = self.plan_record(&Inputs::of(project), record, &mut written)?;
        Ok(StagingPlan { steps, record, written })
    }

    fn plan_record(
        &self,
        inputs: &Inputs,
        record: &Record,
        written: &mut WrittenFiles,
    ) -> Result<Option<(String, Option<Occupant>)>> {
        let text = record.to_json();
        require_readable(record::FILE_NAME, text.len(), MAX_GENERATED_TEXT)?;
        written.insert((record::FILE_NAME.to_owned(), Sha256::of(&text)));
        let path = Place::RECORD.in_folder(self.folder.path);
        let content = files::content(&path)?.map(|content| Occupant::File(content.sha256));
        if content == Some(Occupant::File(Sha256::of(&text))) {
            return Ok(None);
        }
        inputs.require_distinct(&path)?;
        // If the store has no note of this folder, an unedited record counts as jnipack's.
        let is_ours = if self.previous.is_some() && self.folder.written().is_empty() {
            Record::is_unedited(&fs_err::read(&path)?)
        } else {
            content.is_some_and(|found| self.folder.wrote(record::FILE_NAME, found))
        };
        Ok(Some((text, Occupant::of(&path)?.filter(|_| !is_ours))))
    }

    /// Applies the plan. A file is noted and recorded before it appears and until it is gone, so
    /// after an interruption the next run still owns every file.
    pub fn commit(&mut self, plan: StagingPlan) -> Result<Changes> {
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
