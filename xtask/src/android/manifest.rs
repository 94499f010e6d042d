//! What an APK's binary AndroidManifest.xml says about the app.

use std::{fmt, str::FromStr};

use apk_info_axml::{ARSC, AXML};
use serde::Serialize;

use super::zip::ZipArchive;
use crate::{
    android::container::{Container, MANIFEST_ENTRY, RESOURCES_ENTRY},
    support::error::{Error, Result},
};

const MAX_MANIFEST: u64 = 2 << 20;
pub const MAX_RESOURCES: u64 = 128 << 20;
/// What Android takes a preview's code name, in place of an API level, to mean.
const PREVIEW_SDK: u32 = 10_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AppManifest {
    pub package: PackageName,
    pub version_name: Option<String>,
    /// The full class name of the activity that the home screen starts.
    pub launcher_activity: Option<String>,
    pub min_sdk: u32,
    pub target_sdk: u32,
    pub debuggable: bool,
    /// `android:extractNativeLibs`.
    pub extracts_libraries: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageName(String);

impl FromStr for PackageName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let is_valid = text.len() <= 223 && text.contains('.') && text.split('.').all(is_part);
        is_valid.then(|| PackageName(text.to_owned())).ok_or(
            "a package name has two or more dotted parts, each a letter and then letters, digits or `_`",
        )
    }
}

impl PackageName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for PackageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(PackageName);

impl AppManifest {
    pub fn read(archive: &ZipArchive) -> Result<AppManifest> {
        if Container::of(archive) == Container::Aab {
            return Err(Error::usage("it is an app bundle (AAB), and no APK")
                .hint("give an APK, such as the one that `gradle assembleRelease` builds"));
        }
        let manifest = archive.entry(MANIFEST_ENTRY).ok_or_else(|| {
            Error::check(format!("it has no {MANIFEST_ENTRY}, so it is no APK"))
                .hint("give an APK that Gradle or `aapt2 link` built")
        })?;
        let resources = || archive.entry(RESOURCES_ENTRY)?.read(MAX_RESOURCES).ok();
        AppManifest::parse(&manifest.read(MAX_MANIFEST)?, resources)
    }

    /// `resources` gives the resource table, should an attribute refer to it.
    pub(super) fn parse(
        mut bytes: &[u8],
        resources: impl Fn() -> Option<Vec<u8>>,
    ) -> Result<AppManifest> {
        let unreadable = |why: &str| {
            Error::check(format!("its {MANIFEST_ENTRY} cannot be read: {why}"))
                .hint("build the APK with Gradle or `aapt2 link`, which compile the manifest")
        };
        let xml = AXML::new(&mut bytes, None).map_err(|_| unreadable("it is not binary XML"))?;
        let value = |element, name| match xml.get_attribute_value(element, name, None) {
            Some(reference) if reference.starts_with('@') => resources()
                .and_then(|table| ARSC::new(&mut &table[..]).ok())
                .and_then(|table| xml.get_attribute_value(element, name, Some(&table)))
                .map(Some)
                .ok_or_else(|| unreadable(&format!("{name} names a resource that is missing"))),
            value => Ok(value),
        };
        let level = |name| -> Result<_> {
            Ok(value("uses-sdk", name)?.map(|text| match text.strip_prefix("0x") {
                Some(hex) => u32::from_str_radix(hex, 16).unwrap_or(PREVIEW_SDK),
                None => text.parse().unwrap_or(PREVIEW_SDK),
            }))
        };
        let flag = |name| -> Result<_> {
            Ok(value("application", name)?.map(|text| !matches!(&*text, "false" | "0")))
        };
        let package = value("manifest", "package")?.and_then(|name| name.parse().ok());
        let package = package.ok_or_else(|| unreadable("it has no valid package name"))?;
        let launcher_activity = xml.get_main_activities().next().map(|name| match name.find('.') {
            Some(0) => format!("{package}{name}"),
            Some(_) => name.to_owned(),
            None => format!("{package}.{name}"),
        });
        let min_sdk = level("minSdkVersion")?.unwrap_or(1);
        Ok(AppManifest {
            package,
            version_name: value("manifest", "versionName").ok().flatten(),
            launcher_activity,
            min_sdk,
            target_sdk: level("targetSdkVersion")?.unwrap_or(min_sdk),
            debuggable: flag("debuggable")?.unwrap_or(false),
            extracts_libraries: flag("extractNativeLibs")?.unwrap_or(true),
        })
    }
}
