//! The gates that check the finished APK and the project around it.

use std::{io::Write, path::Path};

use super::steps::Outcome;
use crate::{
    apk::verify,
    bundle::{layout::Place, package::AppPackage, verify::require_clean},
    context::Context,
    probe::report::ProbeReport,
    project::{Project, record::Record},
    report::{budgets, docs, model::SizeReport},
    support::{
        digest::Sha256,
        error::{Error, Result},
        files,
        finding::Severity,
        units::count,
    },
};

/// `signer` is None for an APK that is to be signed elsewhere.
pub fn verify_apk(
    context: &Context,
    project: &Project,
    apk: &Path,
    signer: Option<Sha256>,
) -> Result<Outcome> {
    let options = verify::VerifyOptions {
        cert_sha256: signer,
        allow_unsigned: signer.is_none(),
        ..Default::default()
    };
    let findings = verify::archive(context, project, apk, &options)?.findings;
    require_clean(&findings)?;
    let mut warnings = 0;
    for finding in findings.iter().filter(|it| it.severity == Severity::Warning && !it.allowed) {
        context.events.notice(&format!("[{}] {}: {}", finding.code, finding.file, finding.cause));
        warnings += 1;
    }
    let mut detail = match signer {
        Some(_) => "pins, links, manifest and signature".to_owned(),
        None => "pins, links and manifest; the signature was skipped by --unsigned".to_owned(),
    };
    let allowed = findings.iter().filter(|it| it.allowed).count();
    for (number, noun) in [(warnings, "warning"), (allowed, "allowed finding")] {
        if number > 0 {
            detail += &format!("; {}", count(number, noun));
        }
    }
    Ok(Outcome::passed(detail))
}

/// Lays the APK's bundle out in `folder` as `fetch` would.
pub fn unpack(apk: &Path, record: &Record, folder: &Path) -> Result<()> {
    let bytes = files::map(apk)?;
    let package = AppPackage::parse(&bytes)?;
    for place in record.files.iter().map(Place::from).chain([Place::RECORD]) {
        let lacking = || Error::check(format!("the APK lacks {}", package.layout.path(place)));
        let entry = package.entry(place).ok_or_else(lacking)?;
        let path = place.in_folder(folder);
        path.parent().map(fs_err::create_dir_all).transpose()?;
        let mut file = fs_err::File::create(path)?;
        entry.extract(|bytes| file.write_all(bytes))?;
    }
    Ok(())
}

/// Says what ran and where, but not on which device, so that the release stays reproducible.
pub fn probes(project: &Project, report: &ProbeReport) -> Result<Outcome> {
    report.verdict()?;
    let names: Vec<_> = report.probes.iter().map(|probe| probe.name.as_str()).collect();
    let place = if report.serial.is_none() { "under the emulator" } else { "in a device's shell" };
    let mut detail = format!("{} {place}: {}", report.abi, names.join(", "));
    if !report.skipped.is_empty() {
        detail += &format!("; not run: {}", report.skipped.join(", "));
    }
    let others = project.manifest.abis.iter().filter(|abi| **abi != report.abi);
    detail.extend(others.map(|abi| format!("; {abi} was not probed")));
    Ok(Outcome::passed(detail))
}

pub fn budgets(project: &Project, report: &SizeReport) -> Result<Outcome> {
    budgets::verdict(&report.budgets)?;
    let names: Vec<_> = report.budgets.iter().map(|it| it.budget.as_str()).collect();
    let lacks_baseline = project.manifest.budgets.growth.is_some() && report.comparison.is_none();
    let growth = "growth was not checked, for lack of a baseline";
    Ok(match (&names[..], lacks_baseline) {
        ([], false) => Outcome::unused("the manifest sets none"),
        ([], true) => Outcome::unused(growth),
        (_, false) => Outcome::passed(names.join(", ")),
        (_, true) => Outcome::passed(format!("{}; {growth}", names.join(", "))),
    })
}

pub fn docs(project: &Project) -> Result<Outcome> {
    let files = docs::of_project(project)?;
    if files.is_empty() {
        return Ok(Outcome::unused("the project has no document with markers"));
    }
    let documents = docs::review(project, &files)?;
    docs::verdict(&documents).map_err(|mut error| {
        for document in documents.iter().filter(|document| document.stale) {
            error.message += &format!("\n{}", document.diff.trim_end());
        }
        error
    })?;
    Ok(Outcome::passed(format!("{} up to date", count(documents.len(), "document"))))
}
