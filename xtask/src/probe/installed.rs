//! Probes of an installed app: its extracted files, and the server that it starts itself.

use std::{collections::BTreeMap, path::Path};

use memmap2::Mmap;

use super::{
    ProbedApp,
    bundle::{Origin, ProbedBundle},
    machine::Machine,
    report::ProbeReport,
    session::Session,
    sites::{
        Phone, Shell,
        adb::{android::InstalledApp, confinement::Confinement},
    },
};
use crate::{
    android::{
        api_level::ApiLevel,
        manifest::{self, PackageName},
    },
    bundle::{package::AppPackage, staged::Staged, verify::require_clean},
    context::Context,
    project::{
        plan::RootArchive,
        probes::{Probe, http::HttpProbe},
        record::Record,
    },
    support::{
        error::{Error, Result},
        files,
        finding::Finding,
    },
};

const REBUILD: &str = "run `jnipack fetch`, then build and install the app again; \
    `keepDebugSymbols` stops Gradle from stripping the file";

fn map_apk(path: &Path) -> Result<Mmap> {
    if !path.is_file() || !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("apk")) {
        return Err(Error::usage("it is not an existing .apk file")
            .hint("give the app's APK; an AAB must go through bundletool first"));
    }
    files::map(path)
}

fn identify(
    app: &ProbedApp,
    archive: Option<&AppPackage>,
    libs: &Path,
) -> Result<(PackageName, Record)> {
    let staged = || Staged::open(libs).map(|staged| staged.record);
    match (app.apk.as_ref().zip(archive), &app.package) {
        (Some((apk, archive)), asked) => {
            let about = |error: Error| error.about(apk.display());
            let name = manifest::AppManifest::read(&archive.zip).map_err(about)?.package;
            let record = archive.record().map_err(about)?;
            if let Some(asked) = asked.as_ref().filter(|asked| **asked != name) {
                return Err(Error::usage(format!("{} is {name}, not {asked}", apk.display()))
                    .hint("leave out --package"));
            }
            Ok((name, record.map_or_else(staged, Ok)?))
        }
        (None, Some(name)) => Ok((name.clone(), staged()?)),
        (None, None) => Err(Error::usage("no app is named").hint("give --apk or --package")),
    }
}

/// The ABI whose files the installer extracted.
pub fn extracted_abi<'a>(name: &PackageName, package: &'a InstalledApp) -> Result<&'a String> {
    if package.extracts_libraries == Some(false) {
        return Err(Error::check(format!(
            "{name} keeps its libraries in the APK, where nothing can execute them"
        ))
        .hint("set `packaging { jniLibs { useLegacyPackaging = true } }`, and build it again"));
    }
    package.abi.as_ref().ok_or_else(|| {
        Error::check(format!("{name} was installed with no native libraries"))
            .hint("run `jnipack fetch` before the build, and `jnipack verify` on the APK")
    })
}

/// How the files in an app's library folder differ from their pins.
pub fn compare_extracted(
    phone: &Phone,
    bundle: &ProbedBundle,
    folder: &str,
    fix: &str,
) -> Result<Vec<Finding>> {
    let names: Vec<_> = bundle.pins.iter().map(|pin| pin.name.as_str()).collect();
    let found = phone.contents(folder, &names, bundle.files().map(|file| file.size).sum())?;
    let pins = bundle.pins.iter();
    Ok(pins.filter_map(|pin| pin.compare(found.get(pin.name.as_str()).copied(), fix)).collect())
}

/// The probes to aim at the app's own server: those with `app-port`, else every plain server's.
fn for_the_app<'a>(probes: &[&'a Probe]) -> Result<Vec<(&'a Probe, &'a HttpProbe)>> {
    let servers = probes.iter().filter_map(|probe| Some((*probe, probe.server()?)));
    let any_marked = servers.clone().any(|(_, server)| server.app_port.is_some());
    let suits = |(probe, server): &(&Probe, &HttpProbe)| {
        if any_marked { server.app_port.is_some() } else { probe.model.is_none() }
    };
    match servers.filter(suits).collect::<Vec<_>>() {
        none if none.is_empty() => Err(Error::usage("--launch has no server to probe")
            .hint("choose or add a probe with `[[probe.http]]` steps and no scripted model")),
        suited => Ok(suited),
    }
}

pub fn run(
    context: &Context,
    libs: &Path,
    machine: &Machine,
    phone: &Phone,
    app: &ProbedApp,
    mut probes: Vec<&Probe>,
) -> Result<ProbeReport> {
    let Machine { project, options, .. } = machine;
    let about_apk = |error: Error| match &app.apk {
        Some(apk) => error.about(apk.display()),
        None => error,
    };
    let bytes = app.apk.as_deref().map(map_apk).transpose().map_err(about_apk)?;
    let archive = bytes.as_deref().map(AppPackage::parse).transpose().map_err(about_apk)?;
    let (name, record) = identify(app, archive.as_ref(), libs)?;
    let origin = archive.as_ref().map_or(Origin::Folder(libs), Origin::Apk);
    let launched = if app.launch.is_some() { for_the_app(&probes)? } else { Vec::new() };
    probes.retain(|probe| !launched.iter().any(|(other, _)| other.name == probe.name));
    let report = machine.report(&*context.events)?;
    let level = ApiLevel(report.api);
    // Check the APK against the pins before it replaces the installed app.
    let mut bundle = ProbedBundle::new(context, project, record.clone(), machine.abi, origin)?;
    if let Some(apk) = &app.apk {
        context.events.status(&format!("installing {name}"));
        phone.install(apk)?;
    }
    let package = phone.package(&name)?;
    let abi = extracted_abi(&name, &package)?;
    let abi = options.abi(project, std::slice::from_ref(abi)).map_err(|_| {
        Error::check(format!("{name} was installed for {abi}, which is not the ABI to probe"))
            .hint("give the app the manifest's ABIs alone, with `abiFilters`")
    })?;
    if abi != machine.abi {
        bundle = ProbedBundle::new(context, project, record, abi, origin)?;
    }
    if archive.is_none() {
        // The record was checked against the staged files, so they must be the pinned ones.
        require_clean(&bundle.local_files(libs)?.1)?;
    }
    let folder = package.native_library_dir(abi);
    let findings = compare_extracted(phone, &bundle, &folder, REBUILD)?;
    let mut print_archives = BTreeMap::new();
    bundle.require_archives(REBUILD, |pin| {
        if RootArchive::library_abi(&pin.asset).is_some() {
            return Ok(phone.contents(&folder, &[&pin.asset], pin.size)?.remove(&pin.asset));
        }
        let Some(asset) = phone.asset(&package.apk, &pin.asset)? else { return Ok(None) };
        print_archives.insert(pin.asset.clone(), asset.print);
        Ok(Some(asset.content))
    })?;
    let library_dir = Some(folder.clone());
    let report =
        ProbeReport { abi, package: Some(name.to_string()), library_dir, findings, ..report };
    let mut session = Session::new(context, &bundle, options, report);
    let user = package.debuggable.then_some(&name);
    let shell = Shell::new(phone, folder, user, Confinement::carried(abi, level))?;
    let shell = shell.with_archives_from(print_archives);
    session.run_on(&shell, &probes)?;
    if let Some(launch) = &app.launch {
        let app_id = package.app_id.ok_or_else(|| {
            Error::environment(format!("`dumpsys package` gives no user id for {name}"))
                .hint("leave out --launch on this device")
        })?;
        session.run_in_app(phone, &name, app_id, launch, &launched)?;
    }
    Ok(session.finish())
}
