//! `jnipack cache`

use serde_json::json;

use super::output::{Output, table};
use crate::{
    context::Context,
    support::{
        error::{Error, Result},
        store::Part,
        units::{count, human_size},
    },
    upkeep::cache::{self, Described, Inventory},
};

const MOST_ROWS: usize = 40;

/// Show, verify or prune the cache
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  jnipack cache\n  jnipack cache prune")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what the cache holds (the default)
    #[command(after_help = "Example:\n  jnipack cache show --json")]
    Show,
    /// Hash every download, and delete those that are damaged
    #[command(after_help = "Example:\n  jnipack cache verify")]
    Verify,
    /// Delete what no project on this machine needs, once running commands have ended
    #[command(after_help = "Example:\n  jnipack cache prune --dry-run")]
    Prune {
        /// Delete everything, even packages that upstream may have dropped
        #[arg(long)]
        all: bool,
        /// Print, but delete nothing
        #[arg(long)]
        dry_run: bool,
    },
}

/// The table of cache entries, and a line with their number and size.
fn listing(inventory: &Inventory) -> (String, String) {
    let row = |Described { entry, package, in_use, is_root_archive }: &Described| {
        let part = match entry.part {
            Part::Archive => "download",
            Part::Derived => "compressed",
            Part::Unfinished => "unfinished",
            Part::Root => "unpacked",
        };
        let digest = entry.sha256.map(|sha256| format!("{:.12}", sha256.to_string()));
        let user = match package {
            Some(package) => package.to_string(),
            None if *is_root_archive => "the archive of this project's root".to_owned(),
            None if *in_use => "another project's".to_owned(),
            None => "unused".to_owned(),
        };
        [part.to_owned(), digest.unwrap_or_default(), human_size(entry.size), user]
    };
    let mut entries: Vec<_> = inventory.entries.iter().collect();
    let mut rest = Vec::new();
    if entries.len() > MOST_ROWS {
        entries.sort_by_key(|described| std::cmp::Reverse(described.entry.size));
        rest = entries.split_off(MOST_ROWS - 1);
    }
    let mut rows: Vec<_> = entries.into_iter().map(row).collect();
    if !rest.is_empty() {
        let size = human_size(rest.iter().map(|described| described.entry.size).sum());
        let label = format!("{}, which --json lists", count(rest.len(), "smaller file"));
        rows.push([String::new(), String::new(), size, label]);
    }
    let size = human_size(inventory.entries.iter().map(|it| it.entry.size).sum());
    (table(&rows, &[2]), format!("{} ({size})", count(inventory.entries.len(), "file")))
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    match args.action.unwrap_or(Action::Show) {
        Action::Show => {
            let inventory = cache::show(context)?;
            let (rows, total) = listing(&inventory);
            output.result(&inventory, || {
                format!("{rows}{} holds {total}", inventory.folder.display())
            });
        }
        Action::Verify => {
            let (checked, damaged) = cache::verify(context)?;
            let (rows, total) = listing(&damaged);
            output.result(&json!({ "checked": checked, "damaged": damaged.entries }), || {
                format!("{rows}checked {}", count(checked, "download"))
            });
            if !damaged.entries.is_empty() {
                return Err(Error::check(format!("found and deleted damaged downloads: {total}"))
                    .hint("`jnipack fetch` downloads them again"));
            }
        }
        Action::Prune { all, dry_run } => {
            let deleted = cache::prune(context, all, dry_run)?;
            let (rows, total) = listing(&deleted);
            let verb = if dry_run { "would delete" } else { "deleted" };
            output
                .result(&json!({ "deleted": deleted.entries }), || format!("{rows}{verb} {total}"));
        }
    }
    Ok(())
}
