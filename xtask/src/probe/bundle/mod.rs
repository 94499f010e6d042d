//! One ABI's pinned files, and how the record says to start them.

mod programs;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    kinds::ready,
    network,
    sites::{Invocation, LauncherCall, LocalFile, RootSetup, Scratch, Site, User},
};
use crate::{
    android::names::Abi,
    bundle::{
        Bundle,
        edited::require_unedited,
        entry::BundleEntry,
        found::{FoundFile, map_found},
        layout::Place,
        package::AppPackage,
        resolve::Trust,
        staged::Staged,
        verify,
    },
    checks::{role::Launch, starter},
    context::Context,
    fetch::receipt::Receipt,
    project::{
        Project,
        manifest::FileSpec,
        plan::{Folders, LaunchPlan, ProgramPlan, RootArchive, Template},
        probes::{Probe, ProbeKind, program_names, ready::Ready, values::Values},
        record::{Record, Recorded, RecordedImage},
    },
    support::{
        digest::Content,
        error::{Error, Result},
        files,
        finding::Finding,
        text::base_name,
    },
};

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Folder(&'a Path),
    Apk(&'a AppPackage<'a>),
}

pub struct ProbedBundle<'a> {
    pub project: &'a Project,
    pub record: Record,
    pub abi: Abi,
    pub pins: Vec<BundleEntry>,
    /// The staged folder. None if the files come from an APK.
    staged_in: Option<PathBuf>,
}

impl<'a> ProbedBundle<'a> {
    /// Checks `record` against the files in `origin`.
    pub fn new(
        context: &Context,
        project: &'a Project,
        record: Record,
        abi: Abi,
        origin: Origin,
    ) -> Result<Self> {
        let bundle = Bundle::locked(context, project, Some(&record), Trust::Store)?;
        let pins: Vec<_> = bundle.entries.iter().filter(|pin| pin.abi == abi).cloned().collect();
        let files = match origin {
            // Skip a missing file here: comparing with the pins reports it.
            Origin::Folder(libs) => pins
                .iter()
                .map(|pin| (pin.name.to_string(), pin.place().in_folder(libs)))
                .filter(|(_, path)| path.exists())
                .map(|(name, path)| Ok(FoundFile { name, bytes: map_found(&path)? }))
                .collect::<Result<_>>()?,
            Origin::Apk(apk) => apk.extract(abi, |name| bundle.entry(abi, name).is_some())?,
        };
        let analysis = bundle.analyse(abi, files.iter().map(FoundFile::named_bytes));
        bundle.require_record(&record, &[analysis], verify::REFETCH)?;
        let staged_in = match origin {
            Origin::Folder(libs) => Some(libs.to_owned()),
            Origin::Apk(_) => None,
        };
        Ok(ProbedBundle { project, record, abi, pins, staged_in })
    }

    pub fn staged(context: &Context, project: &'a Project, libs: &Path, abi: Abi) -> Result<Self> {
        let record = Staged::open(libs)?.record;
        require_unedited(context, project, &record)?;
        ProbedBundle::new(context, project, record, abi, Origin::Folder(libs))
    }

    /// The staged bundle and its files, which must be the pinned ones. Where nothing was touched since
    /// the last `fetch`, that has checked them.
    pub fn checked(
        context: &Context,
        project: &'a Project,
        libs: &Path,
        abi: Abi,
    ) -> Result<(Self, Vec<LocalFile>)> {
        if !project.manifest.has_root(abi) || Receipt::find(context, Some(libs)).is_none() {
            let bundle = ProbedBundle::staged(context, project, libs, abi)?;
            let (files, findings) = bundle.local_files(libs)?;
            return verify::require_clean(&findings).map(|()| (bundle, files));
        }
        let (record, staged_in) = (Staged::open(libs)?.record, Some(libs.to_owned()));
        let bundle = ProbedBundle { project, record, abi, pins: Vec::new(), staged_in };
        let local = |name: &str, place: Place, content| LocalFile {
            name: name.to_owned(),
            path: place.in_folder(libs),
            content,
        };
        let libraries = bundle.files().map(|it| local(it.name.as_str(), it.into(), it.content()));
        let archives = bundle.plan().into_iter().flat_map(LaunchPlan::archives);
        let archives = archives.map(|it| local(&it.asset, Place::Archive(&it.asset), it.content()));
        let files = libraries.chain(archives).collect();
        Ok((bundle, files))
    }

