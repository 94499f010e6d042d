//! Hashes every staged byte against the pins, then runs every check.

use std::{io::ErrorKind, path::Path};

use memmap2::Mmap;
use rayon::prelude::*;

use super::{
    entry::{Pin, STALE_RECORD},
    layout::MAX_LIBRARIES,
    model::Expected,
    staged::{Staged, library_path},
};
use crate::{
    android::names::{Abi, RuntimeName},
    context::Context,
    project::{Project, record},
    support::{
        error::{Error, Result},
        files,
        finding::{Finding, Severity},
        units::count,
    },
};

pub const REFETCH: &str = "run `jnipack fetch`";

/// Staging or checking nothing is a failure.
pub fn require_files(project: &Project) -> Result<()> {
    if project.manifest.files.is_empty() {
        return Err(Error::usage(format!("{} lists no files", project.label()))
            .hint("add a program with `jnipack add`"));
    }
    Ok(())
}

/// Beside other ABIs, a name alone would not say which file a finding is about.
pub fn prefix_abi(abi: Abi, findings: &mut [Finding]) {
    for finding in findings {
        finding.file = format!("{abi}/{}", finding.file);
    }
}

/// Maps a file that was found in a folder. Nobody writes to a FIFO there, so it is refused.
pub fn map_found(path: &Path) -> Result<Mmap> {
    let file = files::open(path)?.ok_or_else(|| {
        Error::environment(format!("{} is a link to nothing", path.display()))
            .hint("restore its target, or remove it")
    })?;
    files::map_file(file.file()).map_err(|error| error.about(path.display()))
}

/// Every file in one ABI's folder: the app's own libraries go into the APK with ours.
fn map_abi_folder(folder: &Path) -> Result<Vec<(String, Mmap)>> {
    let entries = match fs_err::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut found = Vec::new();
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !entry.path().is_dir() {
            found.push((name, map_found(&entry.path())?));
        }
        if found.len() > MAX_LIBRARIES {
            let folder = folder.display();
            return Err(Error::check(format!(
                "{folder} is over the limit of {MAX_LIBRARIES} files"
            ))
            .hint("check that this is the right folder"));
        }
    }
    Ok(found)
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
    let expected = Expected::new(context, project, record.as_ref())?;
    let path = |pin: &Pin| library_path(folder, pin.abi, &pin.name);
    let hash = |pin: &Pin| Ok(pin.compare(files::content(&path(pin))?, REFETCH));
    let analyse = |abi: Abi| {
        let files = map_abi_folder(&folder.join(abi.as_str()))?;
        Ok(expected.analyse(abi, files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]))))
    };
    let (hashed, analyses) = rayon::join(
        || expected.pins.par_iter().with_max_len(1).map(hash).collect::<Result<Vec<_>>>(),
        || project.manifest.abis.iter().copied().map(analyse).collect::<Result<Vec<_>>>(),
    );
    let analyses = analyses?;
    let mut findings: Vec<_> = hashed?.into_iter().flatten().collect();
    findings.extend(match &record {
        Some(record) => expected.check_record(record, &analyses, REFETCH),
        None => {
            let cause = format!("{} has no record, so nothing was staged there", folder.display());
            Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, REFETCH))
        }
    });
    for (abi, mut analysis) in analyses {
        if project.manifest.abis.len() > 1 {
            prefix_abi(abi, &mut analysis.findings);
        }
        findings.extend(analysis.findings);
    }
    Ok(Verification { runtime: expected.runtime.cloned(), pins: expected.pins, findings })
}
