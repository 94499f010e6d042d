//! Measures a staged folder or an APK, compares it with a baseline, and applies the budgets.

pub mod docs;
mod inside;
pub mod measure;

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use super::context::Context;
use crate::{
    error::{Error, Result},
    formats::report::Report,
    world::{files, project::Project, staged::Staged},
};

/// The JSON report's name in a release folder.
pub const RELEASED_REPORT: &str = "size-report.json";

pub struct Options {
    pub libs: Option<PathBuf>,
    pub apk: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
}

/// Opens a JSON report, an APK or a release folder.
pub fn baseline(project: &Project, path: &Path) -> Result<Report> {
    let path = if path.is_dir() { path.join(RELEASED_REPORT) } else { path.to_owned() };
    let Some(file) = files::open(&path)? else {
        return Err(Error::usage(format!("the baseline {} does not exist", path.display()))
            .hint("give an APK, a release's folder, or the output of `report --format json`"));
    };
    let mut magic = Vec::new();
    file.take(2).read_to_end(&mut magic)?;
    if magic == b"PK" {
        return measure::apk(project, &path);
    }
    Report::parse(&path.display().to_string(), &files::read_text(&path)?.unwrap_or_default())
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

pub fn run(context: &Context, project: &Project, options: &Options) -> Result<Report> {
    let baseline = options.baseline.as_ref().map(|path| baseline(project, path)).transpose()?;
    let mut report = match &options.apk {
        Some(apk) => measure::apk(project, apk)?,
        None => {
            let staged = Staged::open(&project.libs(options.libs.as_deref()))?;
            require_runtime(context, &staged)?;
            measure::staged(context, &staged)?
        }
    };
    if baseline.is_none() && project.manifest.budgets.growth.is_some() {
        context.events.notice("the growth budget is not checked without --baseline");
    }
    report.assess(baseline.as_ref(), &project.manifest.budgets);
    Ok(report)
}
