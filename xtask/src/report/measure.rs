//! Turns a staged folder or an APK into a report.

use std::{collections::HashMap, path::Path};

use rayon::prelude::*;

use super::{
    inside::inside,
    model::{Apk, Entry, File, Group, SizeReport, Totals},
    packages::{MeasuredArchive, Root},
};
use crate::{
    android::{
        manifest::AppManifest,
        names::{Abi, LibName, RuntimeName},
        zip,
    },
    apk::{assemble::packed_size, checks::require_whole, play},
    bundle::{
        layout::{Layout, Place},
        package::{AppPackage, extract_hashed},
        staged::Staged,
    },
    checks::role::Role,
    context::Context,
    project::{
        Project,
        plan::RootArchive,
        record::{FileOrigin, Record, Recorded},
        starter,
    },
    support::{
        digest::{Content, Sha256},
        error::{Error, Result},
        files,
    },
};

impl File {
    /// A file of no known origin.
    fn new(abi: Abi, name: &LibName, bytes: &[u8], sha256: Sha256, apk_size: u64) -> File {
        File {
            name: name.clone(),
            abi,
            path: None,
            version: None,
            origin: None,
            sha256,
            size: bytes.len() as u64,
            apk_size,
            share: 0.0,
            inside: inside(bytes),
        }
    }
}

/// Moves the files of packages and folders out of `files`, into their roots.
fn take_roots(
    record: &Record,
    files: &mut Vec<File>,
    archive: impl Fn(&RootArchive) -> Result<MeasuredArchive>,
) -> Result<Vec<Root>> {
    let recorded = record.files_by_name();
    let mut roots = Vec::new();
    for (&abi, root) in &record.roots {
        let mut owned = Vec::new();
        for mut file in std::mem::take(files) {
            let known = recorded.get(&(file.abi, &file.name)).copied().filter(|it| it.abi == abi);
            let path = known.and_then(|known| known.path.clone());
            let owner = known.and_then(|known| known.package.as_ref());
            match root.packages.iter().find(|package| Some(&package.name) == owner) {
                Some(package) => {
                    file.path = path;
                    owned.push((package.name.as_str(), file));
                }
                None => files.push(file),
            }
        }
        let measured = root.archives().map(&archive).collect::<Result<Vec<_>>>()?;
        roots.push(Root::new(abi, root, &measured, owned));
    }
    Ok(roots)
}

pub fn staged(context: &Context, project: &Project, staged: &Staged) -> Result<SizeReport> {
    let store = context.store()?;
    let specs = project.manifest.bundle(staged.record.runtime.as_ref());
    // Refuse changed files: the record's version and origin would be wrong for them.
    let packed_size = |path: &Path, recorded: Content| {
        let content = store.content_of(path)?;
        if content != Some(recorded) {
            let fault = if content.is_some() { "is not what was staged" } else { "is missing" };
            return Err(
                Error::check(format!("{} {fault}", path.display())).hint("run `jnipack fetch`")
            );
        }
        packed_size(context, path, recorded)
    };
    let measure = |recorded: &Recorded| {
        let path = staged.path(recorded.abi, &recorded.name);
        let locked = specs
            .iter()
            .find(|spec| (spec.abi, &spec.name) == (recorded.abi, &recorded.name))
            .and_then(|&spec| project.lock.valid(spec));
        let is_carried = recorded.role == Role::Starter || recorded.path.is_some();
        let pinned = locked.map(|locked| locked.source.public_in_project().into());
        let apk_size = packed_size(&path, recorded.content())?;
        let file =
            File::new(recorded.abi, &recorded.name, &files::map(&path)?, recorded.sha256, apk_size);
        let origin = pinned.or(is_carried.then(|| recorded.origin.public()));
        Ok(File { version: recorded.version.clone(), origin, ..file })
    };
    let Record { manifest, runtime, files, .. } = &staged.record;
    let mut files = files.iter().map(measure).collect::<Result<_>>()?;
    let roots = take_roots(&staged.record, &mut files, |archive| {
        let path = Place::Archive(&archive.asset).in_folder(&staged.folder);
        let apk_size = packed_size(&path, archive.content())?;
        Ok(MeasuredArchive { size: archive.size, apk_size, is_as_recorded: true })
    })?;
    Ok(SizeReport::new(manifest.clone(), runtime.clone(), files, roots, None))
}

/// The sources that tell which of an APK's libraries are the bundle's, and where they came from.
struct Provenance<'a> {
    project: &'a Project,
    /// The APK's record. None if Gradle built it without the plugin.
    record: Option<Record>,
    starter_name: LibName,
}

