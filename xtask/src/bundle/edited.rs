//! The user's own files and folders, which change without the manifest or the lock changing.

use std::path::PathBuf;

use super::{entry::STALE_RECORD, verdict::require_clean, verify::REFETCH};
use crate::{
    context::Context,
    project::{
        Project,
        record::{FILE_NAME, Record, Recorded},
    },
    sources::{local_content, pin::PinKey, source::Source},
    support::{
        digest::Sha256,
        error::Result,
        finding::{Finding, Severity},
        store::Store,
    },
    tree::{LocalState, local_source},
};

/// A `path` source that no longer holds what was staged from it.
pub struct Changed {
    pub key: PinKey,
    pub path: PathBuf,
    pub is_missing: bool,
}

/// The `path` sources that differ from what `record` lists for them.
pub fn changed(project: &Project, store: &Store, record: &Record) -> Result<Vec<Changed>> {
    let mut changed = Vec::new();
    let mut compare = |key, path, staged: Option<Sha256>, now: Option<Sha256>| {
        if staged.is_some() && staged != now {
            changed.push(Changed { key, path, is_missing: now.is_none() });
        }
    };
    let recorded = record.files_by_name();
    for file in project.manifest.bundle(record.runtime.as_ref()) {
        let Some(path) = file.source.local_path().map(|it| project.resolve(it)) else { continue };
        let is_from_it = |it: &&&Recorded| it.origin == file.source.public().into();
        let staged = recorded.get(&(file.abi, &file.name)).filter(is_from_it);
        let now = local_content(store, &path)?.map(|content| content.sha256);
        compare(file.key(), path, staged.and_then(|it| it.archive_sha256), now);
    }
    for spec in &project.manifest.folders {
        let (path, now) = match (&spec.source, local_source(project, spec)) {
            (Source::Oci(image), _) => {
                let Some(path) = image.path().map(|it| project.resolve(it)) else { continue };
                let now = image.digest_on_disk(store, &path, spec.abi);
                (path, now.map_err(|it| it.about(&spec.source))?)
            }
            (_, Some(source)) => {
                let now = LocalState::read(project, spec, &source, store);
                (source.path, now.map_err(|it| it.about(&spec.at))?.map(|it| it.digest))
            }
            (_, None) => continue,
        };
        let mut parts = record.roots.get(&spec.abi).into_iter().flat_map(|root| &root.packages);
        let staged =
            parts.find(|it| it.name == spec.at.as_str() && it.origin == spec.source.public());
        compare(spec.key(), path, staged.and_then(|it| it.archive_sha256), now);
    }
    Ok(changed)
}

/// A finding for each `path` source that changed after staging, since the user would expect the new
/// version. A missing source is no edit: a machine may have been given only the staged files.
pub fn findings(context: &Context, project: &Project, record: &Record) -> Result<Vec<Finding>> {
    // A project without a `path` needs no cache for this.
    if project.manifest.requests().all(|request| request.source.local_path().is_none()) {
        return Ok(Vec::new());
    }
    let mut edited = changed(project, &context.store()?, record)?;
    edited.retain(|it| !it.is_missing);
    edited.dedup_by(|a, b| a.path == b.path);
    let finding = |Changed { path, .. }| {
        let path = path.display();
        let cause =
            format!("{path} has changed since it was staged, and has another `archive_sha256`");
        Finding::new(STALE_RECORD, Severity::Error, FILE_NAME, cause, REFETCH)
    };
    Ok(edited.into_iter().map(finding).collect())
}

pub fn require_unedited(context: &Context, project: &Project, record: &Record) -> Result<()> {
    require_clean(&findings(context, project, record)?)
}
