//! Answers a `fetch` that has nothing to do from the last one's result. With packages,
//! checking every file again would take a hundred times as long.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Fetched, choose::fallback_notice};
use crate::{
    android::names::RuntimeName,
    bundle::{edited, inputs::Inputs, layout::Place, staged::StagedFile},
    context::Context,
    project::{Project, record::Record, shim},
    support::{
        digest::Content,
        error::Result,
        files, git,
        store::{Snapshot, Store},
    },
    tree::local_folders,
};

/// What a staging folder holds.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub files: usize,
    pub packages: usize,
    pub folders: usize,
    pub size: u64,
    pub runtime: Option<RuntimeName>,
}

impl Summary {
    pub fn of(record: &Record) -> Summary {
        let parts = record.roots.values().flat_map(|root| root.shipped());
        let folders = parts.clone().filter(|part| part.is_folder()).count();
        Summary {
            files: StagedFile::all(record).count(),
            packages: parts.count() - folders,
            folders,
            size: StagedFile::all(record).map(|file| file.content.size).sum(),
            runtime: record.runtime.clone(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub out: PathBuf,
    pub summary: Summary,
    /// As JSON, which only `--json` needs to parse.
    pub findings: String,
    is_default_out: bool,
    /// A `fetch` without --locked rewrites such a lock.
    is_lock_old: bool,
    /// Set if the staged runtime is not the first choice.
    fallback_notice: Option<String>,
}

/// The key includes the working folder, since paths may be relative, and the executable, since
/// another jnipack may check otherwise.
fn key(context: &Context, manifest: Option<&Path>) -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let folder = std::env::current_dir().ok()?;
    let built_in = context.manifest.as_ref().filter(|_| manifest.is_none());
    Some(format!("fetch {program:?} {folder:?} {manifest:?} {built_in:?} {:?}", context.runtime))
}

impl Receipt {
    /// The last `fetch` into `out`, if nothing was touched since. Any trouble is left for a whole
    /// `fetch` to report.
    pub fn find(context: &Context, out: Option<&Path>) -> Option<Receipt> {
        let manifest = Project::locate(context.manifest.as_deref()).ok()?;
        let receipt: Receipt =
            context.store().ok()?.receipt(&key(context, manifest.as_deref())?)?;
        out.map_or(receipt.is_default_out, |out| out == receipt.out).then_some(receipt)
    }

    /// Like `find`, if another `fetch` would have nothing to do. Gives the notice that it would give.
    pub fn instead_of_fetch(
        context: &Context,
        out: Option<&Path>,
        is_locked: bool,
    ) -> Option<Receipt> {
        let has_work =
            |it: &Receipt| if is_locked { it.fallback_notice.is_some() } else { it.is_lock_old };
        let receipt = Receipt::find(context, out).filter(|it| !has_work(it))?;
        receipt.fallback_notice.iter().for_each(|notice| context.events.notice(notice));
        Some(receipt)
    }

    pub(super) fn keep(
        context: &Context,
        project: &Project,
        store: &Store,
        fetched: &Fetched,
    ) -> Result<()> {
        let Fetched { staged, findings, .. } = fetched;
        let Some(key) = key(context, project.path.as_deref()) else { return Ok(()) };
        let watched = || watched(project, &staged.folder, &staged.record);
        let snapshot = Snapshot::take(watched()?);
        project.listings.forget();
        if !is_unchanged(project, store, &staged.folder, &staged.record)?
            || watched()? != snapshot.paths
        {
            return Ok(());
        }
        let first = project.manifest.runtime(context.runtime.as_ref())?;
        let runtimes = staged.record.runtime.as_ref().zip(first);
        let receipt = Receipt {
            out: staged.folder.clone(),
            summary: Summary::of(&staged.record),
            findings: serde_json::to_string(findings).expect("findings hold only strings"),
            is_default_out: staged.folder == project.libs(None),
            is_lock_old: project.lock.old_format.is_some(),
            fallback_notice: runtimes.and_then(|(staged, first)| fallback_notice(staged, first)),
        };
        store.set_receipt(&key, &snapshot, &receipt);
        Ok(())
    }
}

/// Every file that the result rests on, and every folder in which a new file would matter.
fn watched(project: &Project, out: &Path, record: &Record) -> Result<Vec<PathBuf>> {
    let mut paths = vec![std::env::current_exe()?, out.to_owned(), Place::RECORD.in_folder(out)];
    paths.extend(StagedFile::all(record).map(|file| file.place.in_folder(out)));
    paths.extend(Inputs::of(project).paths().map(Path::to_owned));
    paths.extend(shim::possible_copies(project));
    paths.push(project.resolve(git::IGNORE_FILE));
    for folder in local_folders(project) {
        paths.extend_from_slice(&folder?.watched);
    }
    Ok(paths)
}

/// Whether all is still as `fetch` saw or left it.
fn is_unchanged(project: &Project, store: &Store, out: &Path, record: &Record) -> Result<bool> {
    let is_same = |file: &StagedFile| {
        store.content_of(&file.place.in_folder(out)).is_ok_and(|it| it == Some(file.content))
    };
    if !Vec::from_iter(StagedFile::all(record)).par_iter().all(is_same) {
        return Ok(false);
    }
    let written = Content::of(record.to_json().as_bytes());
    Ok(files::content(&Place::RECORD.in_folder(out))? == Some(written)
        && edited::changed(project, store, record)?.is_empty()
        && project.is_as_on_disk()?
        && shim::require_current(project).is_ok())
}