impl Provenance<'_> {
    /// Where the bundle's libraries and its roots' archives belong.
    fn places(&self) -> Vec<Place<'_>> {
        let Some(record) = &self.record else {
            let starters = Abi::ALL.map(|abi| Place::Library(abi, &self.starter_name));
            return self.project.manifest.files.iter().map(Place::from).chain(starters).collect();
        };
        let archives = record.roots.values().flat_map(|root| root.archives());
        record
            .files
            .iter()
            .map(Place::from)
            .chain(archives.map(|it| Place::Archive(&it.asset)))
            .collect()
    }

    /// Measures a library. It gets a version and an origin only if it has the recorded or locked
    /// bytes.
    fn measure(&self, entry: &zip::ZipEntry, abi: Abi, name: &LibName) -> Result<File> {
        let (bytes, Content { sha256, .. }) = extract_hashed(entry)?;
        let recorded = self
            .record
            .as_ref()
            .and_then(|record| record.file(abi, name))
            .filter(|it| it.sha256 == sha256)
            .map(|it| (it.version.clone(), it.origin.public()));
        let Project { manifest, lock, .. } = self.project;
        let mut specs = manifest.files.iter().filter(|it| (it.abi, &it.name) == (abi, name));
        let locked = || {
            specs.find_map(|spec| {
                let pin =
                    lock.kept(spec).filter(|_| self.project.upstream(spec).1 == Some(sha256))?;
                Some((spec.version_in(&pin.source), pin.source.public().into()))
            })
        };
        let carried = (bytes[..] == *starter::bytes(abi)).then_some((None, FileOrigin::Jnipack));
        let (version, origin) = recorded.or_else(locked).or(carried).unzip();
        let file = File::new(abi, name, &bytes, sha256, entry.data.len() as u64);
        Ok(File { version: version.flatten(), origin, ..file })
    }

    /// The recorded runtime, else the first whose files are all there as locked.
    fn runtime(&self, files: &[File]) -> Option<RuntimeName> {
        let manifest = &self.project.manifest;
        let is_there = |runtime: &&RuntimeName| {
            manifest.files_of(Some(runtime)).all(|spec| {
                let pinned = self.project.upstream(spec).1.filter(|_| spec.interpreter.is_none());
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
    let app = AppManifest::of_package(archive)?;
    require_whole(&package, &app)?;
    let is_app_bundle = package.layout == Layout::Aab;
    let record = package
        .record()
        .map_err(|error| error.hint("build the APK again with this release of jnipack"))?;
    let provenance = Provenance { project, record, starter_name: starter::name() };
    let mut ours = Vec::new();
    let mut others = Vec::new();
    let places: HashMap<_, _> =
        provenance.places().into_iter().map(|it| (package.layout.path(it), it)).collect();
    for entry in archive.entries.iter().filter(|entry| !entry.name.ends_with('/')) {
        match places.get(&*entry.name) {
            Some(Place::Asset(_) | Place::Archive(_)) => {}
            Some(&Place::Library(abi, name)) => ours.push((entry, abi, name)),
            None => {
                let in_base = entry.name.strip_prefix("base/").filter(|_| is_app_bundle);
                let path = in_base.unwrap_or(&entry.name).to_owned();
                others.push(Entry { path, size: entry.size, apk_size: entry.data.len() as u64 });
            }
        }
    }
    let mut files = ours
        .into_par_iter()
        .with_max_len(1)
        .map(|(entry, abi, name)| provenance.measure(entry, abi, name))
        .collect::<Result<Vec<_>>>()?;
    let measure_archive = |archive: &RootArchive| {
        let Some(entry) = package.entry(Place::Archive(&archive.asset)) else {
            return Ok(MeasuredArchive::default());
        };
        let (_, content) = extract_hashed(entry)?;
        let is_as_recorded = content == archive.content();
        let apk_size = entry.data.len() as u64;
        Ok(MeasuredArchive { size: content.size, apk_size, is_as_recorded })
    };
    let roots = match &provenance.record {
        Some(record) => take_roots(record, &mut files, measure_archive)?,
        None => Vec::new(),
    };
    let size = bytes.len() as u64;
    let apk = Apk {
        package: app.package.to_string(),
        version: app.version_name,
        size,
        play_download: is_app_bundle.then(|| play::download_size(&package)),
        extracts_libraries: app.extracts_libraries,
        groups: Group::all(others, size.saturating_sub(Totals::of(&files, &roots, None).download)),
    };
    let manifest = provenance.record.as_ref().map_or(&project.name, |record| &record.manifest);
    Ok(SizeReport::new(manifest.clone(), provenance.runtime(&files), files, roots, Some(apk)))
}

pub fn apk(project: &Project, path: &Path) -> Result<SizeReport> {
    if path.is_dir() || !path.exists() {
        return Err(Error::usage(format!("there is no APK or AAB at {}", path.display()))
            .hint("check the path, or build one with `jnipack apk`"));
    }
    archive(project, &files::map(path)?).map_err(|error| error.about(path.display()))
}
