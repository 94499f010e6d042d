//! A manifest that is being changed in memory, with the files that it names.

use std::{collections::BTreeSet, path::Path};

use super::{discover::Contents, libraries::PORTABLE};
use crate::{
    android::names::{Abi, RuntimeName},
    bundle::{
        check::{Checked, check},
        resolve::{Ready, ReadyRoot, Resolver, Surveys, new_lock},
        staged::Staged,
    },
    context::Context,
    fetch::choose::RuntimeSelector,
    project::{
        Project,
        embedded::WITH_PORTABLE_RUNTIME,
        manifest::{Editor, FileSpec},
    },
    sources::{
        Sources, alpine::Repositories, project::ProjectFolder, requirement::Requirement,
        source::Source,
    },
    support::{error::Result, events::Events, store::Store},
};

pub struct Draft<'a> {
    pub project: Project,
    /// The runtime that the bundle is completed and checked with.
    pub runtime: Option<RuntimeName>,
    pub ready: Vec<Ready>,
    /// The roots at the last check; None before the first.
    pub roots: Option<Vec<ReadyRoot>>,
    /// The downloads whose contents have been read so far.
    pub packages: Vec<Contents>,
    pub sources: &'a Sources<'a>,
    pub scratch: &'a Path,
    /// The staging folder, whose files are used in place.
    staged: &'a Path,
    pub repositories: &'a Repositories<'a>,
    /// A built-in manifest whose `portable` runtime stands in for Alpine.
    pub portable: &'a Project,
    pub events: &'a dyn Events,
}

/// What the sources must know of an entry that the manifest does not have yet.
#[derive(Default)]
pub struct Upcoming<'a> {
    /// Where Alpine's packages are looked up, if not on the manifest's branch.
    pub branch: Option<&'a str>,
    pub project: Option<ProjectFolder>,
    pub asked: Option<&'a Source>,
}

pub fn with_draft<T>(
    context: &Context,
    project: &Project,
    store: &Store,
    upcoming: Upcoming,
    work: impl FnOnce(Draft) -> Result<T>,
) -> Result<T> {
    let sources = &context.sources(project, store).with_project(upcoming.project);
    let scratch = store.scratch()?;
    let manifest = &project.manifest;
    let whole = manifest.packages.iter().filter_map(|spec| match &spec.request.package {
        Requirement::Alpine(package) => Some(Source::Alpine(package.clone())),
        _ => None,
    });
    let whole: Vec<_> = whole.collect();
    let files = manifest.files.iter().map(|file| &file.source);
    let used = upcoming.asked.into_iter().chain(&whole).chain(files);
    let repositories = &Repositories::new(sources, upcoming.branch, used);

    let (staged, events) = (&project.libs(None), &*context.events);
    let resolver =
        Resolver { staged: Some(staged), ..Resolver::new(sources, project, scratch.path()) };
    let previous = Staged::read(staged).ok().flatten().map(|staged| staged.record);
    let selector = RuntimeSelector { resolver, previous: previous.as_ref(), events };
    let first = manifest.runtime(context.runtime.as_ref())?;
    let (runtime, ready) = selector.choose(first, context.runtime.is_none())?;
    work(Draft {
        project: project.clone(),
        runtime: runtime.or(context.runtime.as_ref()).cloned(),
        ready,
        roots: None,
        packages: Vec::new(),
        sources,
        scratch: scratch.path(),
        staged,
        repositories,
        portable: &Project::built_in(WITH_PORTABLE_RUNTIME)?,
        events,
    })
}

impl Draft<'_> {
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver {
            staged: Some(self.staged),
            ..Resolver::new(self.sources, &self.project, self.scratch)
        }
    }

    pub fn root(&self, abi: Abi) -> Option<&ReadyRoot> {
        self.roots.iter().flatten().find(|ready| ready.root.abi == abi)
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Result<()> {
        let mut editor = Editor::new(&self.project.text);
        change(&mut editor);
        self.project = self.project.with_text(editor.text())?;
        Ok(())
    }

    pub fn add(&mut self, file: &FileSpec) -> Result<()> {
        let names_abi = self.project.manifest.abis.len() > 1;
        self.edit(|editor| editor.add_file(file, names_abi))
    }

    /// The `abi` value of a table for `abis`: empty if they include all the manifest's ABIs.
    pub fn abi_key(&self, abis: &[Abi]) -> Vec<Abi> {
        let is_all = self.project.manifest.abis.iter().all(|abi| abis.contains(abi));
        if is_all { Vec::new() } else { abis.to_vec() }
    }

    /// Brings in the bundle's files that are not on disk yet.
    fn gather(&mut self) -> Result<()> {
        // The portable runtime's files come with their pins, where the project has none of its own.
        let lock = std::mem::take(&mut self.project.lock);
        let mut pins = self.portable.lock.pins().to_vec();
        pins.retain(|pin| {
            pin.runtime.as_ref().is_some_and(|it| it.as_str() == PORTABLE)
                && lock.get(&pin.key()).is_none()
        });
        self.project.lock = lock.with(pins);
        let mut absent = self.project.manifest.bundle(self.runtime.as_ref());
        absent.retain(|file| !self.ready.iter().any(|ready| ready.spec.key() == file.key()));
        let mut new = Vec::new();
        for Contents { wanted, package, .. } in &self.packages {
            let is_inside =
                |file: &mut &FileSpec| file.abi == wanted.abi && file.source == package.source;
            let inside: Vec<_> = absent.extract_if(.., is_inside).collect();
            new.extend(self.resolver().take(package, &inside)?);
        }
        new.extend(self.resolver().gather(absent)?);
        self.ready.extend(new);
        Ok(())
    }

    /// What `[trim]` could take. `opened` are the paths that a probe tried to open.
    pub fn survey(&self, opened: &BTreeSet<String>) -> Result<Surveys> {
        let programs = Vec::from_iter(self.ready.iter().map(|it| (it.spec.abi, it.bytes.path())));
        self.resolver().survey(&programs, opened)
    }

    /// Checks the bundle as it now stands, and brings the draft's lock up to date.
    pub fn check(&mut self) -> Result<Checked> {
        self.gather()?;
        let roots = self.resolver().roots()?;
        let checked = check(&self.project, self.runtime.as_ref(), &self.ready, &roots)?;
        self.project.lock = new_lock(&self.project, &self.ready, &roots);
        self.roots = Some(roots);
        Ok(checked)
    }
}
