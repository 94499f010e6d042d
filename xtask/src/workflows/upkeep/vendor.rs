//! Writes the locked packages into a folder that is a mirror of every registry at once.

use std::path::Path;

use serde::Serialize;

use super::outdated::by_package;
use crate::{
    error::{Kind, Result},
    formats::{names::RuntimeName, source::Source},
    workflows::{
        context::Context,
        resolve::{Resolver, in_parallel},
        verify::require_files,
    },
    world::{
        atomic, files,
        project::Project,
        sources::{Sources, Unpacked, mirror_path},
    },
};

#[derive(Serialize)]
pub struct Vendored {
    pub package: Source,
    /// Below the mirror's root.
    pub path: String,
    pub size: u64,
}

#[derive(Serialize, Default)]
pub struct Mirror {
    pub packages: Vec<Vendored>,
    pub runtimes: Vec<RuntimeName>,
    /// Runtimes that could not be obtained.
    pub left_out: Vec<RuntimeName>,
}

pub fn vendor(context: &Context, folder: &Path) -> Result<Mirror> {
    let (project, store) = (context.project()?, context.store()?);
    require_files(&project)?;
    let sources = context.sources(&project, &store);
    let mut mirror =
        Mirror { packages: copy(&project, &sources, None, folder)?, ..Mirror::default() };
    let is_asked = |name: &&RuntimeName| context.runtime.as_ref().is_none_or(|it| it == *name);
    let mut failures = Vec::new();
    for runtime in project.manifest.runtimes.iter().filter(is_asked) {
        let is_locked =
            project.manifest.files_of(Some(runtime)).all(|it| project.locked(it).is_ok());
        match copy(&project, &sources, Some(runtime), folder) {
            Ok(packages) => {
                mirror.packages.extend(packages);
                mirror.runtimes.push(runtime.clone());
            }
            Err(error) if error.kind == Kind::Unavailable || !is_locked => {
                mirror.left_out.push(runtime.clone());
                failures.push(error.about(format!("runtime `{runtime}`")));
            }
            Err(error) => return Err(error),
        }
    }
    if mirror.runtimes.is_empty() && !failures.is_empty() {
        return Err(failures.remove(0));
    }
    for error in failures {
        context.events.notice(&format!("the mirror lacks {error}"));
    }
    Ok(mirror)
}

/// Copies the packages of one runtime, or the manifest's own, once all of them are verified.
fn copy(
    project: &Project,
    sources: &Sources,
    runtime: Option<&RuntimeName>,
    folder: &Path,
) -> Result<Vec<Vendored>> {
    project.manifest.files_of(runtime).try_for_each(|file| project.locked(file).map(drop))?;
    let scratch = sources.store.scratch()?;
    let resolver = Resolver { sources, lock: &project.lock, scratch: scratch.path() };
    let packages = by_package(project, project.manifest.files_of(runtime));
    let obtained = in_parallel(&packages, |(wanted, files)| {
        let package = sources.obtain(wanted)?;
        if wanted.archive_sha256.is_none() {
            // Only the files inside it are pinned.
            resolver.take(&package, files)?;
            sources.remember(wanted, &package);
        }
        Ok(package)
    })?;
    let mut vendored = Vec::new();
    for ((wanted, _), package) in packages.iter().zip(obtained) {
        let Some(path) = mirror_path(&package.source, wanted.abi, Some(package.sha256)) else {
            continue;
        };
        let destination = folder.join(&path);
        if files::content(&destination)?.is_none_or(|found| found.sha256 != package.sha256) {
            let copy = Unpacked::copy_of(&package.path, destination.parent().unwrap_or(folder))?;
            copy.path.persist(&destination).map_err(|failure| failure.error)?;
        }
        // An index changes daily, so it goes in only for a package whose own signature is not enough.
        if let (Source::Alpine(spec), None) = (&package.source, sources.cached(wanted)?) {
            let (path, bytes) = sources.alpine_index_file(spec, wanted.abi)?;
            atomic::write(&folder.join(path), bytes)?;
        }
        let size = fs_err::metadata(destination)?.len();
        vendored.push(Vendored { package: package.source, path, size });
    }
    Ok(vendored)
}
