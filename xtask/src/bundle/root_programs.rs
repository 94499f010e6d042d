//! Whether a staged root has the program that a path names.

use std::path::Path;

use super::{layout::Place, verify::REFETCH};
use crate::{
    android::{commands, names::Abi},
    checks::listing::{RootEntry, RootListing, is_mapped},
    project::plan::{Folders, LaunchPlan, RootArchive},
    support::{
        error::{Error, Result},
        paths::{merged, split},
        text::nearest,
    },
    tree,
};

pub fn staged_listing<'a>(
    libs: &Path,
    archives: impl Iterator<Item = &'a RootArchive>,
) -> Result<RootListing> {
    let paths = archives.map(|archive| Place::Archive(&archive.asset).in_folder(libs));
    tree::listing(paths).map_err(|error| error.hint(REFETCH))
}

/// The paths that the launcher links, such as a `[[file]]`'s commands.
pub fn linked_paths(plan: &LaunchPlan) -> impl Iterator<Item = String> {
    plan.links.keys().map(|link| link.fill(&Folders::default()))
}

/// The programs whose paths look most like `path`.
pub fn nearest_programs(listing: &RootListing, path: &str) -> String {
    let is_program = |entry: &RootEntry| entry.can_run() || matches!(entry, RootEntry::Link(_));
    let programs = listing.entries.iter().filter(|(_, entry)| is_program(entry));
    nearest(path, programs.map(|(path, _)| path.as_str()), 3).join(", ")
}

/// Fails unless a new installation can start `path`. Android's own folders are taken on trust.
pub fn require_startable(plan: &LaunchPlan, libs: &Path, abi: Abi, path: &str) -> Result<()> {
    if !is_mapped(path) {
        return Ok(());
    }
    let listing = staged_listing(libs, plan.archives())?;
    let real = merged(&listing.follow(path).unwrap_or_default());
    let is_androids = matches!(split(&real), ("/usr/bin", name) if commands::has(name));
    let fault = match listing.open(&real) {
        Some((_, entry)) if entry.can_run() => return Ok(()),
        Some((_, RootEntry::Folder)) => "is a folder",
        Some(_) => "is not executable",
        None if is_androids || linked_paths(plan).any(|link| link == real) => return Ok(()),
        None => "does not exist",
    };
    let fix = "give a program of the bundle's, or one of Android's by its path in /system/bin";
    let fix = match nearest_programs(&listing, path) {
        none if none.is_empty() => fix.to_owned(),
        close => format!("{fix}; the nearest are {close}"),
    };
    Err(Error::check(format!("the app runs {path}, which {fault} on {abi}")).hint(fix))
}
