//! From a manifest's requests to their pins and their bytes. The project's lock decides which
//! versions are kept.

mod files;
mod folders;
mod image;
mod packages;
mod python;
mod root;
mod survey;

use std::path::Path;

use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    files::{MadeFile, Ready},
    root::ReadyRoot,
    survey::Surveys,
};
use crate::{
    context::Context,
    project::{Project, lock::Lock, manifest::Request},
    sources::{Package, Sources, pin::Pin},
    support::{digest::Sha256, error::Result, store::Snapshot},
};

/// What may stand in for the downloads themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// What the store has noted of earlier work.
    Store,
    /// Nothing: each download is hashed and unpacked again.
    PinsOnly,
}

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub sources: &'a Sources<'a>,
    pub project: &'a Project,
    /// Where temporary files go.
    pub scratch: &'a Path,
    /// A staging folder, whose files are used in place where they are the right ones.
    pub staged: Option<&'a Path>,
    pub trust: Trust,
}

impl<'a> Resolver<'a> {
    pub fn new(sources: &'a Sources, project: &'a Project, scratch: &'a Path) -> Self {
        Resolver { sources, project, scratch, staged: None, trust: Trust::Store }
    }

    /// Opens the store for the time of `work`.
    pub fn open<T>(
        context: &Context,
        project: &Project,
        work: impl FnOnce(Resolver) -> Result<T>,
    ) -> Result<T> {
        let store = context.store()?;
        let scratch = store.scratch()?;
        work(Resolver::new(&context.sources(project, &store), project, scratch.path()))
    }

    /// The pin of `request` for a package that was just obtained.
    fn new_pin(&self, request: &Request, package: &Package) -> Pin {
        let earlier = self.project.lock.earlier(request).filter(|it| it.source == package.source);
        Pin {
            // The registry, which may know the licence, is not asked about a locked package.
            license: package.license.clone().or_else(|| earlier?.license),
            archive_sha256: Some(package.sha256),
            listed: package.listed,
            ..request.pin(package.source.clone())
        }
    }

    fn note_key(&self, subject: &str) -> String {
        let folder = std::path::absolute(self.project.resolve(".")).unwrap_or_default();
        format!("made {folder:?} {} {subject}", self.project.name)
    }

    /// Notes in the store what `subject` became, for as long as `inputs` and jnipack are the same.
    fn note(&self, subject: &str, inputs: &str, made: &impl Serialize) {
        let program = Snapshot::take(Vec::from_iter(std::env::current_exe()));
        let value = (Sha256::of(inputs), made);
        self.sources.store.set_receipt(&self.note_key(subject), &program, &value);
    }

    fn recall<T: DeserializeOwned>(&self, subject: &str, inputs: &str) -> Option<T> {
        let store = Some(self.sources.store).filter(|_| self.trust == Trust::Store)?;
        let (digest, made): (Sha256, T) = store.receipt(&self.note_key(subject))?;
        (digest == Sha256::of(inputs)).then_some(made)
    }
}

/// The project's lock with the pins of what was just resolved.
pub fn new_lock<'r>(
    project: &Project,
    files: impl IntoIterator<Item = &'r Ready>,
    roots: &[ReadyRoot],
) -> Lock {
    let manifest = &project.manifest;
    let mut lock = project.lock.kept_for(manifest).with(files.into_iter().map(|it| it.pin.clone()));
    for ReadyRoot { root, requests, .. } in roots {
        lock = lock.with_packages(root.abi, requests.clone(), root.pins.clone());
    }
    lock
}
