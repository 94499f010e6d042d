//! Runs the manifest's probes on a device or under emulation.

mod advice;
mod as_app;
mod attempt;
mod bundle;
pub mod chat;
pub mod confine;
pub mod coverage;
pub mod explain;
pub mod failure;
mod installed;
pub mod junit;
pub mod kinds;
mod machine;
pub mod model;
pub mod network;
mod options;
pub mod report;
mod responses;
mod root_user;
pub mod rules;
pub mod run;
pub mod seccomp;
pub mod secrets;
mod session;
pub mod sites;
#[cfg(test)]
mod tests;
mod unproven;
mod watch;

use std::path::Path;

pub use self::options::{AppLaunch, ProbeOptions, ProbedApp, Target};
use self::{
    bundle::ProbedBundle,
    machine::{Machine, Runner},
    report::ProbeReport,
    session::Session,
    sites::{interrupt, sandbox::Purpose},
};
use crate::{context::Context, project::Project, support::error::Result};

/// `libs` is a staged folder. Probes that fail are in the report; an error means that none ran.
pub fn run(
    context: &Context,
    project: &Project,
    libs: &Path,
    options: &ProbeOptions,
) -> Result<ProbeReport> {
    let probes = options.chosen(project)?;
    interrupt::deferred(|| {
        let machine = Machine::find(project, options)?;
        if let (Runner::Phone(phone), Some(app)) = (&machine.runner, &options.app) {
            return installed::run(context, libs, &machine, phone, app, probes);
        }
        if let (Runner::Phone(phone), true) = (&machine.runner, options.as_app) {
            return as_app::run(context, libs, &machine, phone, &probes);
        }
        let bundle = ProbedBundle::staged(context, project, libs, machine.abi)?;
        let (files, findings) = bundle.local_files(libs)?;
        machine.with_site(context, &files, Purpose::Probes, |site, report| {
            let report = ProbeReport { findings, ..report };
            let mut session = Session::new(context, &bundle, options, report);
            session.run_on(site, &probes)?;
            Ok(session.finish())
        })
    })
}
