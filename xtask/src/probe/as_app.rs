//! Probes in an app's process: builds the probe app from the staged files, installs it and runs it.

use std::path::Path;

use super::{
    bundle::ProbedBundle,
    installed::{compare_extracted, extracted_abi},
    machine::{Machine, project_key},
    report::ProbeReport,
    session::Session,
    sites::{Phone, adb::probe_app::ProbeApp, interrupt},
};
use crate::{
    android::manifest::PackageName,
    apk::{
        assemble::{AssembleOptions, Purpose, assemble},
        keystore::{DebugKey, Signing},
    },
    context::Context,
    project::{Project, probes::Probe},
    support::{
        deflate::Level,
        digest::Content,
        error::{Error, Result},
        files,
    },
};

/// The probe app's id, which is never the real app's.
fn id_of(project: &Project) -> Result<PackageName> {
    let plain = project_key(project).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let app = project.manifest.app.as_ref();
    let own = app.map_or(format!("dev.jnipack.project_{plain:.64}"), |app| app.id.to_string());
    format!("{own}.jnipack_probe").parse().map_err(Error::usage)
}

/// Installs the probe app of the staged files, unless the device has just that one.
fn install(
    context: &Context,
    project: &Project,
    libs: &Path,
    phone: &Phone,
    id: &PackageName,
) -> Result<()> {
    let key = Signing::Debug.load(DebugKey::MadeIfMissing, &*context.events)?;
    let folder = tempfile::tempdir()?;
    let options = AssembleOptions {
        base: None,
        package: Some(id.clone()),
        libs: libs.to_owned(),
        out: folder.path().join("probe.apk"),
        level: Level::default(),
        purpose: Purpose::ProbeApp,
    };
    assemble(context, project, &options, key.as_ref())?;
    interrupt::check()?;
    if phone.has_installed(id, Content::of(&files::map(&options.out)?))? {
        return Ok(());
    }
    context.events.status(&format!("installing {id}"));
    phone.install_probe_app(id, &options.out)
}

pub fn run(
    context: &Context,
    libs: &Path,
    machine: &Machine,
    phone: &Phone,
    probes: &[&Probe],
) -> Result<ProbeReport> {
    let &Machine { project, options, abi, .. } = machine;
    let bundle = ProbedBundle::staged(context, project, libs, abi)?;
    let id = id_of(project)?;
    let report = machine.report(&*context.events)?;
    install(context, project, libs, phone, &id)?;
    let outcome = phone.package(&id).and_then(|package| {
        let extracted = extracted_abi(&id, &package)?;
        if *extracted != abi.to_string() {
            return Err(Error::usage(format!(
                "the device runs an app's {extracted} files, not {abi}"
            ))
            .hint("leave out --abi, or --as-app"));
        }
        let folder = package.native_library_dir(abi);
        let reinstall = format!("run `adb uninstall {id}`, and try again");
        let report = ProbeReport {
            api: report.device.sdk.unwrap_or(report.api),
            package: Some(id.to_string()),
            library_dir: Some(folder.clone()),
            findings: compare_extracted(phone, &bundle, &folder, &reinstall)?,
            ..report
        };
        let mut session = Session::new(context, &bundle, options, report);
        session.run_on(&ProbeApp::start(phone, &id, folder, abi)?, probes)?;
        Ok(session.finish())
    });
    if options.clean {
        phone.uninstall_probe_app(&id, &*context.events);
    }
    outcome
}