    pub fn files(&self) -> impl Iterator<Item = &Recorded> {
        self.record.files.iter().filter(|file| file.abi == self.abi)
    }

    /// The files that are in a staged folder, and how they differ from the pins.
    pub fn local_files(&self, libs: &Path) -> Result<(Vec<LocalFile>, Vec<Finding>)> {
        let look = |pin: &BundleEntry| {
            let path = pin.place().in_folder(libs);
            let content = files::content(&path)?;
            let file =
                content.map(|content| LocalFile { name: pin.name.to_string(), path, content });
            Ok((file, pin.compare(content, verify::REFETCH)))
        };
        let (files, findings): (Vec<_>, Vec<_>) =
            self.pins.par_iter().with_max_len(1).map(look).collect::<Result<_>>()?;
        let mut files: Vec<_> = files.into_iter().flatten().collect();
        self.require_archives(verify::REFETCH, |pin| {
            let path = Place::Archive(&pin.asset).in_folder(libs);
            let content = files::content(&path)?;
            files.extend(content.map(|content| LocalFile {
                name: pin.asset.clone(),
                path,
                content,
            }));
            Ok(content)
        })?;
        Ok((files, findings.into_iter().flatten().collect()))
    }

    /// Fails if one of the root's archives, as `find` reports it, is missing or differs from its pin.
    pub fn require_archives(
        &self,
        fix: &str,
        mut find: impl FnMut(&RootArchive) -> Result<Option<Content>>,
    ) -> Result<()> {
        let Some(plan) = self.plan() else { return Ok(()) };
        let archives =
            [(&plan.archive, "the packages' data"), (&plan.own_archive, "the project's own files")];
        for (pin, holds) in archives {
            let Some(pin) = pin else { continue };
            let fault = match find(pin)? {
                Some(found) if found.sha256 == pin.sha256 => continue,
                Some(found) => {
                    format!("has the SHA-256 {}, but {} is pinned", found.sha256, pin.sha256)
                }
                None => "is missing".to_owned(),
            };
            return Err(Error::check(format!("{}, {holds}, {fault}", pin.asset)).hint(fix));
        }
        Ok(())
    }

    fn plan(&self) -> Option<&LaunchPlan> {
        self.record.plans.get(&self.abi)
    }

    pub fn image(&self) -> Option<&RecordedImage> {
        self.record.roots.get(&self.abi)?.image.as_ref()
    }

    pub fn is_image_command(&self, program: &str) -> bool {
        self.image().is_some_and(|it| it.command.as_str() == program)
            && self.spec(program).is_none()
    }

    /// Where a program that asks for this port really listens.
    pub fn real_port(&self, port: u16) -> u16 {
        self.image().and_then(|image| image.ports.get(&port).copied()).unwrap_or(port)
    }

    /// Fails if neither the image nor these arguments name a program.
    pub fn require_program(&self, program: &str, arguments: &[String]) -> Result<()> {
        if arguments.is_empty()
            && self.is_image_command(program)
            && self.program_plan(program)?.names_no_program()
        {
            return Err(Error::usage(format!("the image of `{program}` has no Entrypoint or Cmd"))
                .hint("give one of its programs as the first argument"));
        }
        Ok(())
    }

    /// The file that has this name or command. None for a path.
    fn spec(&self, program: &str) -> Option<&FileSpec> {
        let specs = self.project.manifest.bundle(self.record.runtime.as_ref());
        let is_named = |spec: &FileSpec| program_names(spec).any(|name| name == program);
        specs.into_iter().find(|spec| spec.abi == self.abi && is_named(spec))
    }

