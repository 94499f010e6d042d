//! The kinds of package, and where Android looks in each.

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

    /// The ABI's folder and the file name, if the entry lies where Android looks for libraries.
    pub fn library(self, entry: &str) -> Option<(&str, &str)> {
        let in_module = if self == Container::Aab { entry.split_once('/')?.1 } else { entry };
        let (folder, name) = in_module.strip_prefix("lib/")?.split_once('/')?;
        (!name.is_empty() && !name.contains('/')).then_some((folder, name))
    }
}
