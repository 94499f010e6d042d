//! Downloads, verifies, checks and stages a manifest's files.

mod stage;

use std::path::PathBuf;

pub use self::stage::Changes;
use self::stage::Stage;
use super::{
    bundle::{Judged, judge},
    context::Context,
    resolve::{Place, Ready, Resolver, known_entries},
    verify::{require_clean, require_files},
};
use crate::{
    error::{Error, Kind, Result},
    formats::{
        finding::Finding,
        lock::Lock,
        manifest::FileSpec,
        names::RuntimeName,
        record::{Record, Recorded},
        source::Source,
    },
    world::{
        project::Project,
        staged::{Staged, library_path},
        store::Store,
    },
};

pub struct Options {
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
pub fn fetch(context: &Context, project: &mut Project, options: &Options) -> Result<Fetched> {
    require_files(project)?;
    let asked = project.manifest.runtime(context.runtime.as_ref())?;
    let store = context.store()?;
    let mut lock = known_entries(&project.manifest.files, &project.lock);
    if options.locked {
        project.require_current_lock(asked, &lock)?;
    } else {
        forget_changed_paths(context, project, &store, &mut lock)?;
    }
    let stage = Stage::open(&options.out, &*context.events)?;
    let sources = context.sources(project, &store);
    // Stale entries stay in view, since they still fix versions.
    let stale = project.lock.files.iter().filter(|old| !matches!(old.package, Source::Path(_)));
    let versions = Lock::new(lock.files.iter().chain(stale).cloned().collect());
    let resolver = Resolver { sources: &sources, lock: &versions, scratch: &options.out };
    let run = Run { context, project, stage: &stage, resolver };
    let may_fall_back = !options.locked && context.runtime.is_none();
    let (runtime, ready) = run.choose(asked, may_fall_back)?;

    let judged = judge(&ready)?;
    require_clean(&judged.findings).map_err(|error| error.hint("nothing was staged"))?;
    let record = record(project, runtime, &judged);
    let findings = judged.findings;
    lock = lock.with(ready.iter().map(|file| file.locked.clone()));
    if lock != project.lock && may_fall_back {
        lock = run.lock_later_runtimes(runtime, lock)?;
    }
    project.save_lock(lock)?;
    let changes = stage.commit(&store, ready, &record)?;
    Ok(Fetched { staged: Staged { folder: options.out.clone(), record }, changes, findings })
}

/// A `path` is the user's own file, so a change to it is taken up, unless the manifest pins it.
fn forget_changed_paths(
    context: &Context,
    project: &Project,
    store: &Store,
    lock: &mut Lock,
) -> Result<()> {
    for file in &project.manifest.files {
        if let (Source::Path(path), Some(locked)) = (&file.source, lock.entry(file))
            && let Some(now) = store.content_of(&project.resolve(path))?
            && Some(now.sha256) != locked.archive_sha256
        {
            context.events.notice(&format!("{path} has changed since it was locked"));
            lock.files.retain(|locked| !locked.is_for(file));
        }
    }
    Ok(())
}

struct Run<'a> {
    context: &'a Context,
    project: &'a Project,
    stage: &'a Stage<'a>,
    resolver: Resolver<'a>,
}

impl<'a> Run<'a> {
    /// The file as it is staged, if that is what the lock pins.
    fn in_place(&self, file: &FileSpec) -> Result<Option<Ready>> {
        let Some(locked) = self.resolver.lock.entry(file) else { return Ok(None) };
        let store = self.resolver.sources.store;
        if let Source::Path(path) = &file.source
            && store.content_of(&self.project.resolve(path))?.map(|it| it.sha256)
                != locked.archive_sha256
        {
            return Ok(None);
        }
        let path = library_path(self.stage.folder, file.abi, &file.name);
        let Some(pinned) = locked.expected_sha256(self.stage.previous.as_ref()) else {
            return Ok(None);
        };
        let content = store.content_of(&path)?;
        let content = content
            .filter(|it| it.sha256 == pinned && locked.size.is_none_or(|size| size == it.size));
        let (spec, locked) = (file.clone(), locked.clone());
        Ok(content.map(|content| Ready { spec, locked, content, place: Place::Staged(path) }))
    }

    /// The manifest's own files, or one runtime's.
    fn gather(&self, runtime: Option<&RuntimeName>) -> Result<Vec<Ready>> {
        let (mut ready, mut absent) = (Vec::new(), Vec::new());
        for file in self.project.manifest.files_of(runtime) {
            match self.in_place(file)? {
                Some(found) => ready.push(found),
                None => absent.push(file),
            }
        }
        ready.extend(self.resolver.gather(&absent)?);
        Ok(ready)
    }

