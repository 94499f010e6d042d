//! Adds a package, a folder, an image or a download's programs to the manifest, with all that they need.

mod added;
mod applications;
mod debian_library;
mod discover;
pub(super) mod draft;
mod folders;
mod helpers;
mod image;
mod image_mistakes;
mod interpreters;
mod libraries;
pub(super) mod load_probes;
mod local;
mod mirrors;
mod naming;
mod options;
mod packages;
pub(super) mod probes;
mod programs;
mod project_start;
mod request;
mod trimming;

use std::{collections::BTreeSet, path::Path};

pub(super) use self::folders::NPM_FOLDER;
pub use self::{added::Added, image::AddedImage, options::AddOptions, project_start::AddedProject};
use self::{
    discover::{discover, wanted},
    draft::{Draft, Upcoming, with_draft},
    probes::ProgramVersion,
    request::AddRequest,
};
use crate::{
    android::names::{Abi, LibName},
    bundle::verify::require_clean,
    context::Context,
    fetch::ignore::IgnoreFile,
    project::{
        Project,
        manifest::{Manifest, NewProbe},
    },
    sources::{
        project::ProjectFolder,
        requirement::{PackageRequest, Requirement},
        source::{Source, SourceKind},
    },
    support::error::{Error, Result},
};

/// What was added that can be started.
#[derive(Default)]
struct NewPrograms {
    files: Vec<LibName>,
    package: Option<Requirement>,
    /// The Python and Node packages and projects.
    applications: Vec<Requirement>,
    /// Of folders.
    commands: Vec<String>,
    image: Option<AddedImage>,
}

pub fn add(context: &Context, mut options: AddOptions) -> Result<Added> {
    let mut project = context.project()?;
    let store = context.store()?;
    project.editable()?;
    let _editing = project.lock_for_editing(&store)?;
    if let Some(relative) = relative_request(context, &project, &options.request)? {
        options.request = relative;
    }
    let abis = options.abi.map_or(project.manifest.abis.clone(), |abi| vec![abi]);
    let refuse_mistaken_image =
        |options: &AddOptions| image_mistakes::refuse(&project, options, &abis);
    let folder = if let Some(source) = options.request.image() {
        refuse_mistaken_image(&options)?;
        image::check_request(&project.manifest, source, &options)?;
        None
    } else {
        let folder = applications::find_project(&project, &mut options)?;
        if !options.commands.is_empty() && options.at.is_none() {
            refuse_mistaken_image(&options)?;
            return Err(Error::usage("--command is for a folder or an image")
                .hint("give a folder its path in the root with --at"));
        }
        folder
    };
    let asked = if let AddRequest::Source(source) = &options.request { Some(source) } else { None };
    let upcoming = Upcoming { branch: options.branch.as_deref(), asked, project: folder.clone() };
    let (edited, added) = with_draft(context, &project, &store, upcoming, |mut draft| {
        if let Some(abi) = options.abi.filter(|abi| !project.manifest.abis.contains(abi)) {
            draft.edit(|editor| editor.add_abi(&project.manifest, abi))?;
        }
        folder.iter().try_for_each(|folder| draft.add_interpreters(folder, &abis))?;
        let mut programs = match options.request.image() {
            Some(source) => {
                let image = Some(draft.add_image(source, &options, &abis)?);
                NewPrograms { image, ..NewPrograms::default() }
            }
            // Telling an image from another archive takes a pass over it, so only a failure pays.
            None => add_entries(&mut draft, &options, &abis)
                .map_err(|error| refuse_mistaken_image(&options).err().unwrap_or(error))?,
        };
        programs.applications.extend(folder.iter().flat_map(|folder| folder.requirements()));
        let checked = draft.complete()?;
        require_clean(&checked.findings).map_err(|error| error.hint("nothing was written"))?;
        for probe in new_probes(&draft, &programs, abis[0])? {
            if draft.project.manifest.probes.iter().all(|old| old.program != probe.run[0]) {
                draft.edit(|editor| editor.add_probe(&probe))?;
            }
        }
        programs.image.iter().try_for_each(|image| draft.add_image_probe(image))?;
        for package in &programs.applications {
            let probe = load_probes::probe(&draft, package, abis[0])?;
            if draft
                .project
                .manifest
                .probes
                .iter()
                .all(|old| Some(&old.name) != probe.name.as_ref())
            {
                draft.edit(|editor| editor.add_probe(&probe))?;
            }
        }
        if let Some(at) = &options.at {
            let notices = draft.roots.iter().flatten().flat_map(|root| &root.notices);
            let own: BTreeSet<_> =
                notices.filter(|it| it.starts_with(&format!("{at}: "))).collect();
            own.into_iter().for_each(|notice| context.events.notice(notice));
        }
        let is_new = |it: &&ProjectFolder| {
            !it.files.is_empty() && project.manifest.folders.iter().all(|old| old.at != it.at)
        };
        let started = folder
            .as_ref()
            .filter(is_new)
            .map(|it| draft.start_in(it, &project.manifest, abis[0]))
            .transpose()?;
        mirrors::record_used(&mut draft, &project.lock)?;
        let mut added = Added::between(&project, &draft, &programs.files, checked.findings);
        trimming::adjust(&mut draft, &project, &mut added)?;
        Ok((draft.project, Added { image: programs.image, project: started, ..added }))
    })?;
    warn_of_bare_runtimes(context, &edited.manifest);
    warn_of_bare_abis(context, &edited.manifest);
    if !options.dry_run {
        project.save(edited)?;
        IgnoreFile::of(&project)?.extend(false)?;
    }
    Ok(added)
}

