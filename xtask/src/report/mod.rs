//! Measures a staged folder or an APK, compares it with a baseline, and applies the budgets.

mod advice;
pub mod budgets;
pub mod compare;
pub mod docs;
mod inside;
pub mod markers;
pub mod measure;
pub mod model;
pub mod packages;
pub mod render;

use std::path::{Path, PathBuf};

use self::model::SizeReport;
use crate::{
    bundle::{
        Bundle,
        found::{self, FoundFile, map_found},
        resolve::Trust,
        staged::Staged,
        verify::REFETCH,
    },
    context::Context,
    project::Project,
    support::{
        error::{Error, Result},
        files,
        text::{MAX_GENERATED_TEXT, decode, require_readable},
        units::human_size,
    },
};

/// The JSON report's name in a release folder.
pub const RELEASED_REPORT: &str = "size-report.json";

pub struct ReportOptions {
    pub libs: Option<PathBuf>,
    pub apk: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
}

/// Opens a JSON report, an APK or a release folder.
pub fn baseline(project: &Project, path: &Path) -> Result<SizeReport> {
    let is_folder = path.is_dir();
    let path = if is_folder { path.join(RELEASED_REPORT) } else { path.to_owned() };
    if !path.exists() {
        return Err(Error::usage(format!("the baseline {} does not exist", path.display()))
            .hint("give an APK, a release's folder, or the output of `report --format json`"));
    }
    let bytes = if is_folder { map_found(&path)? } else { files::map(&path)? };
    let about = |error: Error| error.about(path.display());
    if bytes.starts_with(b"PK") {
        return measure::archive(project, &bytes).map_err(about);
    }
    if bytes.len() as u64 > MAX_GENERATED_TEXT {
        let message =
            format!("{} is over the limit of {}", path.display(), human_size(MAX_GENERATED_TEXT));
        return Err(Error::usage(message).hint("check that this is the right file"));
    }
    SizeReport::parse(&path.display().to_string(), &decode(&bytes).map_err(about)?)
}

/// Sizes of one runtime must not pass for those of the one that was asked for.
fn require_runtime(context: &Context, staged: &Staged) -> Result<()> {
    match (&context.runtime, &staged.record.runtime) {
        (Some(asked), Some(found)) if asked != found => {
            let folder = staged.folder.display();
            Err(Error::usage(format!("{folder} holds runtime `{found}`, not `{asked}`"))
                .hint(format!("run `jnipack fetch --runtime {asked}` first")))
        }
        _ => Ok(()),
    }
}

fn require_record(context: &Context, project: &Project, staged: &Staged) -> Result<()> {
    let bundle = Bundle::locked(context, project, Some(&staged.record), Trust::Store)?;
    let mut analyses = Vec::new();
    // Only the files can tell whether a folder without the starter should have it.
    if staged.record.starter_abis().next().is_none() {
        for &abi in &project.manifest.abis {
            let files = found::in_abi_folder(&staged.folder.join(abi.as_str()))?;
            analyses.push(bundle.analyse(abi, files.iter().map(FoundFile::named_bytes)));
        }
    }
    bundle.require_record(&staged.record, &analyses, REFETCH)
}

pub fn run(context: &Context, project: &Project, options: &ReportOptions) -> Result<SizeReport> {
    let baseline = options.baseline.as_ref().map(|path| baseline(project, path)).transpose()?;
    let mut report = match &options.apk {
        Some(apk) => measure::apk(project, apk)?,
        None => {
            let staged = Staged::open(&project.libs(options.libs.as_deref()))?;
            require_runtime(context, &staged)?;
            require_record(context, project, &staged)?;
            let report = measure::staged(context, project, &staged)?;
            // Ignore errors: a machine may have only the staged files.
            advice::to_trim(context, project, &staged)
                .iter()
                .flatten()
                .for_each(|it| context.events.notice(it));
            report
        }
    };
    advice::about_play(&report).iter().for_each(|warning| context.events.notice(warning));
    if baseline.is_none() && project.manifest.budgets.growth.is_some() {
        context.events.notice("the growth budget is not checked without --baseline");
    }
    report.assess(baseline.as_ref(), &project.manifest.budgets);
    // Its JSON may be given as a baseline.
    require_readable("the size report", report.to_json().len(), MAX_GENERATED_TEXT)?;
    Ok(report)
}
