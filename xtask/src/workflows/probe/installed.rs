//! Probes of an installed app: its extracted files, and the server that it starts itself.

use std::path::Path;

use super::{App, Options, bundle::Bundle, session::Session};
use crate::{
    error::{Error, Result},
    formats::{
        apk::{RECORD_ENTRY, manifest, manifest::PackageName, zip::Archive},
        probe::{Kind, Probe, android::Package, report::Report},
        record::Record,
        text::{MAX_TEXT, decode},
    },
    workflows::context::Context,
    world::{
        devices::{Phone, Shell},
        files,
        project::Project,
        staged::Staged,
    },
};

const REBUILD: &str = "run `jnipack fetch`, then build and install the app again; \
    `keepDebugSymbols` stops Gradle from stripping the file";

/// An APK's package, and the record that it carries.
fn read_apk(path: &Path) -> Result<(PackageName, Option<Record>)> {
    if !path.is_file() || !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("apk")) {
        return Err(Error::usage("it is not an existing .apk file")
            .hint("give the app's APK; an AAB must go through bundletool first"));
    }
    let bytes = files::map(path)?;
    let archive = Archive::parse(&bytes)?;
    let record = archive.entry(RECORD_ENTRY).map(|entry| entry.read(MAX_TEXT)).transpose()?;
    let record = record.map(|bytes| Record::parse(RECORD_ENTRY, &decode(&bytes)?)).transpose()?;
    Ok((manifest::App::read(&archive)?.package, record))
}

fn identify(app: &App, libs: &Path) -> Result<(PackageName, Record)> {
    let staged = || Staged::open(libs).map(|staged| staged.record);
    match (&app.apk, &app.package) {
        (Some(apk), asked) => {
            let (name, record) = read_apk(apk).map_err(|error| error.about(apk.display()))?;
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
fn extracted_abi<'a>(name: &PackageName, package: &'a Package) -> Result<&'a String> {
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

/// The probes to aim at the app's own server: those with `app-port`, else every plain server's.
fn for_the_app<'a>(probes: &[&'a Probe]) -> Result<Vec<&'a Probe>> {
    let any_marked = probes.iter().any(|probe| probe.app_port.is_some());
    let suits = |probe: &&Probe| match any_marked {
        true => probe.app_port.is_some(),
        false => probe.kind() == Kind::Http && probe.model.is_none(),
    };
    match probes.iter().copied().filter(suits).collect::<Vec<_>>() {
        none if none.is_empty() => Err(Error::usage("--launch has no server to probe")
            .hint("choose or add a probe with `[[probe.http]]` steps and no scripted model")),
        suited => Ok(suited),
    }
}

pub fn run(
    context: &Context,
    project: &Project,
    libs: &Path,
    options: &Options,
    phone: &Phone,
    app: &App,
) -> Result<Report> {
    let (name, record) = identify(app, libs)?;
    let mut probes = options.chosen(project)?;
    let launched = if app.launch.is_some() { for_the_app(&probes)? } else { Vec::new() };
    probes.retain(|probe| !launched.iter().any(|it| it.name() == probe.name()));
    let device = phone.describe()?;
    // An APK of other pins is refused before it replaces the installed app.
    Bundle::new(context, project, record.clone(), options.abi(project, &device.abis)?)?;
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
    let bundle = Bundle::new(context, project, record, abi)?;
    let folder = package.native_library_dir(abi);
    let names: Vec<_> = bundle.pins.iter().map(|pin| pin.name.as_str()).collect();
    let found = phone.contents(&folder, &names, bundle.files().map(|file| file.size).sum())?;
    let findings = (bundle.pins.iter())
        .filter_map(|pin| pin.compare(found.get(pin.name.as_str()).copied(), REBUILD))
        .collect();
    let report = bundle.report_on(phone, device, &folder);
    let report = Report { package: Some(name.to_string()), findings, ..report };
    let mut session = Session::new(context, &bundle, options, report);
    let shell = Shell::new(phone, folder);
    session.run_on(&if package.debuggable { shell.run_as(&name)? } else { shell }, &probes)?;
    if let Some(launch) = &app.launch {
        let app_id = package.app_id.ok_or_else(|| {
            Error::environment(format!("`dumpsys package` gives no user id for {name}"))
                .hint("leave out --launch on this device")
        })?;
        session.run_in_app(phone, &name, app_id, launch, &launched)?;
    }
    Ok(session.finish())
}