/// A distribution's package is taken whole, unless the options pick something out of it.
fn whole_package(draft: &Draft, options: &AddOptions, abi: Abi) -> Result<Option<Requirement>> {
    if !options.is_whole() {
        return Ok(None);
    }
    let source = match &options.request {
        AddRequest::Debian(name) => return draft.debian_package(name).map(Some),
        AddRequest::AlpineName(name) => draft.repositories.named(name, abi)?,
        AddRequest::Source(source) => source.clone(),
        AddRequest::Url(_) | AddRequest::Pypi(_) | AddRequest::Npm(_) => return Ok(None),
    };
    Ok(if let Source::Alpine(spec) = source { Some(Requirement::Alpine(spec)) } else { None })
}

fn add_entries(draft: &mut Draft, options: &AddOptions, abis: &[Abi]) -> Result<NewPrograms> {
    let mut programs = NewPrograms::default();
    if let Some(package) = whole_package(draft, options, abis[0])? {
        let request = PackageRequest::new(package.clone(), options.exclude.clone());
        packages::warn_of_unknown_exclusions(draft, &request, abis[0])?;
        let before = draft.project.manifest.packages.len();
        draft.add_package(request, options.extras()?, abis)?;
        programs.package = (draft.project.manifest.packages.len() > before).then_some(package);
        return Ok(programs);
    }
    // What was found for the first ABI, since a large package is slow to read.
    let mut first = None;
    let application = match &options.request {
        AddRequest::Pypi(requirement) if options.is_whole() => {
            draft.add_python_package(requirement, options, abis)?
        }
        AddRequest::Npm(range) if options.is_whole() => {
            let contents = first.insert(discover(draft, options, abis[0], true)?);
            draft.add_node_package(range, contents, options, abis)?
        }
        _ => None,
    };
    if let Some(package) = application {
        return Ok(NewPrograms { applications: vec![package], ..programs });
    }
    packages::refuse_package_options(options)?;
    let mut folders = Vec::new();
    for &abi in abis {
        if let Some(at) = &options.at {
            folders.push(folders::asked_folder(draft, wanted(draft, options, abi)?, at, options)?);
            continue;
        }
        let is_whole = options.is_whole();
        let contents = first.take().map_or_else(|| discover(draft, options, abi, is_whole), Ok)?;
        if is_whole
            && matches!(&options.request, AddRequest::Npm(range) if contents.is_application(&range.name))
        {
            folders.push(folders::npm_scripts(&draft.project.manifest, &contents)?);
            continue;
        }
        let was_on_musl = draft.project.is_javascript_on_musl(abi) == Some(true);
        let new = programs::add_chosen(draft, &contents, options)?;
        if was_on_musl && draft.project.is_javascript_on_musl(abi) == Some(false) {
            draft.sources.notice_once(
                "npm's Node is built for glibc and the bundle's Bun for musl, so Bun cannot load Node's \
                 addons. For one libc, remove Bun and add it again, or take `alpine:nodejs`".to_owned(),
            );
        }
        if is_whole && !new.is_empty() {
            folders.extend(folders::companions(draft, &contents)?);
        }
        programs.files.extend(new);
        draft.packages.push(contents);
    }
    programs.commands = draft.add_folders(folders)?;
    if let AddRequest::Npm(range) = &options.request
        && !programs.files.is_empty()
    {
        draft.add_helpers(&range.name, abis)?;
    }
    Ok(programs)
}

fn new_probes(draft: &Draft, new: &NewPrograms, abi: Abi) -> Result<Vec<NewProbe>> {
    let mut probes =
        new.files.iter().map(|name| programs::probe(draft, name)).collect::<Result<Vec<_>>>()?;
    if let Some(root) = draft.root(abi) {
        if let Some(package) = &new.package {
            probes.extend(packages::probes(draft, root, package.name())?);
        }
        for command in new.commands.iter().filter(|command| draft.has_command(abi, command)) {
            probes.push(packages::command_probe(root, command, ProgramVersion::Unknown, false)?);
        }
    }
    Ok(probes)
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
    let source = relative.map(|path| match source.kind() {
        SourceKind::Oci => SourceKind::Oci.parse(&image_mistakes::as_image_path(&path)),
        _ => SourceKind::Path.parse(&path),
    });
    Ok(source.transpose().map_err(Error::usage)?.map(AddRequest::Source))
}

fn warn_of_bare_abis(context: &Context, manifest: &Manifest) {
    for &abi in &manifest.abis {
        if !manifest.has_root(abi) && manifest.files.iter().all(|file| file.abi != abi) {
            context.events.notice(&format!(
                "the manifest serves {abi}, and has nothing for it: add something, or take it out of `abi`"
            ));
        }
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
