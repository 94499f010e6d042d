//! Compares each pinned package with what its registry has now.

use serde::Serialize;

use crate::{
    android::names::{Abi, LibName, RuntimeName},
    bundle::{
        resolve::{in_parallel, known_entries, wanted, with_stale},
        verify::require_files,
    },
    context::Context,
    project::{Project, manifest::FileSpec},
    sources::{Offer, Sources, Wanted, source::Source},
    support::error::{Error, Result},
};

/// One package, the files that come from it, and what its registry said.
pub struct Surveyed<'a> {
    pub files: Vec<&'a FileSpec>,
    pub pinned: Source,
    /// An error only where the registry could not be asked.
    pub offer: Result<Offer>,
}

/// `files` by the package that they come from, in the manifest's order.
pub fn by_package<'a>(
    project: &Project,
    files: impl IntoIterator<Item = &'a FileSpec>,
) -> Vec<(Wanted, Vec<&'a FileSpec>)> {
    let lock = with_stale(&known_entries(&project.manifest.files, &project.lock), &project.lock);
    let mut packages: Vec<(Wanted, Vec<_>)> = Vec::new();
    for file in files {
        let new = wanted(file, &lock);
        let is_same = |(old, files): &&mut (Wanted, Vec<&FileSpec>)| {
            (&old.source, old.abi, &old.urls) == (&new.source, new.abi, &new.urls)
                && files[0].source == file.source
        };
        match packages.iter_mut().find(is_same) {
            Some((old, files)) => {
                old.member_pins.extend(new.member_pins);
                files.push(file);
            }
            None => packages.push((new, vec![file])),
        }
    }
    packages
}

/// Every runtime's files, unless one runtime was asked for.
pub fn files_in_scope<'a>(context: &Context, project: &'a Project) -> Vec<&'a FileSpec> {
    match &context.runtime {
        Some(runtime) => project.manifest.bundle(Some(runtime)),
        None => project.manifest.files.iter().collect(),
    }
}

pub fn survey<'a>(
    sources: &Sources,
    packages: &[(Wanted, Vec<&'a FileSpec>)],
) -> Result<Vec<Surveyed<'a>>> {
    in_parallel(packages, |(wanted, files)| match sources.offer(wanted, &files[0].source) {
        Err(error) if !error.is_unavailable() => Err(error.about(&wanted.source)),
        offer => Ok(Surveyed { files: files.clone(), pinned: wanted.source.clone(), offer }),
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    Current,
    Newer,
    Dropped,
    Unknown,
}

#[derive(Serialize)]
pub struct PinStatus {
    pub package: Source,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    pub files: Vec<LibName>,
    pub status: Freshness,
    pub newest: Option<Source>,
    /// Why the status is unknown.
    pub cause: Option<String>,
}

pub fn outdated(context: &Context) -> Result<Vec<PinStatus>> {
    let project = context.project()?;
    let store = context.store()?;
    require_files(&project)?;
    let packages = by_package(&project, files_in_scope(context, &project));
    let pin = |Surveyed { files, pinned, offer }: Surveyed| PinStatus {
        abi: files[0].abi,
        runtime: files[0].runtime.clone(),
        files: files.iter().map(|file| file.name.clone()).collect(),
        status: match &offer {
            Err(_) => Freshness::Unknown,
            Ok(Offer { is_served: false, .. }) => Freshness::Dropped,
            Ok(Offer { successor: Some(_), .. }) => Freshness::Newer,
            Ok(_) => Freshness::Current,
        },
        package: pinned,
        cause: offer.as_ref().err().map(Error::to_string),
        newest: offer.ok().and_then(|offer| offer.successor),
    };
    let is_open = |(wanted, _): &&(Wanted, _)| {
        wanted.source.provider().properties().is_package && wanted.source.version().is_none()
    };
    if let Some((_, files)) = packages.iter().find(is_open) {
        project.locked(files[0])?;
    }
    Ok(survey(&context.sources(&project, &store), &packages)?.into_iter().map(pin).collect())
}

/// Learning nothing is a failure. With `strict`, so is anything but a current pin.
pub fn verdict(pins: &[PinStatus], strict: bool) -> Result<()> {
    let count = |status| pins.iter().filter(|it| it.status == status).count();
    let behind = count(Freshness::Newer) + count(Freshness::Dropped);
    let unknown = count(Freshness::Unknown);
    if strict && behind > 0 {
        Err(Error::check(format!("{behind} of the pins are not current"))
            .hint("run `jnipack update`"))
    } else if unknown == pins.len() || (strict && unknown > 0) {
        Err(Error::unavailable(format!("{unknown} of the pins could not be checked"))
            .hint("`jnipack doctor` tests each registry"))
    } else {
        Ok(())
    }
}
