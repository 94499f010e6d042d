//! Adds a package's programs to the manifest, with every library that they need.

mod closure;
mod discover;
mod local;
mod naming;

use std::path::Path;

use serde::Serialize;

pub use self::discover::AddRequest;
use self::{
    closure::{Draft, file_from},
    discover::{Contents, Native, discover},
    naming::{free_commands, free_name},
};
use super::ignore::IgnoreFile;
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    bundle::{
        resolve::{Resolver, known_entries, with_stale},
        staged::Staged,
        verify::require_clean,
    },
    context::Context,
    elf::Libc,
    fetch::choose::RuntimeSelector,
    project::{
        Project,
        embedded::WITH_PORTABLE_RUNTIME,
        manifest::{FileSpec, Manifest},
    },
    sources::{
        alpine::Repositories,
        source::{Source, SourceKind},
    },
    support::{
        error::{Error, Result},
        finding::Finding,
        text::{base_name, nearest},
    },
};

pub struct AddOptions {
    pub request: AddRequest,
    /// Only this ABI, which the manifest gains if it lacks it.
    pub abi: Option<Abi>,
    /// Only these files, each by its path or its name.
    pub members: Vec<String>,
    pub name: Option<LibName>,
    pub branch: Option<String>,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct AddedFile {
    pub name: LibName,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    pub origin: Source,
    pub member: Option<String>,
    pub size: u64,
    pub provides: Vec<Soname>,
}

#[derive(Serialize)]
pub struct Added {
    pub files: Vec<AddedFile>,
    /// The program that got a `--version` probe.
    pub probe: Option<LibName>,
    pub findings: Vec<Finding>,
}

pub fn add(context: &Context, options: &AddOptions) -> Result<Added> {
    let mut project = context.project()?;
    let store = context.store()?;
    project.editable()?;
    let _editing = project.lock_for_editing(&store)?;
    let relative = relative_request(context, &project, &options.request)?;
    let request = relative.as_ref().unwrap_or(&options.request);
    let sources = context.sources(&project, &store);
    let scratch = store.scratch()?;
    let asked = if let AddRequest::Source(source) = request { Some(source) } else { None };
    let used = asked.into_iter().chain(project.manifest.files.iter().map(|file| &file.source));
    let repositories = &Repositories::new(&sources, options.branch.as_deref(), used);
    let events = &*context.events;
    let scratch = scratch.path();
    let abis = options.abi.map_or(project.manifest.abis.clone(), |abi| vec![abi]);
    let found = abis.iter().map(|abi| discover(request, *abi, repositories, scratch, events));
    let packages = found.collect::<Result<Vec<_>>>()?;

    let portable = &Project::built_in(WITH_PORTABLE_RUNTIME)?;
    let known = known_entries(&project.manifest.files, &project.lock);
    let lock = &with_stale(&with_stale(&known, &project.lock), &portable.lock);
    let resolver = Resolver { sources: &sources, lock, scratch };
    let folder = &project.libs(None);
    let previous = Staged::read(folder).ok().flatten().map(|staged| staged.record);
    let selector = RuntimeSelector {
        context,
        project: &project,
        folder,
        previous: previous.as_ref(),
        resolver,
    };
    let first = project.manifest.runtime(context.runtime.as_ref())?;
    let (runtime, ready) = selector.choose(first, context.runtime.is_none())?;
    let runtime = runtime.or(context.runtime.as_ref()).cloned();
    let resolver = selector.resolver;
    let edited = project.clone();
    let mut draft = Draft {
        project: edited,
        runtime,
        ready,
        packages: Vec::new(),
        resolver,
        repositories,
        portable,
        events,
    };
    if let Some(abi) = options.abi.filter(|abi| !project.manifest.abis.contains(abi)) {
        draft.edit(|editor| editor.add_abi(&project.manifest, abi))?;
    }
    let mut probe = None;
    for contents in packages {
        let program = add_chosen(&mut draft, &contents, options)?;
        probe = probe
            .or(program.filter(|name| project.manifest.files.iter().all(|it| it.name != *name)));
        draft.packages.push(contents);
    }
    let findings = draft.complete()?;
    require_clean(&findings).map_err(|error| error.hint("nothing was written"))?;
    if let Some(program) = &probe {
        draft.edit(|editor| editor.add_version_probe(program))?;
    }

    let Draft { project: mut edited, mut ready, .. } = draft;
    warn_of_bare_runtimes(context, &edited.manifest);
    edited.lock = known.with(ready.iter().map(|file| file.locked.clone()));
    ready.retain(|it| !project.manifest.files.iter().any(|old| old.is(&it.spec)));
    let files = ready.into_iter().map(|it| {
        let FileSpec { name, abi, runtime, source, member, provides, .. } = it.spec;
        AddedFile { name, abi, runtime, origin: source, member, size: it.content.size, provides }
    });
    let files = files.collect();
    if !options.dry_run {
        project.save(edited)?;
        IgnoreFile::of(&project)?.extend(false)?;
    }
    Ok(Added { files, probe, findings })
}

/// The request without this machine's folders, if it is an absolute `path`.
fn relative_request(
    context: &Context,
    project: &Project,
    request: &AddRequest,
) -> Result<Option<AddRequest>> {
    let AddRequest::Source(source) = request else { return Ok(None) };
    let Some(path) = source.local_path().filter(|path| Path::new(path).is_absolute()) else {
        return Ok(None);
    };
    let relative = local::from_manifest(project, Path::new(path))?;
    if relative.is_none() {
        context.events.notice(&format!(
            "{path} is written as it is, and holds only on this machine; copy the file into the project to share the manifest"
        ));
    }
    let source = relative.map(|path| SourceKind::Path.parse(&path).map_err(Error::usage));
    Ok(source.transpose()?.map(AddRequest::Source))
}

/// The members that were named, else the programs, else the libraries.
fn chosen<'a>(contents: &'a Contents, options: &AddOptions) -> Result<Vec<&'a Native>> {
    if options.members.is_empty() {
        let is_program = |it: &&Native| it.facts.is_program && it.facts.soname.is_none();
        let programs: Vec<_> = contents.usable().filter(is_program).collect();
        return Ok(if programs.is_empty() { contents.usable().collect() } else { programs });
    }
    let named = |asked: &String| {
        let mut paths = contents.listing.paths().filter(|it| base_name(it) == asked);
        let path = contents.listing.follow(paths.next().unwrap_or(asked));
        let is_it = |it: &&Native| it.member == path || contents.file_name(it) == asked;
        contents.usable().find(is_it).ok_or_else(|| {
            let members = contents.usable().filter_map(|it| it.member.as_deref());
            Error::usage(format!("{} has no usable ELF file `{asked}`", contents.package.source))
                .hint(format!("the nearest are {}", nearest(asked, members, 5).join(", ")))
        })
    };
    options.members.iter().map(named).collect()
}

