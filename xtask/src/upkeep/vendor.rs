//! Writes the locked packages into a folder that is a mirror of every registry at once.

use std::{collections::BTreeMap, path::Path};

use serde::Serialize;

use super::downloads::Download;
use crate::{
    android::names::RuntimeName,
    app::terminal,
    bundle::{inputs::Inputs, resolve::Resolver, verify::require_files},
    context::Context,
    project::Project,
    sources::{
        Sources, Unpacked,
        oci::blob_path,
        provider::MirrorFile,
        source::{Source, SourceKind},
    },
    support::{
        atomic,
        digest::Sha256,
        error::Result,
        files,
        parallel::in_parallel,
        shared_folder::{Occupant, SharedFolder, put},
    },
    tree::mark_mirror,
};

#[derive(Serialize)]
pub struct Vendored {
    pub package: Source,
    /// The package's path below the mirror's root. For an image it is the manifest's, and the size is
    /// that of all its blobs.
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
    let project = context.project()?;
    let store = context.store()?;
    require_files(&project)?;
    let sources = context.sources(&project, &store);
    let folder = &mut SharedFolder::open(folder, &store, &*context.events, None)?;
    mark_mirror(folder.path, &project)?;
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
            Err(error) if error.is_unavailable() || !is_locked => {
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
    folder: &mut SharedFolder,
) -> Result<Vec<Vendored>> {
    let mut requests: Vec<_> = project.manifest.requests().collect();
    requests.retain(|it| it.runtime.as_ref() == runtime && it.source.local_path().is_none());
    requests.iter().try_for_each(|request| project.locked(request).map(drop))?;
    project.require_locked_roots()?;
    let scratch = sources.store.scratch()?;
    let resolver = Resolver::new(sources, project, scratch.path());
    let mut packages = Download::all(project, requests);
    let images: Vec<_> =
        packages.extract_if(.., |it| it.wanted.source.kind() == SourceKind::Oci).collect();
    let images = in_parallel(&images, |image| sources.image_blobs(&image.wanted))?;
    let terminal = terminal::pins(project);
    let pins = project.lock.pins().iter().chain(&terminal);
    let pins = pins.filter(|pin| pin.is_package() && runtime.is_none());
    packages.extend(pins.map(|pin| Download { wanted: pin.wanted(), requests: Vec::new() }));
    let obtained = in_parallel(&packages, |Download { wanted, requests }| {
        let package = sources.obtain(wanted)?;
        if wanted.hash.archive().is_none() {
            // Only the files inside it are pinned.
            let mut files: Vec<_> = project.manifest.files.iter().collect();
            files.retain(|file| requests.iter().any(|request| request.key() == file.key()));
            resolver.take(&package, &files)?;
            sources.remember(wanted, &package);
        }
        Ok(package)
    })?;
    let mut vendored = Vec::new();
    for (Download { wanted, .. }, package) in packages.iter().zip(obtained) {
        let provider = package.source.provider();
        let Some(path) = provider.mirror_path(wanted.abi, Some(package.sha256)) else {
            continue;
        };
        // Two ABIs share a package that is for any processor.
        if vendored.iter().any(|other: &Vendored| other.path == path) {
            continue;
        }
        let destination = folder.path.join(&path);
        write(project, folder, &path, package.sha256, |parent| {
            Unpacked::copy_of(&package.path, parent)
        })?;
        if let Some(MirrorFile { path, bytes }) = provider.mirror_index(sources, wanted)? {
            write(project, folder, &path, Sha256::of(&bytes), |parent| {
                Unpacked::write(&mut &bytes[..], parent)
            })?;
        }
        let size = fs_err::metadata(destination)?.len();
        vendored.push(Vendored { package: package.source, path, size });
    }
    for (package, blobs) in images {
        let mut size = 0;
        for (digest, file) in BTreeMap::from_iter(blobs) {
            let copy = |parent: &Path| Unpacked::copy_of(&file, parent);
            write(project, folder, &blob_path(digest), digest, copy)?;
            size += fs_err::metadata(file)?.len();
        }
        vendored.push(Vendored { package: package.source, path: blob_path(package.sha256), size });
    }
    Ok(vendored)
}

/// Gives the mirror's file `name` the bytes with this digest, which `make` writes into a folder.
fn write(
    project: &Project,
    folder: &mut SharedFolder,
    name: &str,
    sha256: Sha256,
    make: impl FnOnce(&Path) -> Result<Unpacked>,
) -> Result<()> {
    let path = folder.path.join(name);
    let parent = path.parent().unwrap_or(folder.path);
    folder.clear_temporaries(parent)?;
    if path.is_file() && files::existing_content(&path)?.sha256 == sha256 {
        return Ok(());
    }
    let found = Occupant::of(&path)?;
    Inputs::of(project)
        .require_distinct(&path)
        .map_err(|error| error.hint("give the mirror a folder of its own"))?;
    let new = make(parent)?;
    match found {
        Some(found) if folder.wrote(name, found) => {
            atomic::copy_owner_and_mode(&fs_err::metadata(&path)?, &new.path, &path)?;
        }
        Some(found) => folder.set_aside(&path, found)?,
        None => {}
    }
    put(new.path, &path)?;
    let mut written = folder.written().clone();
    written.retain(|(other, _)| other != name);
    written.insert((name.to_owned(), sha256));
    folder.set_written(written);
    Ok(())
}
