//! What Google Play demands of an app bundle.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::{
    android::{container::MANIFEST_ENTRY, manifest::AppManifest, names::Abi, platform::PAGE_SIZE},
    bundle::{
        Bundle,
        package::{AppPackage, LibraryEntry},
    },
    checks::codes::{PAGE_ALIGNMENT, PLAY_LARGE_DOWNLOAD, PLAY_PAGE_SIZE, PLAY_TARGET_SDK},
    elf::Facts,
    support::{
        error::{ErrorClass, Result},
        finding::{Finding, Severity},
        text::some_of,
    },
};

/// Play's download limit for the base module, in bytes.
pub const MAX_DOWNLOAD: u64 = 500_000_000;
/// Above this many bytes, Play warns a user who is on mobile data.
const LARGE_DOWNLOAD: u64 = 200_000_000;
/// Play's minimum for phones and tablets, from 31 August 2026. Play raises it every August.
const MIN_TARGET_SDK: u32 = 36;

/// Checks Play's rules. All findings are warnings, since the bundle may be for another store.
pub fn check(package: &AppPackage, app: &AppManifest, bundle: &Bundle) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(check_target_sdk(app));
    findings.extend(check_download(download_size(package)));
    for abi in Abi::ALL {
        findings.extend(check_page_size(package, abi, bundle)?);
    }
    Ok(findings)
}

/// Turns what Play refuses into errors, for a bundle that is released.
pub fn enforce(findings: &mut [Finding]) {
    let is_refused = |it: &&mut Finding| [PLAY_TARGET_SDK, PLAY_PAGE_SIZE].contains(&it.code);
    findings.iter_mut().filter(is_refused).for_each(|it| it.severity = Severity::Error);
}

fn check_target_sdk(app: &AppManifest) -> Option<Finding> {
    (app.target_sdk < MIN_TARGET_SDK && !app.details.excludes_phones).then(|| {
        let cause = format!(
            "its targetSdk is {}, and Google Play takes no app or update below {MIN_TARGET_SDK}",
            app.target_sdk
        );
        let fix = format!("set `targetSdk = {MIN_TARGET_SDK}` in the app's Gradle build");
        Finding::new(PLAY_TARGET_SDK, Severity::Warning, MANIFEST_ENTRY, cause, fix)
    })
}

/// What Play does about a download of this size, if anything.
pub fn large_download(size: u64) -> Option<String> {
    (size > LARGE_DOWNLOAD).then(|| {
        let [size, large, most] =
            [size, LARGE_DOWNLOAD, MAX_DOWNLOAD].map(|bytes| bytes.div_ceil(1_000_000));
        format!(
            "a device downloads {size} MB of it: Google Play warns users above {large} MB, and refuses it above {most} MB"
        )
    })
}

fn check_download(size: u64) -> Option<Finding> {
    let fix = "`jnipack report --apk` shows what is large, and `jnipack trim` what can go";
    Some(Finding::new(PLAY_LARGE_DOWNLOAD, Severity::Warning, "base", large_download(size)?, fix))
}

/// Checks every 64-bit library, as Play does, including unused ones and the app's own.
fn check_page_size(package: &AppPackage, abi: Abi, bundle: &Bundle) -> Result<Option<Finding>> {
    let is_allowed = |name| {
        bundle.entry(abi, name).is_some_and(|entry| {
            let of_owner = entry.declared.in_root.iter().flat_map(|(_, owner)| &owner.allow);
            let mut all = entry.declared.allow.iter().chain(of_owner);
            all.any(|allowance| allowance.covers(PAGE_ALIGNMENT, None))
        })
    };
    let mut libraries: Vec<_> = package.libraries().collect();
    libraries.retain(|library| library.folder == abi.as_str() && !is_allowed(library.name));
    let name_if_unaligned = |library: &LibraryEntry| {
        let file = match library.extract() {
            // A damaged entry has a finding of its own.
            Err(error) if error.kind == ErrorClass::Check => return Ok(None),
            file => file?,
        };
        let is_unaligned = Facts::read(&file.bytes)
            .is_ok_and(|facts| facts.headers.loads().any(|load| load.p_align < PAGE_SIZE));
        Ok(is_unaligned.then_some(file.name))
    };
    let names = libraries.par_iter().map(name_if_unaligned).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = names.into_iter().flatten().collect();
    Ok((!names.is_empty()).then(|| {
        let cause =
            format!("Google Play asks for 16 KB alignment, which is missing in {}", some_of(&names, 3));
        let fix = match abi {
            Abi::Arm64 => "link with `-Wl,-z,max-page-size=16384`, or take a newer build",
            Abi::X86_64 => "link with `-Wl,-z,max-page-size=16384`, or leave x86_64 out of the manifest's `abi` and of `ndk.abiFilters`",
        };
        Finding::new(PLAY_PAGE_SIZE, Severity::Warning, format!("lib/{abi}"), cause, fix)
    }))
}

/// The base module's compressed entries, with the libraries of the largest ABI. Resources count for
/// every screen and language, so a device may get less.
pub fn download_size(package: &AppPackage) -> u64 {
    let mut shared = 0;
    let mut by_abi = BTreeMap::<&str, u64>::new();
    for entry in package.zip.entries.iter().filter(|entry| entry.name.starts_with("base/")) {
        let size = entry.data.len() as u64;
        match package.layout.in_abi_folder(&entry.name) {
            Some((abi, _)) => *by_abi.entry(abi).or_default() += size,
            None => shared += size,
        }
    }
    shared + by_abi.into_values().max().unwrap_or(0)
}

#[test]
fn only_a_download_above_200_mb_gets_a_warning() {
    assert_eq!(check_download(200_000_000), None);
    let mut findings = Vec::from_iter(check_download(200_000_001));
    enforce(&mut findings);
    assert!(findings[0].cause.contains("201 MB") && !findings[0].fails());
}

#[test]
fn the_target_level_is_asked_only_of_apps_for_phones() {
    let mut app = AppManifest { target_sdk: 35, ..AppManifest::example() };
    assert!(check_target_sdk(&app).is_some());
    app.details.excludes_phones = true;
    assert_eq!(check_target_sdk(&app), None);
}