    /// The staged runtime and its bundle, if every file of it is as the lock pins it.
    fn intact(&self) -> Result<Option<(&'a RuntimeName, Vec<Ready>)>> {
        let manifest = &self.project.manifest;
        let staged = self.stage.previous.as_ref().and_then(|record| record.runtime.as_ref());
        let Some(runtime) = manifest.runtimes.iter().find(|name| Some(*name) == staged) else {
            return Ok(None);
        };
        let ready = manifest.bundle(Some(runtime)).into_iter().map(|file| self.in_place(file));
        Ok(ready.collect::<Result<Option<_>>>()?.map(|ready| (runtime, ready)))
    }

    fn choose(
        &self,
        first: Option<&'a RuntimeName>,
        may_fall_back: bool,
    ) -> Result<(Option<&'a RuntimeName>, Vec<Ready>)> {
        let Some(first) = first else { return Ok((None, self.gather(None)?)) };
        if may_fall_back && let Some((staged, ready)) = self.intact()? {
            if staged != first {
                self.context.events.notice(&format!(
                    "runtime `{staged}` is staged, not the first choice `{first}`; `jnipack fetch --runtime {first}` tries that again"
                ));
            }
            return Ok((Some(staged), ready));
        }
        let (own, runtime) = std::thread::scope(|scope| {
            let runtime = scope.spawn(|| self.first_obtainable(first, may_fall_back));
            (self.gather(None), runtime.join().expect("gathering does not panic"))
        });
        match (own, runtime) {
            (Ok(own), Ok((runtime, files))) => {
                Ok((Some(runtime), own.into_iter().chain(files).collect()))
            }
            (Err(own), Err(runtime)) => Err(own.or_graver(runtime)),
            (Err(error), _) | (_, Err(error)) => Err(error),
        }
    }

    fn runtimes_after(&self, runtime: Option<&RuntimeName>) -> &'a [RuntimeName] {
        let all = &self.project.manifest.runtimes;
        all.iter().position(|name| Some(name) == runtime).map_or(&[], |at| &all[at + 1..])
    }

    fn first_obtainable(
        &self,
        runtime: &'a RuntimeName,
        may_fall_back: bool,
    ) -> Result<(&'a RuntimeName, Vec<Ready>)> {
        match (self.gather(Some(runtime)), self.runtimes_after(Some(runtime)).first()) {
            (Ok(ready), _) => Ok((runtime, ready)),
            (Err(error), Some(next)) if error.kind == Kind::Unavailable && may_fall_back => {
                let notice = format!(
                    "runtime `{runtime}` cannot be obtained, so `{next}` is tried in its place: {error}"
                );
                self.context.events.notice(&notice);
                self.first_obtainable(next, may_fall_back)
            }
            (Err(mut error), next) => {
                if let (Kind::Unavailable, Some(next), Some(hint)) =
                    (error.kind, next, &mut error.hint)
                {
                    *hint += &format!("; or choose the next runtime with `--runtime {next}`");
                }
                Err(error.about(format!("runtime `{runtime}`")))
            }
        }
    }

    /// Pins the fallbacks while the lock is being written anyway, so that the machine that needs one
    /// finds it locked.
    fn lock_later_runtimes(&self, chosen: Option<&RuntimeName>, mut lock: Lock) -> Result<Lock> {
        for runtime in self.runtimes_after(chosen) {
            let files = self.project.manifest.files_of(Some(runtime));
            let unlocked: Vec<_> = files.filter(|file| lock.entry(file).is_none()).collect();
            match self.resolver.gather(&unlocked) {
                Ok(ready) => lock = lock.with(ready.into_iter().map(|file| file.locked)),
                Err(error @ Error { kind: Kind::Unavailable, .. }) => {
                    let notice = format!(
                        "runtime `{runtime}` is left out of the lock until it is first used: {error}"
                    );
                    self.context.events.notice(&notice);
                }
                Err(error) => return Err(error.about(format!("runtime `{runtime}`"))),
            }
        }
        Ok(lock)
    }
}

fn record(project: &Project, runtime: Option<&RuntimeName>, judged: &Judged) -> Record {
    let files =
        judged.files.iter().map(|(Ready { spec, locked, content, .. }, analysis)| Recorded {
            name: spec.name.clone(),
            abi: spec.abi,
            origin: locked.package.clone(),
            version: spec.version_in(&locked.package),
            member: locked.member.clone(),
            archive_sha256: locked.archive_sha256,
            size: content.size,
            sha256: content.sha256,
            upstream_sha256: locked.sha256.filter(|upstream| *upstream != content.sha256),
            provides: spec.provides.clone(),
            role: analysis.role,
            launch: analysis.launch,
        });
    Record::new(project.name.clone(), runtime.cloned(), project.manifest.min_sdk, files.collect())
}
