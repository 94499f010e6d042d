//! Downloads, verifies, checks and stages a manifest's files.

pub mod choose;
pub mod ignore;
mod planner;
pub mod receipt;
mod stage;

use std::path::PathBuf;

pub use self::stage::Changes;
use self::{choose::RuntimeSelector, receipt::Receipt, stage::Stage};
use crate::{
    app::terminal,
    bundle::{
        check::{Checked, check},
        resolve::{Resolver, new_lock},
        staged::{Staged, StagedFile},
        verify::{require_clean, require_files},
    },
    context::Context,
    project::{Project, lock::Lock, record::Record, shim},
    sources::{Sources, oci::stored_blobs},
    support::{digest::Sha256, error::Result, finding::Finding, text::one_line},
};

pub struct FetchOptions {
    pub out: PathBuf,
    /// The lock must be valid as it is, and no other runtime is tried.
    pub locked: bool,
}

pub struct Fetched {
    pub staged: Staged,
    pub changes: Changes,
    /// None of them fails.
    pub findings: Vec<Finding>,
}

/// Leaves `project.lock` as it is on disk.
pub fn fetch(context: &Context, project: &mut Project, options: &FetchOptions) -> Result<Fetched> {
    let store = context.store()?;
    let editing = if options.locked { None } else { project.lock_for_editing(&store)? };
    require_files(project)?;
    shim::require_current(project)?;
    let asked = project.manifest.runtime(context.runtime.as_ref())?;
    if options.locked {
        project.require_current_lock(asked)?;
    }
    let mut stage = Stage::open(&options.out, &store, &*context.events, editing.as_ref())?;
    let sources = context.sources(project, &store);
    let resolver =
        Resolver { staged: Some(&options.out), ..Resolver::new(&sources, project, &options.out) };
    let selector =
        RuntimeSelector { resolver, previous: stage.previous(), events: &*context.events };
    let may_fall_back = !options.locked && context.runtime.is_none();
    let (runtime, ready) = match selector.choose(asked, may_fall_back) {
        // The manifest's own pins settle the whole lock, so it needs none of the downloads.
        Err(error)
            if error.is_unavailable()
                && project.lock.old_format.is_none()
                && project.manifest.requests().all(|it| project.lock.kept(it).is_some()) =>
        {
            return project.save_lock(project.lock.kept_for(&project.manifest)).and(Err(error));
        }
        chosen => chosen?,
    };
    let roots = resolver.roots()?;
    roots.iter().flat_map(|root| &root.notices).for_each(|notice| context.events.notice(notice));
    for name in roots.first().into_iter().flat_map(|root| &root.unknown_trimmed) {
        if roots.iter().all(|root| root.unknown_trimmed.contains(name)) {
            let name = one_line(name);
            context
                .events
                .notice(&format!("[trim] lists `{name}`, which is no package of this bundle"));
        }
    }
    let Checked { record, findings, .. } = check(project, runtime, &ready, &roots)?;
    require_clean(&findings).map_err(|error| error.hint("nothing was staged"))?;
    let mut lock = new_lock(project, &ready, &roots);
    if lock.pins() != project.lock.pins() && may_fall_back {
        lock = selector.lock_later_runtimes(runtime, lock)?;
    }
    let in_use = in_use(&sources, project, &lock, &record);
    store.keep_for(project.path.as_deref(), &project.name, &in_use);
    let plan = stage.plan(project, ready, roots, &record)?;
    if !options.locked {
        project.save_lock(lock)?;
    }
    let changes = stage.commit(plan)?;
    let fetched =
        Fetched { staged: Staged { folder: options.out.clone(), record }, changes, findings };
    ignore::cover(project, &fetched.staged)?;
    if !fetched.staged.record.roots.is_empty() {
        // Ignore errors: a receipt is only a cache.
        Receipt::keep(context, project, &store, &fetched).ok();
    }
    Ok(fetched)
}

/// What pruning must keep for this project: its archives, and what is made from its staged files.
fn in_use(sources: &Sources, project: &Project, lock: &Lock, record: &Record) -> Vec<Sha256> {
    let wanted = project.manifest.requests().map(|request| lock.wanted(request));
    let archives = wanted.filter_map(|wanted| sources.known_archive(&wanted));
    let terminal = terminal::pins(project);
    let packages = lock.pins().iter().chain(&terminal).filter_map(|pin| pin.archive_sha256);
    let blobs = lock.pins().iter().flat_map(|pin| stored_blobs(sources.store, pin));
    archives
        .chain(packages)
        .chain(blobs)
        .chain(StagedFile::all(record).map(|it| it.content.sha256))
        .collect()
}
