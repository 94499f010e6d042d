//! What a run is asked to do, and which probes and ABI follow from that.

use std::path::PathBuf;

use super::sites::Emulation;
use crate::{
    android::{api_level::ApiLevel, manifest::PackageName, names::Abi},
    project::record::{Record, Recorded},
    project::{
        Project,
        probes::{Probe, values::DNS_NAME},
    },
    support::error::{Error, Result},
};

#[derive(Clone)]
pub struct ProbeOptions {
    pub target: Target,
    pub abi: Option<Abi>,
    /// The release whose rules apply; None for `min-sdk`.
    pub api: Option<ApiLevel>,
    /// Probes an app's extracted files, in place of the staged ones.
    pub app: Option<ProbedApp>,
    /// Probes the staged files in an app that is built from them.
    pub as_app: bool,
    /// The probes to run; empty for all that are not optional.
    pub only: Vec<String>,
    /// Optional probes to run as well.
    pub with: Vec<String>,
    pub dns_name: Option<String>,
    /// Seconds for each probe, in place of the manifest's.
    pub timeout: Option<u32>,
    /// Removes the pushed files or the probe app afterwards.
    pub clean: bool,
}

#[derive(Clone)]
pub enum Target {
    /// `timeout` is in seconds, for each adb call.
    Device {
        serial: Option<String>,
        timeout: u32,
    },
    Emulator(Emulation),
}

#[derive(Clone)]
pub struct ProbedApp {
    pub apk: Option<PathBuf>,
    pub package: Option<PackageName>,
    pub launch: Option<AppLaunch>,
}

/// How to reach the server that the app starts.
#[derive(Clone)]
pub struct AppLaunch {
    pub port: Option<u16>,
    pub password: Option<String>,
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Whether the bundle has the probe's program, but only for other ABIs.
pub(super) fn is_for_another_abi(record: &Record, probe: &Probe, abi: Abi) -> bool {
    let is_it = |file: &&Recorded| {
        file.name.as_str() == probe.program
            || file.commands.iter().any(|it| it.as_str() == probe.program)
    };
    let plans = record.plans.iter().filter(|(_, plan)| {
        plan.programs.contains_key(&probe.program)
            || plan.commands.keys().any(|it| it.as_str() == probe.program)
    });
    let abis: Vec<_> = record
        .files
        .iter()
        .filter(is_it)
        .map(|it| it.abi)
        .chain(plans.map(|(abi, _)| *abi))
        .collect();
    !abis.is_empty() && !abis.contains(&abi)
}

impl ProbeOptions {
    /// Whether the command line asks for this very probe.
    pub(super) fn names(&self, probe: &Probe) -> bool {
        self.only.iter().chain(&self.with).any(|name| *name == probe.name)
    }

    /// The probes to run, in the manifest's order. Fails if there are none.
    pub(super) fn chosen<'a>(&self, project: &'a Project) -> Result<Vec<&'a Probe>> {
        let probes = project.manifest.all_probes();
        let label = project.label();
        if probes.is_empty() {
            return Err(Error::usage(format!("{label} has no probes")).hint(
                "add `[[probe]]` with a line such as `run = [\"libtool.so\", \"--version\"]`",
            ));
        }
        let names = format!("the probes are: {}", joined(probes.iter().map(|probe| &probe.name)));
        for name in self.only.iter().chain(&self.with) {
            let probe = probes.iter().find(|probe| probe.name == *name).ok_or_else(|| {
                Error::usage(format!("{label} has no probe `{name}`")).hint(&names)
            })?;
            if probe.uses(DNS_NAME) && self.dns_name.is_none() {
                return Err(Error::usage(format!("the probe `{name}` needs a name to look up"))
                    .hint("give one with --dns"));
            }
        }
        if self.dns_name.is_some() && !probes.iter().any(|probe| probe.uses(DNS_NAME)) {
            return Err(Error::usage(format!("{label} has no probe for --dns"))
                .hint("add one that has the program look up `{{dns-name}}`"));
        }
        let is_chosen = |probe: &&Probe| {
            if probe.uses(DNS_NAME) {
                self.dns_name.is_some()
            } else {
                self.names(probe) || (self.only.is_empty() && !probe.optional)
            }
        };
        match probes.into_iter().filter(is_chosen).collect::<Vec<_>>() {
            none if none.is_empty() => {
                Err(Error::usage(format!("every probe of {label} is optional"))
                    .hint(format!("name one with --with; {names}")))
            }
            chosen => Ok(chosen),
        }
    }

    /// The first of a device's ABIs that the manifest has. `offered` is empty if they are unknown.
    pub(super) fn abi(&self, project: &Project, offered: &[String]) -> Result<Abi> {
        let staged = &project.manifest.abis;
        let wanted = match self.abi {
            Some(abi) if !staged.contains(&abi) => {
                return Err(Error::usage(format!("{} has no files for {abi}", project.label()))
                    .hint(format!("choose one of: {}", joined(staged))));
            }
            Some(abi) => vec![abi],
            None => staged.clone(),
        };
        let mut common =
            offered.iter().flat_map(|name| name.parse()).filter(|abi| wanted.contains(abi));
        common.next().or(wanted.first().copied().filter(|_| offered.is_empty())).ok_or_else(|| {
            let offered = joined(offered);
            let wanted = joined(&wanted);
            Error::environment(format!("the device runs {offered}, and the files are for {wanted}"))
                .hint("use another device, or --emulate")
        })
    }
}
