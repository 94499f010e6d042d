//! What `[trim]` could take from a project, in all its ABIs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::Resolver;
use crate::{
    android::names::Abi,
    project::{
        manifest::trim::{Trim, TrimEntry},
        probes::{ProbeKind, ready::Ready},
    },
    support::{error::Result, files, units::human_size},
    tree::{self, Saving, Starts, Survey},
};

/// A saving is worth a word from this size on, and from a tenth of the root.
const MUCH: u64 = 5 << 20;

/// One for each ABI that has a distribution's packages or an image.
pub struct Surveys(Vec<Survey>);

impl Surveys {
    pub fn needs(&self, entry: &TrimEntry) -> bool {
        self.0.iter().any(|survey| survey.needs(entry))
    }

    /// What no ABI needs and `trim` does not list yet, each with its largest size.
    pub fn new_savings(&self, trim: &Trim) -> Vec<Saving> {
        let mut savings: Vec<_> = self.0.iter().flat_map(|survey| &survey.savings).collect();
        savings.sort_by_key(|saving| saving.size);
        let largest: BTreeMap<_, _> = savings.into_iter().map(|it| (&it.entry, it)).collect();
        let is_new = |it: &&Saving| !trim.has(&it.entry) && !self.needs(&it.entry);
        largest.into_values().filter(is_new).cloned().collect()
    }

    /// A line that recommends `jnipack trim`, if that would save much.
    pub fn advice(&self, trim: &Trim) -> Option<String> {
        let saved: u64 = self.new_savings(trim).iter().map(|saving| saving.size).sum();
        let whole = self.0.iter().map(|survey| survey.size).max()?;
        (saved >= MUCH.max(whole / 10)).then(|| {
            format!(
                "no command can reach {} of this; `jnipack trim` leaves that out",
                human_size(saved)
            )
        })
    }
}

impl Resolver<'_> {
    /// Every command line and variable that the manifest or the image gives.
    fn words(&self, abi: Abi) -> Result<String> {
        let manifest = &self.project.manifest;
        let mut words: Vec<_> = manifest.launch.env.values().map(ToString::to_string).collect();
        for probe in &manifest.probes {
            words.extend(
                [&probe.program]
                    .into_iter()
                    .chain(&probe.arguments)
                    .chain(probe.env.values())
                    .cloned(),
            );
            match &probe.kind {
                ProbeKind::Command(command) => words.push(command.stdin.clone()),
                ProbeKind::Ready(Ready::Command(check)) => words.extend_from_slice(check),
                _ => {}
            }
        }
        words.extend(
            manifest
                .app
                .iter()
                .flat_map(|app| app.settings.run.iter().chain(app.settings.env.values()))
                .cloned(),
        );
        if let Some(image) = self.recorded_image(abi, Default::default())? {
            let config = image.config;
            let check = config.healthcheck.unwrap_or_default().command;
            words.extend([config.entrypoint, config.cmd, config.env, check].concat());
        }
        Ok(words.join("\n"))
    }

    /// `programs` are the manifest's files on disk, and `opened` the paths that a probe tried to open.
    pub fn survey(&self, programs: &[(Abi, &Path)], opened: &BTreeSet<String>) -> Result<Surveys> {
        let Self { project, .. } = self;
        let has_packages = |abi: &Abi| {
            project.manifest.image_of(*abi).is_some()
                || project.lock.packages(*abi).any(|pin| pin.is_from_distribution())
        };
        let survey = |abi| {
            let (_, inputs) =
                self.tree_inputs(abi, &project.package_requests(abi)?, self.folders(abi, true)?)?;
            let own = programs.iter().filter(|(other, _)| *other == abi);
            let maps = own.map(|(_, path)| files::map(path)).collect::<Result<Vec<_>>>()?;
            let programs = &Vec::from_iter(maps.iter().map(|bytes| &bytes[..]));
            let starts = Starts { programs, words: &self.words(abi)?, opened };
            tree::survey(
                abi,
                &inputs,
                &project.manifest.trim,
                &starts,
                self.sources.store,
                self.scratch,
            )
        };
        project
            .manifest
            .root_abis()
            .filter(has_packages)
            .map(survey)
            .collect::<Result<_>>()
            .map(Surveys)
    }
}
