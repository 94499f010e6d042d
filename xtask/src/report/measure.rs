//! Turns a staged folder or an APK into a report.

use std::path::Path;

use rayon::prelude::*;

use super::{
    inside::inside,
    model::{Apk, Entry, File, Group, SizeReport, sum},
};
use crate::{
    android::{
        manifest::AppManifest,
        names::{Abi, LibName, RuntimeName},
        zip,
    },
    apk::assemble::packed_size,
    bundle::{
        layout::{Layout, Place},
        package::{AppPackage, extract_hashed},
        staged::Staged,
    },
    checks::role::Role,
    context::Context,
    project::{
        Project,
        lock::Locked,
        record::{FileOrigin, Record, Recorded},
        starter,
    },
    support::{
        digest::{Content, Sha256},
        error::{Error, Result},
        files,
    },
};

pub fn staged(context: &Context, project: &Project, staged: &Staged) -> Result<SizeReport> {
    let store = context.store()?;
    let specs = project.manifest.bundle(staged.record.runtime.as_ref());
    let measure = |recorded: &Recorded| {
        let path = staged.path(recorded.abi, &recorded.name);
        // The record's version and origin would be untrue of any other bytes.
        let content = store.content_of(&path)?;
        if content != Some(recorded.content()) {
            let fault = if content.is_some() { "is not what was staged" } else { "is missing" };
            return Err(
                Error::check(format!("{} {fault}", path.display())).hint("run `jnipack fetch`")
            );
        }
        let locked = specs
            .iter()
            .find(|spec| (spec.abi, &spec.name) == (recorded.abi, &recorded.name))
            .and_then(|spec| project.lock.entry(spec));
        Ok(File {
            name: recorded.name.clone(),
            abi: recorded.abi,
            version: recorded.version.clone(),
            origin: locked
                .map(|locked| locked.package.public_in_project().into())
                .or((recorded.role == Role::Starter).then_some(FileOrigin::Jnipack)),
            sha256: recorded.sha256,
            size: recorded.size,
            apk_size: packed_size(context, &path, recorded.content())?,
            share: 0.0,
            inside: inside(&files::map(&path)?),
        })
    };
    let Record { manifest, runtime, files, .. } = &staged.record;
    let files = files.iter().map(measure).collect::<Result<_>>()?;
    Ok(SizeReport::new(manifest.clone(), runtime.clone(), files, None))
}

/// What can say which of an APK's libraries are the bundle's, and where they came from.
struct Provenance<'a> {
    project: &'a Project,
    /// Absent from an APK that Gradle built without the plugin.
    record: Option<Record>,
    starter_name: LibName,
}

impl Provenance<'_> {
    fn bundle_file_at(&self, path: &str) -> Option<(Abi, &LibName)> {
        let is_at_path =
            |(abi, name): &(Abi, &LibName)| Layout::Apk.path(Place::Library(*abi, name)) == path;
        match &self.record {
            Some(record) => record.files.iter().map(|it| (it.abi, &it.name)).find(is_at_path),
            None => {
                let listed = self.project.manifest.files.iter().map(|it| (it.abi, &it.name));
                listed.chain(Abi::ALL.map(|abi| (abi, &self.starter_name))).find(is_at_path)
            }
        }
    }

    fn locked(&self, abi: Abi, name: &LibName, sha256: Sha256) -> impl Iterator<Item = &Locked> {
        self.project
            .lock
            .files
            .iter()
            .filter(move |it| (it.abi, &it.name, it.staged_sha256()) == (abi, name, Some(sha256)))
    }

    /// A version and an origin are given only to the bytes that they were recorded or locked for.
    fn measure(&self, entry: &zip::ZipEntry, abi: Abi, name: &LibName) -> Result<File> {
        let (bytes, Content { size, sha256 }) = extract_hashed(entry)?;
        let recorded = self
            .record
            .as_ref()
            .and_then(|record| record.file(abi, name))
            .filter(|it| it.sha256 == sha256)
            .map(|it| (it.version.clone(), it.origin.public()));
        let locked = self.locked(abi, name, sha256).find_map(|locked| {
            let spec = self.project.manifest.files.iter().find(|spec| locked.is_for(spec))?;
            Some((spec.version_in(&locked.package), locked.package.public().into()))
        });
        let carried = (bytes[..] == *starter::bytes(abi)).then_some((None, FileOrigin::Jnipack));
        let (version, origin) = recorded.or(locked).or(carried).unzip();
        Ok(File {
            name: name.clone(),
            abi,
            version: version.flatten(),
            origin,
            sha256,
            size,
            apk_size: entry.data.len() as u64,
            share: 0.0,
            inside: inside(&bytes),
        })
    }

    /// The recorded runtime, else the first whose files are all there as locked.
    fn runtime(&self, files: &[File]) -> Option<RuntimeName> {
        let Project { manifest, lock, .. } = self.project;
        let is_there = |runtime: &&RuntimeName| {
            manifest.files_of(Some(runtime)).all(|spec| {
                let pinned = lock.entry(spec).and_then(Locked::staged_sha256);
                files.iter().any(|file| {
                    (file.abi, &file.name) == (spec.abi, &spec.name)
                        && pinned.is_none_or(|pinned| pinned == file.sha256)
                })
            })
        };
        match &self.record {
            Some(record) => record.runtime.clone(),
            None => manifest.runtimes.iter().find(is_there).cloned(),
        }
    }
}

pub(super) fn archive(project: &Project, bytes: &[u8]) -> Result<SizeReport> {
    let package = AppPackage::parse(bytes)?;
    let archive = &package.zip;
    if package.layout == Layout::Aab {
        return Err(Error::usage("it is an app bundle, which has no one download size")
            .hint("give an APK that was built from it"));
    }
    let app = AppManifest::read(archive)?;
    let record = package
        .record()
        .map_err(|error| error.hint("build the APK again with this release of jnipack"))?;
    let provenance = Provenance { project, record, starter_name: starter::name() };
    let mut ours = Vec::new();
    let mut others = Vec::new();
    for entry in archive.entries.iter().filter(|entry| !entry.name.ends_with('/')) {
        match provenance.bundle_file_at(&entry.name) {
            Some((abi, name)) => ours.push((entry, abi, name)),
            None => others.push(Entry {
                path: entry.name.to_string(),
                size: entry.size,
                apk_size: entry.data.len() as u64,
            }),
        }
    }
    let files = ours
        .into_par_iter()
        .with_max_len(1)
        .map(|(entry, abi, name)| provenance.measure(entry, abi, name))
        .collect::<Result<Vec<_>>>()?;
    let size = bytes.len() as u64;
    let apk = Apk {
        package: app.package.to_string(),
        version: app.version_name,
        size,
        extracts_libraries: app.extracts_libraries,
        groups: Group::all(others, size - sum(files.iter().map(|file| file.apk_size))),
    };
    let manifest = provenance.record.as_ref().map_or(&project.name, |record| &record.manifest);
    Ok(SizeReport::new(manifest.clone(), provenance.runtime(&files), files, Some(apk)))
}

pub fn apk(project: &Project, path: &Path) -> Result<SizeReport> {
    if path.is_dir() || !path.exists() {
        return Err(Error::usage(format!("there is no APK at {}", path.display()))
            .hint("check the path, or build one with `jnipack apk`"));
    }
    archive(project, &files::map(path)?).map_err(|error| error.about(path.display()))
}
