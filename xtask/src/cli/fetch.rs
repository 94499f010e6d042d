//! `jnipack fetch`

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::output::{Output, findings_text, table};
use crate::{
    apk::keys::unshipped::require_unshipped,
    bundle::{layout::Layout, staged::Staged},
    context::Context,
    fetch::{
        FetchOptions, Fetched, fetch,
        receipt::{Receipt, Summary},
    },
    project::record::Record,
    support::{
        error::{Error, Result},
        files,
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
    /// A keystore that signs the app, and so must not be among what is staged
    #[arg(long, value_name = "FILE")]
    signing_key: Vec<PathBuf>,
}

fn require_keys_unshipped(keys: &[PathBuf], folder: &Path) -> Result<()> {
    let mut contents = Vec::new();
    for key in keys {
        contents.extend(files::content(key)?);
    }
    if contents.is_empty() { Ok(()) } else { require_unshipped(&Staged::open(folder)?, &contents) }
}

/// The most removals to list. The rest are counted, since one package can take hundreds with it.
const MAX_LISTED_REMOVALS: usize = 20;

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    if let Some(receipt) = Receipt::instead_of_fetch(context, args.out.as_deref(), args.locked) {
        require_keys_unshipped(&args.signing_key, &receipt.out)?;
        let mut result = Value::Null;
        if output.is_json() {
            let findings = serde_json::from_str(&receipt.findings).map_err(Error::environment)?;
            result = result_json(&Staged::open(&receipt.out)?, false, findings);
        }
        output.result(&result, || up_to_date(&receipt.out, &receipt.summary));
        return Ok(());
    }
    let mut project = context.project()?;
    let options = FetchOptions { out: project.libs(args.out.as_deref()), locked: args.locked };
    let Fetched { staged, changes, mut findings } = fetch(context, &mut project, &options)?;
    require_keys_unshipped(&args.signing_key, &staged.folder)?;
    let changed = !changes.written.is_empty() || !changes.removed.is_empty();
    let result = output.is_json().then(|| result_json(&staged, changed, json!(findings)));
    output.result(&result, || {
        let summary = Summary::of(&staged.record);
        if !changed {
            return up_to_date(&staged.folder, &summary);
        }
        let removed = match changes.removed.len() {
            many if many > MAX_LISTED_REMOVALS => format!("removed {}\n", count(many, "file")),
            _ => changes.removed.iter().map(|it| format!("removed {}\n", it.display())).collect(),
        };
        findings.retain(|finding| finding.severity != Severity::Note && !finding.allowed);
        let before = findings_text(&findings) + &removed + &table(&rows(&staged.record), &[1]);
        format!("{before}staged {} in {}", summary_text(&summary), staged.folder.display())
    });
    Ok(())
}

fn result_json(Staged { folder, record }: &Staged, changed: bool, findings: Value) -> Value {
    let mut result = json!({
        "out": folder.display().to_string(),
        "runtime": record.runtime,
        "changed": changed,
        "files": record.files,
        "findings": findings,
    });
    if !record.roots.is_empty() {
        result["roots"] = json!(record.roots);
    }
    result
}

fn summary_text(Summary { files, packages, folders, size, runtime }: &Summary) -> String {
    let mut details = vec![human_size(*size)];
    details.extend((*packages > 0).then(|| count(*packages, "package")));
    details.extend((*folders > 0).then(|| count(*folders, "folder")));
    details.extend(runtime.as_ref().map(|name| format!("runtime `{name}`")));
    format!("{} ({})", count(*files, "file"), details.join(", "))
}

fn up_to_date(folder: &Path, summary: &Summary) -> String {
    format!("{} is up to date: {}", folder.display(), summary_text(summary))
}

/// One row for each of the manifest's files, packages and folders, and one for all dependencies.
fn rows(record: &Record) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    let mut elf_sizes = HashMap::<_, u64>::new();
    for file in &record.files {
        match &file.package {
            Some(package) => *elf_sizes.entry((file.abi, package)).or_default() += file.size,
            None => rows.push([
                Layout::Folder.path(file),
                human_size(file.size),
                file.origin.to_string(),
            ]),
        }
    }
    for (abi, root) in &record.roots {
        let mut dependencies = Vec::new();
        for package in root.shipped() {
            let size = package.data_size + elf_sizes.get(&(*abi, &package.name)).unwrap_or(&0);
            match package.needed_by {
                Some(_) => dependencies.push(size),
                None => rows.push([
                    format!("{abi}: {}", package.name),
                    human_size(size),
                    package.origin.to_string(),
                ]),
            }
        }
        if !dependencies.is_empty() {
            let name = format!("{abi}: {}", count(dependencies.len(), "other package"));
            rows.push([name, human_size(dependencies.iter().sum()), "dependencies".to_owned()]);
        }
    }
    rows
}
