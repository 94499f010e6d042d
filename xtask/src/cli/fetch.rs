//! `jnipack fetch`

use std::path::PathBuf;

use serde_json::json;

use super::output::{Output, findings_text, table};
use crate::{
    bundle::layout::Layout,
    context::Context,
    fetch::{FetchOptions, Fetched, fetch},
    support::{
        error::Result,
        finding::Severity,
        units::{count, human_size},
    },
};

/// Download, verify, check and stage the manifest's files
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  jnipack fetch\n  jnipack fetch --locked --runtime alpine --out app/src/main/jniLibs"
)]
pub struct Args {
    /// Stage into DIR/<abi>/ [default: the manifest's `out`, else jniLibs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Refuse a missing or stale lock, and never fall back to another runtime
    #[arg(long)]
    locked: bool,
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let mut project = context.project()?;
    let options = FetchOptions { out: project.libs(args.out.as_deref()), locked: args.locked };
    let Fetched { staged, changes, mut findings } = fetch(context, &mut project, &options)?;
    let record = &staged.record;
    let changed = !changes.written.is_empty() || !changes.removed.is_empty();
    let result = json!({
        "out": staged.folder.display().to_string(),
        "runtime": record.runtime,
        "changed": changed,
        "files": record.files,
        "findings": findings,
    });
    output.result(&result, || {
        let runtime =
            record.runtime.as_ref().map(|name| format!(", runtime `{name}`")).unwrap_or_default();
        let size = human_size(record.files.iter().map(|file| file.size).sum());
        let summary = format!("{} ({size}{runtime})", count(record.files.len(), "file"));
        if !changed {
            return format!("{} is up to date: {summary}", staged.folder.display());
        }
        let rows: Vec<_> = record
            .files
            .iter()
            .map(|file| [Layout::Folder.path(file), human_size(file.size), file.origin.to_string()])
            .collect();
        let removed = changes.removed.iter().map(|path| format!("removed {}\n", path.display()));
        findings.retain(|finding| finding.severity != Severity::Note && !finding.allowed);
        let before = findings_text(&findings) + &removed.collect::<String>() + &table(&rows, &[1]);
        format!("{before}staged {summary} in {}", staged.folder.display())
    });
    Ok(())
}
