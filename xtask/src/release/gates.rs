//! The gates that check the finished APK and the project around it.

use std::{collections::BTreeSet, io::Write, path::Path};

use rayon::prelude::*;

use super::documents::{
    Outcome,
    probed::{AllowedFinding, ProbeRun, Probed},
};
use crate::{
    apk::{checks::SignerPolicy, play, verify},
    bundle::{layout::Place, package::AppPackage, verify::require_clean},
    context::Context,
    probe::{self, ProbeOptions, coverage::Coverage, report::ProbeReport},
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

/// Verifies the finished APK. `signer` is None for one that is to be signed elsewhere.
pub fn verify_apk(
    context: &Context,
    project: &Project,
    apk: &Path,
    signer: Option<Sha256>,
) -> Result<(Vec<AllowedFinding>, Outcome)> {
    let policy = SignerPolicy::new(signer, true);
    let mut findings =
        verify::archive(context, project, &[apk.to_owned()], &[], policy)?.0.findings;
    play::enforce(&mut findings);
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
    let allowed: Vec<_> = findings.into_iter().filter(|it| it.allowed).map(Into::into).collect();
    for (number, noun) in [(warnings, "warning"), (allowed.len(), "allowed finding")] {
        if number > 0 {
            detail += &format!("; {}", count(number, noun));
        }
    }
    Ok((allowed, Outcome::passed(detail)))
}

/// Lays the files at `places` of the APK's bundle out in `folder`, as `fetch` would.
pub fn unpack(apk: &Path, places: &[Place], folder: &Path) -> Result<()> {
    let bytes = files::map(apk)?;
    let package = AppPackage::parse(&bytes)?;
    places.par_iter().with_max_len(1).try_for_each(|&place| {
        let lacking = || Error::check(format!("the APK lacks {}", package.layout.path(place)));
        let entry = package.entry(place).ok_or_else(lacking)?;
        let path = place.in_folder(folder);
        path.parent().map(fs_err::create_dir_all).transpose()?;
        let mut file = fs_err::File::create(path)?;
        entry.extract(|bytes| file.write_all(bytes))
    })
}

/// Runs the probes. The result names no device, so that the release stays reproducible.
pub fn probes(
    context: &Context,
    project: &Project,
    record: &Record,
    libs: &Path,
    options: &ProbeOptions,
    show: &dyn Fn(&ProbeReport),
) -> Result<(Probed, Outcome)> {
    let coverage = Coverage::plan(project, Some(record), options)?;
    for left in &coverage.unprobed {
        context.events.notice(&format!("{} is not probed: {}", left.abi, left.why));
    }
    let mut probed = Probed { runs: Vec::new(), unprobed_abis: coverage.unprobed };
    let mut told = BTreeSet::new();
    for run in &coverage.runs {
        let mut report = probe::run(context, project, libs, run)?;
        // The other runs cover the other ABIs.
        report.unprobed_abis.clear();
        show(&report);
        let place = format!("{} at API {}", report.abi, report.api);
        report.verdict().map_err(|error| error.about(place))?;
        let gaps = report.not_enforced_text();
        if !gaps.is_empty() && told.insert(gaps.clone()) {
            context.events.notice(gaps.trim_end());
        }
        probed.runs.push(ProbeRun::of(&report));
    }
    let outcome = Outcome::passed(probed.summary());
    Ok((probed, outcome))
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

pub fn docs(context: &Context, project: &Project) -> Result<Outcome> {
    let files = docs::of_project(project)?;
    if files.is_empty() {
        return Ok(Outcome::unused("the project has no document with markers"));
    }
    let documents = docs::review(context, project, &files)?;
    docs::verdict(&documents).map_err(|mut error| {
        for document in documents.iter().filter(|document| document.stale) {
            error.message += &format!("\n{}", document.diff.trim_end());
        }
        error
    })?;
    Ok(Outcome::passed(format!("{} up to date", count(documents.len(), "document"))))
}
