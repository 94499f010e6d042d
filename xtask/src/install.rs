//! From a project to its app, running on a device. Nothing here uninstalls an app or clears its files.

use std::path::PathBuf;

use serde::Serialize;

use crate::{
    android::{api_level::ApiLevel, manifest::AppManifest},
    apk::{
        assemble::{AssembleOptions, Assembled, Purpose, assemble},
        keystore::{DebugKey, Signing},
    },
    app,
    context::Context,
    fetch::{FetchOptions, fetch, receipt::Receipt},
    probe::sites::{
        Adb,
        adb::{android::Device, app::AppLog},
    },
    project::{Project, manifest::Manifest},
    support::{
        deflate::Level,
        error::{Error, Result},
        files,
        finding::Finding,
        units::human_size,
    },
};

pub struct InstallOptions {
    pub libs: PathBuf,
    pub serial: Option<String>,
    pub adb_timeout: u32,
}

#[derive(Serialize)]
pub struct Installed {
    pub app: AppManifest,
    pub size: u64,
    pub serial: String,
    /// None of them fails.
    pub findings: Vec<Finding>,
}

/// Refuses before the download what the installer would refuse after it.
fn require_suited(device: &Device, manifest: &Manifest) -> Result<()> {
    let is_served = |abi: &String| manifest.abis.iter().any(|it| it.as_str() == abi);
    if !device.abis.is_empty() && !device.abis.iter().any(is_served) {
        let runs = device.abis.join(", ");
        return Err(Error::environment(format!(
            "the device runs {runs}, and the app has no such programs"
        ))
        .hint("add the device's 64-bit ABI to the manifest's `abi`, or use another device"));
    }
    match device.sdk.filter(|sdk| *sdk < manifest.min_sdk) {
        Some(sdk) => Err(Error::environment(format!(
            "the device has {}, and the app needs {}",
            ApiLevel(sdk),
            ApiLevel(manifest.min_sdk)
        ))
        .hint("use a newer device, or lower `min-sdk` once you have probed that release")),
        None => Ok(()),
    }
}

pub fn install(
    context: &Context,
    project: &mut Project,
    InstallOptions { libs, serial, adb_timeout }: InstallOptions,
) -> Result<(Installed, AppLog)> {
    app::required(project)?;
    let phone = Adb::find()
        .and_then(|adb| adb.with_timeout(adb_timeout).choose(serial.as_deref()))
        .map_err(|error| match &error.hint {
            // Emulation runs probes, but shows no app.
            Some(hint) if hint.contains("--emulate") => error.hint(
                "install Android's platform tools and attach a device with USB debugging on, or \
                 make the file with `jnipack fetch && jnipack apk --out app.apk`",
            ),
            _ => error,
        })?;
    require_suited(&phone.describe()?, &project.manifest)?;
    if Receipt::instead_of_fetch(context, Some(&libs), false).is_none() {
        fetch(context, project, &FetchOptions { out: libs.clone(), locked: false })?;
    }

    let key = Signing::Debug.load(DebugKey::MadeIfMissing, &*context.events)?;
    let folder = tempfile::tempdir().map_err(files::no_temporary_folder)?;
    let options = AssembleOptions {
        base: None,
        package: None,
        libs,
        out: folder.path().join("app.apk"),
        level: Level::Default,
        purpose: Purpose::Install,
    };
    let Assembled { app, size, findings, .. } = assemble(context, project, &options, key.as_ref())?;
    context.events.status(&format!("installing {} on {}", human_size(size), phone.serial()));
    phone.install(&options.out)?;
    let serial = phone.serial().to_owned();
    let log = phone.start_and_leave(&app.package)?;
    Ok((Installed { app, size, serial, findings }, log))
}
