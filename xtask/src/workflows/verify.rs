//! Hashes every staged byte against the pins, then runs every check.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::context::Context;
use crate::{
    checks::{
        self, Analysis, Bundle, BundleFile, Declared,
        pins::{Pin, STALE_RECORD},
    },
    error::{Error, Result},
    formats::{
        finding::{Finding, Severity},
        names::{Abi, RuntimeName},
        record::{self, Record},
        units::count,
    },
    world::{
        files,
        project::Project,
        staged::{Staged, library_path},
    },
};

pub(super) const REFETCH: &str = "run `jnipack fetch`";

/// Staging or checking nothing is a failure.
pub fn require_files(project: &Project) -> Result<()> {
    if project.manifest.files.is_empty() {
        return Err(Error::usage(format!("{} lists no files", project.label()))
            .hint("add a program with `jnipack add`"));
    }
    Ok(())
}

/// What the lock says must be there when `runtime` is staged. `record` supplies the hash of a file
/// that the lock pins only through its archive.
pub fn pins(
    project: &Project,
    runtime: Option<&RuntimeName>,
    record: Option<&Record>,
) -> Result<Vec<Pin>> {
    require_files(project)?;
    let pin = |file| {
        let locked = project.locked(file)?;
        Ok(Pin {
            abi: locked.abi,
            name: locked.name.clone(),
            size: locked.size,
            sha256: locked.expected_sha256(record),
            declared: Declared::from(file),
        })
    };
    project.manifest.bundle(runtime).into_iter().map(pin).collect()
}

/// The runtime to judge by: the one asked for, else the recorded one, else the first.
pub fn expected_runtime<'a>(
    context: &Context,
    project: &'a Project,
    record: Option<&Record>,
) -> Result<Option<&'a RuntimeName>> {
    let recorded = record.and_then(|record| record.runtime.as_ref());
    let recorded = recorded.filter(|name| project.manifest.runtimes.contains(name));
    project.manifest.runtime(context.runtime.as_ref().or(recorded))
}

/// The app launches by the record, so it must describe the pinned files and no others.
pub fn check_record(record: &Record, pins: &[Pin], fix: &str) -> Option<Finding> {
    let described = |pin: &Pin| {
        record.file(pin.abi, &pin.name).is_some_and(|file| {
            Some(file.sha256) == pin.sha256
                && pin.size.is_none_or(|size| size == file.size)
                && file.provides == pin.declared.provides
        })
    };
    (record.files.len() != pins.len() || !pins.iter().all(described)).then(|| {
        let runtime = record.runtime.iter().map(|name| format!(" with runtime `{name}`"));
        let cause = format!(
            "it was written for `{}`{}, and does not describe the files that are pinned now",
            record.manifest,
            runtime.collect::<String>()
        );
        Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, fix)
    })
}

/// Maps one ABI's files and analyses them together. Beside other ABIs, a name alone would not say
/// which file a finding is about.
pub fn analyse_files(
    abi: Abi,
    is_one_of_several: bool,
    files: Vec<(String, PathBuf, Option<Declared>)>,
) -> Result<Analysis> {
    let maps = files.iter().map(|(_, path, _)| files::map(path)).collect::<Result<Vec<_>>>()?;
    let files = (files.into_iter().zip(&maps))
        .map(|((name, _, declared), bytes)| BundleFile { name, bytes, declared })
        .collect();
    let mut analysis = checks::analyse(&Bundle { abi, files });
    for finding in analysis.findings.iter_mut().filter(|_| is_one_of_several) {
        finding.file = format!("{abi}/{}", finding.file);
    }
    Ok(analysis)
}

pub struct Verification {
    pub runtime: Option<RuntimeName>,
    pub pins: Vec<Pin>,
    pub findings: Vec<Finding>,
}

/// An error if any finding fails; the findings themselves are the caller's to show.
pub fn verdict(findings: &[Finding]) -> Result<()> {
    match findings.iter().filter(|finding| finding.fails()).count() {
        0 => Ok(()),
        failed => Err(Error::check(format!("{} failed", count(failed, "check")))),
    }
}

/// An error that spells out the findings that fail, for commands that do not list findings.
pub fn require_clean(findings: &[Finding]) -> Result<()> {
    verdict(findings).map_err(|mut error| {
        for Finding { code, file, cause, fix, .. } in findings.iter().filter(|it| it.fails()) {
            error.message += &format!("\n  [{code}] {file}: {cause}\n    fix: {fix}");
        }
        error
    })
}

pub fn folder(context: &Context, project: &Project, folder: &Path) -> Result<Verification> {
    let record = Staged::read(folder)?.map(|staged| staged.record);
    let runtime = expected_runtime(context, project, record.as_ref())?;
    let pins = pins(project, runtime, record.as_ref())?;
    let path = |pin: &Pin| library_path(folder, pin.abi, &pin.name);
    let hash = |pin: &Pin| Ok(pin.compare(files::content(&path(pin))?, REFETCH));
    let analyse = |abi: Abi| {
        let present = pins.iter().filter(|pin| pin.abi == abi && path(pin).is_file());
        let mut files: Vec<_> = present
            .map(|pin| (pin.name.to_string(), path(pin), Some(pin.declared.clone())))
            .collect();
        // The app's own libraries share the folder, and go into the APK with ours.
        for entry in fs_err::read_dir(folder.join(abi.as_str())).into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_pinned = files.iter().any(|(pinned, ..)| *pinned == name);
            if !is_pinned && !name.starts_with('.') && entry.path().is_file() {
                files.push((name, entry.path(), None));
            }
        }
        files.sort_by(|a, b| (a.2.is_none(), &a.0).cmp(&(b.2.is_none(), &b.0)));
        Ok(analyse_files(abi, project.manifest.abis.len() > 1, files)?.findings)
    };
    let (hashed, analysed) = rayon::join(
        || pins.par_iter().with_max_len(1).map(hash).collect::<Result<Vec<_>>>(),
        || project.manifest.abis.iter().copied().map(analyse).collect::<Result<Vec<_>>>(),
    );
    let mut findings: Vec<_> = hashed?.into_iter().flatten().collect();
    findings.extend(match &record {
        Some(record) => check_record(record, &pins, REFETCH),
        None => {
            let cause = format!("{} has no record, so nothing was staged there", folder.display());
            Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, REFETCH))
        }
    });
    findings.extend(analysed?.into_iter().flatten());
    Ok(Verification { runtime: runtime.cloned(), pins, findings })
}