/// Adds the files of `contents` that the manifest lacks. Returns the main program among them.
fn add_chosen(
    draft: &mut Draft,
    contents: &Contents,
    options: &AddOptions,
) -> Result<Option<LibName>> {
    let natives = chosen(contents, options)?;
    let source = &contents.package.source;
    if options.name.is_some() && natives.len() > 1 {
        let all: Vec<_> = natives.iter().map(|it| contents.file_name(it)).collect();
        return Err(Error::usage(format!(
            "--name is for one file, and {source} has {}",
            all.join(", ")
        ))
        .hint("choose one with --member"));
    }
    for native in
        contents.natives.iter().filter(|it| it.facts.is_program && options.members.is_empty())
    {
        if let Some(why) = native.unfit(contents.wanted.abi) {
            draft
                .events
                .notice(&format!("`{}` {why}, and is left out", contents.file_name(native)));
        }
    }
    let mut programs = Vec::new();
    for native in natives {
        let mut file = file_from(contents, native);
        let soname =
            native.facts.soname.as_deref().filter(|_| !native.facts.is_loader_of(Libc::Musl));
        file.provides = soname.and_then(|name| name.parse().ok()).into_iter().collect();
        if is_present(&draft.project, &file, contents)? {
            continue;
        }
        let upstream = soname.unwrap_or(contents.file_name(native));
        let free = || free_name(&draft.project.manifest, &file, upstream);
        file.name = options.name.clone().unwrap_or_else(free);
        if draft
            .project
            .manifest
            .files
            .iter()
            .any(|it| (it.abi, &it.name) == (file.abi, &file.name))
        {
            return Err(Error::usage(format!("the manifest already has a {}", file.name))
                .hint("choose another --name"));
        }
        let is_program =
            native.facts.is_program && soname.is_none() && !native.facts.is_loader_of(Libc::Musl);
        // Commands are the starter's, which leaves programs built for Android alone.
        if is_program && native.facts.libc != Libc::Bionic {
            file.commands =
                free_commands(&draft.project.manifest, file.abi, contents.command_names(native));
        }
        draft.add(&file)?;
        if is_program {
            programs.push((upstream, file.name));
        }
    }
    let main = programs
        .into_iter()
        .min_by_key(|(it, _)| (!source.package_name().contains(it), usize::MAX - it.len()));
    Ok(main.map(|(_, name)| name))
}

/// Whether the manifest has this very file. Another version of it is an error.
fn is_present(project: &Project, file: &FileSpec, contents: &Contents) -> Result<bool> {
    let is_same = |old: &&FileSpec| {
        let member = old.member.as_deref().and_then(|member| contents.listing.follow(member));
        (old.abi, old.source.kind(), old.source.package_name(), member)
            == (file.abi, file.source.kind(), file.source.package_name(), file.member.clone())
            && (file.source.version().is_some() || old.source == file.source)
    };
    let Some(old) = project.manifest.files.iter().find(is_same) else { return Ok(false) };
    let pinned = project.lock.entry(old).map_or(&old.source, |locked| &locked.package);
    match (pinned.version(), file.source.version()) {
        (Some(pinned), Some(new)) if pinned != new => Err(Error::usage(format!(
            "{} is in the manifest already, at version {pinned}",
            old.name
        ))
        .hint(format!("run `jnipack update {} --to {new}`", old.name))),
        _ => Ok(true),
    }
}

fn warn_of_bare_runtimes(context: &Context, manifest: &Manifest) {
    for (runtime, abi) in
        manifest.runtimes.iter().flat_map(|it| manifest.abis.iter().map(move |abi| (it, *abi)))
    {
        if manifest.files_of(Some(runtime)).all(|file| file.abi != abi) {
            context.events.notice(&format!(
                "runtime `{runtime}` has no files for {abi} yet; the same command with `--runtime {runtime}` adds them"
            ));
        }
    }
}
