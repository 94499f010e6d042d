//! `jnipack update`

use serde_json::json;

use super::output::Output;
use crate::{
    context::Context,
    support::{
        error::Result,
        units::{count, human_size},
    },
    upkeep::update::{Change, PinnedVersion, UpdateOptions, update},
};

/// Pin newer versions, if the bundle passes the checks with them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  jnipack update
  jnipack update musl
  jnipack update libopencode.so --to 2.2.5")]
pub struct Args {
    /// A file or a package, whose bytes are pinned afresh [default: all that have a newer version]
    name: Option<String>,
    /// This version in place of the newest
    #[arg(long, value_name = "VERSION", requires = "name")]
    to: Option<String>,
    /// Check and print, but write nothing
    #[arg(long)]
    dry_run: bool,
}

fn describe(Change { name, abi, runtime, old, new }: &Change) -> String {
    let runtime: String = runtime.iter().map(|name| format!(" (runtime `{name}`)")).collect();
    let version =
        |it: &PinnedVersion| it.package.version().or(it.version.as_deref()).map(str::to_owned);
    let version = match (version(old), version(new)) {
        (Some(old), Some(new)) if old != new => format!("{old} → {new}"),
        _ => "the same, but its bytes are new".to_owned(),
    };
    let size = match (old.size, new.size.unwrap_or_default()) {
        (Some(old), new) => {
            let sign = if new < old { '-' } else { '+' };
            let change = human_size(new.abs_diff(old));
            format!("{} → {} ({sign}{change})", human_size(old), human_size(new))
        }
        (None, new) => human_size(new),
    };
    let now = new.needed.clone().unwrap_or_default();
    let needs: Vec<_> = match &old.needed {
        Some(before) if *before == now => vec!["the same libraries".to_owned()],
        Some(before) => (now.difference(before).map(|name| format!("+{name}")))
            .chain(before.difference(&now).map(|name| format!("-{name}")))
            .collect(),
        None => {
            now.into_iter().chain(["(the old file is gone, so this is all)".to_owned()]).collect()
        }
    };
    format!(
        "{abi}/{name}{runtime}\n  version  {version}\n  size     {size}\n  needs    {}\n",
        needs.join(" ")
    )
}

pub fn run(Args { name, to, dry_run }: Args, context: &Context, output: &Output) -> Result<()> {
    let changes = update(context, &UpdateOptions { name, to, dry_run })?;
    output.result(&json!({ "changes": changes }), || {
        let summary = match (count(changes.len(), "file"), dry_run) {
            _ if changes.is_empty() => "nothing to update".to_owned(),
            (files, true) => format!("would update {files}"),
            (files, false) => format!("updated {files}; run `jnipack fetch` to stage"),
        };
        changes.iter().map(describe).collect::<String>() + &summary
    });
    Ok(())
}
