//! The kinds of package, and the entries that Android demands of them.

use super::{bundle_config, zip::ZipArchive};

pub const MANIFEST_ENTRY: &str = "AndroidManifest.xml";
pub const RESOURCES_ENTRY: &str = "resources.arsc";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Apk,
    /// An app bundle, which has a folder for each module, laid out like an APK.
    Aab,
}

impl Container {
    pub fn of(archive: &ZipArchive) -> Self {
        if archive.entry(bundle_config::ENTRY).is_some() { Container::Aab } else { Container::Apk }
    }
}
