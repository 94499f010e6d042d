//! The state of a `[[folder]]` table's `path`, as every command sees it.

use std::{path::PathBuf, sync::Arc};

use super::{LocalFolder, LocalSource, own_files::OwnFiles};
use crate::{
    project::{Project, lock::legacy::OldFolder, manifest::root::FolderSpec},
    sources::{local_content, project::PACKAGE_JSON},
    support::{
        digest::Sha256,
        error::{Error, Result},
        store::Store,
        text::{base_name, one_line, some_of},
    },
};

/// The part of a `path` source that is read: of a folder only the member, so the rest may change.
pub fn local_part(project: &Project, spec: &FolderSpec) -> Option<PathBuf> {
    let path = project.resolve(spec.source.local_path().filter(|_| spec.image.is_none())?);
    Some(match &spec.member {
        Some(member) if path.is_dir() => path.join(member),
        _ => path,
    })
}

pub fn local_source(project: &Project, spec: &FolderSpec) -> Option<LocalSource> {
    let path = local_part(project, spec)?;
    let mut patterns = spec.patterns.clone();
    // What the host's npm installed is for the host, and the pinned packages take its place.
    if spec.dependencies.iter().any(|file| file == PACKAGE_JSON) {
        patterns.exclude.extend("node_modules/".parse());
    }
    // A path that cannot be resolved fails when it is listed.
    let own_files = OwnFiles::within(&path, project).ok().flatten();
    let listings = project.listings.clone();
    Some(LocalSource { path, project: project.resolve("."), patterns, own_files, listings })
}

/// What ships of each `path` that is a folder.
pub fn local_folders(project: &Project) -> impl Iterator<Item = Result<Arc<LocalFolder>>> {
    let sources = project.manifest.folders.iter().filter_map(|spec| local_source(project, spec));
    sources.filter(|source| source.path.is_dir()).map(|source| source.list())
}

/// The digest and listing of a `path` source that may ship.
pub struct LocalState {
    pub digest: Sha256,
    /// The listing; None if the source is a single file.
    pub folder: Option<Arc<LocalFolder>>,
}

impl LocalState {
    /// Reads a source; None if it is missing. Refuses a secret, and refuses to drop files that an
    /// old lock shows to have shipped.
    pub fn read(
        project: &Project,
        spec: &FolderSpec,
        source: &LocalSource,
        store: &Store,
    ) -> Result<Option<LocalState>> {
        if !source.path.is_dir() {
            let Some(content) = local_content(store, &source.path)? else { return Ok(None) };
            let path = source.path.to_string_lossy().replace('\\', "/");
            let file = (base_name(&path), source.path.as_path());
            source.require_no_secrets([file].into_iter(), content.sha256, store)?;
            return Ok(Some(LocalState { digest: content.sha256, folder: None }));
        }
        let folder = source.list()?;
        let digest = folder.digest(&source.path, store)?;
        for (abi, locked) in project.lock.old_format.iter().flat_map(|old| &old.unfiltered) {
            if (*abi, &locked.source, &locked.member) == (spec.abi, &spec.source, &spec.member)
                && locked.archive_sha256 != digest
            {
                require_nothing_dropped(locked, source, &folder, store)?;
            }
        }
        source.require_no_secrets(folder.files(), digest, store)?;
        Ok(Some(LocalState { digest, folder: Some(folder) }))
    }
}

/// Fails if the default filters would drop files that shipped under `locked`, an unfiltered entry.
fn require_nothing_dropped(
    locked: &OldFolder,
    source: &LocalSource,
    folder: &LocalFolder,
    store: &Store,
) -> Result<()> {
    let dropped: Vec<_> = folder.left_out_by_default().collect();
    if dropped.is_empty() {
        return Ok(());
    }
    // A folder that cannot be listed whole was never locked whole.
    let Ok(everything) = source.list_everything() else { return Ok(()) };
    let holds_elf = |name: &&str| {
        let place = format!("{}/{name}/", locked.at);
        locked.elf_files.iter().any(|file| format!("{}/", file.path).starts_with(&place))
    };
    // After an edit the digest no longer matches, so judge by the size too.
    let dropped_size: u64 = dropped.iter().map(|name| everything.size_within(name)).sum();
    let size_without = everything.size_within("").saturating_sub(dropped_size);
    let size =
        locked.elf_files.iter().map(|it| it.size).fold(locked.data_size, u64::saturating_add);
    let has_shipped = dropped.iter().any(holds_elf)
        || size > size_without + dropped_size / 2
        || everything.digest(&source.path, store)? == locked.archive_sha256;
    if !has_shipped {
        return Ok(());
    }
    let names: Vec<_> = dropped.iter().map(|name| one_line(name)).collect();
    Err(Error::usage(format!(
        "the lock shows that all of {} shipped, but what git ignores, caches and virtual \
         environments are now left out: {}",
        locked.source,
        some_of(&names, 10)
    ))
    .hint(format!(
        "write this in its [[folder]] table; `include` ships, and `exclude` stays out:{}",
        source.patterns.lines_with(&folder.suggested_patterns(&source.path)?)
    )))
}