    fn not_staged(&self, program: &str) -> Error {
        if self.plan().is_some_and(|plan| plan.archives().next().is_some()) {
            return Error::usage(format!("{} has no file or command `{program}`", self.abi))
                .hint(format!("the nearest are {}", self.nearest(program)));
        }
        Error::usage(format!("{program} is not among the files for {}", self.abi))
            .hint("choose other probes with --probe, or another --runtime or --abi")
    }

    fn program_plan(&self, program: &str) -> Result<&ProgramPlan> {
        let plan = self.plan().ok_or_else(|| self.not_staged(program))?;
        if self.path_of(program).is_some() {
            return plan.any_path.as_ref().ok_or_else(|| {
                Error::usage(format!("only the starter can run {program}"))
                    .hint(format!("add a Linux program for {} with `starter` on", self.abi))
            });
        }
        if self.is_image_command(program) {
            return plan.programs.get(program).ok_or_else(|| self.not_staged(program));
        }
        let spec = self.spec(program).ok_or_else(|| self.not_staged(program))?;
        plan.programs.get(program).ok_or_else(|| {
            if self.launch(spec).is_some() {
                return Error::check(format!("{} needs a loader, and none is staged", spec.name))
                    .hint("add a `[[runtime]]` with musl's loader");
            }
            Error::usage(format!("{} is not a program", spec.name))
                .hint("name a program first in the probe's `run`")
        })
    }

    fn launch(&self, spec: &FileSpec) -> Option<Launch> {
        self.record.file(self.abi, &spec.name)?.launch
    }

    /// The invocation that starts the probe's program as the app's launcher would.
    pub fn invocation(
        &self,
        probe: &Probe,
        values: &Values,
        site: &dyn Site,
        scratch: Scratch,
    ) -> Result<Invocation> {
        self.require_program(&probe.program, &probe.arguments)?;
        let mut invocation = self.bare_invocation(&probe.program, site, scratch)?;
        invocation.add_arguments(probe.arguments.iter().map(|word| values.fill(word)));
        let env = probe.env.iter().map(|(name, value)| (name.to_string(), values.fill(value)));
        invocation.add_variables(env);
        if let ProbeKind::Command(command) = &probe.kind {
            invocation.input = Some(values.fill(&command.stdin));
        }
        if let ProbeKind::Ready(Ready::Command(check)) = &probe.kind {
            ready::add_check(&mut invocation, check, values)?;
        }
        Ok(invocation)
    }

    /// The invocation from the launch plan alone, without a probe's arguments. `program` is a
    /// file's name, a command or a path.
    pub fn bare_invocation(
        &self,
        program: &str,
        site: &dyn Site,
        scratch: Scratch,
    ) -> Result<Invocation> {
        let start = self.program_plan(program)?;
        let User { uid, gid } = site.user();
        let Scratch { root, home, tmp, links, .. } = &scratch;
        let dns = network::dns_port(site)?;
        let placeholders =
            Folders { libs: site.library_dir(), home, tmp, links, root, dns, uid, gid };
        let fill = |text: &Template| text.fill(&placeholders);
        let mut words: Vec<_> = start.argv.iter().map(fill).collect();
        let uses_starter = words.first().is_some_and(|word| base_name(word) == starter::FILE_NAME);
        words.extend(self.path_of(program).map(str::to_owned));
        words.extend(start.default_arguments.iter().cloned());
        let launch = self.spec(program).and_then(|spec| self.launch(spec));
        let env: BTreeMap<_, _> =
            start.env.iter().map(|(name, value)| (name.to_string(), fill(value))).collect();
        Ok(Invocation {
            call: LauncherCall { program: program.into(), ..LauncherCall::default() },
            words,
            default_arguments: start.default_arguments.len(),
            folder: fill(&start.cwd),
            env,
            unset: start.unset.clone(),
            setup: RootSetup::of(&self.record.plans[&self.abi], &placeholders),
            input: None,
            executes_itself: launch == Some(Launch::FromLibraryDir),
            uses_starter,
            extra_certificates: String::new(),
            scratch,
        })
    }
}
