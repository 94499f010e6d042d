//! One ABI's pinned files, and how the record says to start them.

use std::{collections::BTreeMap, path::Path};

use rayon::prelude::*;

use super::{
    kinds::driver,
    report::ProbeReport,
    sites::{Invocation, LocalFile, Phone, Scratch, adb::android::Device},
};
use crate::{
    android::names::Abi,
    bundle::{
        Bundle,
        entry::BundleEntry,
        found::{FoundFile, map_found},
        package::AppPackage,
        staged::Staged,
        verify,
    },
    checks::role::Launch,
    context::Context,
    project::{
        Project,
        plan::{Folders, Template},
        probes::{
            Probe,
            values::{BASE_VERSION, VERSION, Values},
        },
        record::{Record, Recorded},
    },
    support::{
        error::{Error, Result},
        files,
        finding::Finding,
    },
};

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Folder(&'a Path),
    Apk(&'a AppPackage<'a>),
}

pub struct ProbedBundle<'a> {
    pub project: &'a Project,
    record: Record,
    pub abi: Abi,
    pub pins: Vec<BundleEntry>,
}

impl<'a> ProbedBundle<'a> {
    /// `origin` holds the files that `record` is checked against.
    pub fn new(
        context: &Context,
        project: &'a Project,
        record: Record,
        abi: Abi,
        origin: Origin,
    ) -> Result<Self> {
        let bundle = Bundle::locked(context, project, Some(&record))?;
        let pins: Vec<_> = bundle.entries.iter().filter(|pin| pin.abi == abi).cloned().collect();
        let files = match origin {
            // A missing file is reported with its pin.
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
        Ok(ProbedBundle { project, record, abi, pins })
    }

    pub fn staged(context: &Context, project: &'a Project, libs: &Path, abi: Abi) -> Result<Self> {
        ProbedBundle::new(context, project, Staged::open(libs)?.record, abi, Origin::Folder(libs))
    }

    pub fn report(&self) -> ProbeReport {
        ProbeReport {
            manifest: self.project.name.clone(),
            runtime: self.record.runtime.clone(),
            abi: self.abi,
            min_sdk: self.project.manifest.min_sdk,
            ..ProbeReport::default()
        }
    }

    pub fn report_on(&self, phone: &Phone, device: Device, library_dir: &str) -> ProbeReport {
        let serial = Some(phone.serial().into());
        let library_dir = Some(library_dir.into());
        ProbeReport { device, serial, library_dir, ..self.report() }
    }

    pub fn files(&self) -> impl Iterator<Item = &Recorded> {
        self.record.files.iter().filter(|file| file.abi == self.abi)
    }

    /// The files that are in a staged folder, and how they differ from the pins.
    pub fn local_files(&self, libs: &Path) -> Result<(Vec<LocalFile>, Vec<Finding>)> {
        let look = |pin: &BundleEntry| {
            let path = pin.place().in_folder(libs);
            let content = files::content(&path)?;
            let file = content.map(|content| LocalFile { name: pin.name.clone(), path, content });
            Ok((file, pin.compare(content, verify::REFETCH)))
        };
        let (files, findings): (Vec<_>, Vec<_>) =
            self.pins.par_iter().with_max_len(1).map(look).collect::<Result<_>>()?;
        Ok((files.into_iter().flatten().collect(), findings.into_iter().flatten().collect()))
    }

    fn program(&self, probe: &Probe) -> Result<&Recorded> {
        self.files().find(|file| file.name.as_str() == probe.program).ok_or_else(|| {
            Error::usage(format!("{} is not among the files for {}", probe.program, self.abi))
                .hint("choose other probes with --probe, or another --runtime or --abi")
        })
    }

    /// The values that follow from the lock.
    pub fn values(&self, probe: &Probe) -> Result<Values> {
        let mut values = Values::default();
        let program = self.program(probe)?;
        let specs = self.project.manifest.bundle(self.record.runtime.as_ref());
        let spec = specs.iter().find(|spec| (spec.abi, &spec.name) == (self.abi, &program.name));
        match spec.and_then(|spec| spec.version_in(&self.project.lock.entry(spec)?.package)) {
            Some(version) => {
                values.set(BASE_VERSION, version.split(['-', '+']).next());
                values.set(VERSION, version);
            }
            None if probe.uses(VERSION) || probe.uses(BASE_VERSION) => {
                return Err(Error::usage(format!(
                    "the source of {} gives no version",
                    program.name
                ))
                .hint("add `version = \"…\"` to its table"));
            }
            None => {}
        }
        Ok(values)
    }

    /// Starts the program as the app's launcher does.
    pub fn invocation(
        &self,
        probe: &Probe,
        values: &Values,
        libs: &str,
        scratch: Scratch,
    ) -> Result<Invocation> {
        let program = self.program(probe)?;
        let plan = &self.record.plans[&self.abi];
        let start = plan.programs.get(program.name.as_str()).ok_or_else(|| {
            if program.launch.is_some() {
                return Error::check(format!(
                    "{} needs a loader, and none is staged",
                    program.name
                ))
                .hint("add a `[[runtime]]` with musl's loader");
            }
            Error::usage(format!("{} is not a program", program.name))
                .hint("name a program first in the probe's `run`")
        })?;
        let folders = Folders {
            libs,
            home: &scratch.home,
            tmp: &scratch.tmp,
            links: &scratch.links,
            ..Folders::default()
        };
        let fill = |text: &Template| text.fill(&folders);
        let mut words: Vec<_> = start.argv.iter().map(fill).collect();
        words.extend(probe.arguments.iter().map(|word| values.fill(word)));
        let mut env: BTreeMap<_, _> =
            start.env.iter().map(|(name, value)| (name.to_string(), fill(value))).collect();
        env.extend(probe.env.iter().map(|(name, value)| (name.to_string(), values.fill(value))));
        Ok(Invocation {
            words,
            folder: fill(&start.cwd),
            env,
            unset: start.unset.clone(),
            links: plan.links.iter().map(|(link, file)| (fill(link), fill(file))).collect(),
            input: driver(&probe.kind).input(values),
            executes_itself: program.launch == Some(Launch::FromLibraryDir),
            scratch,
        })
    }
}
