//! Where a file lies in a staged folder, an APK, an AAB or an AAR. No other code knows these paths.

use std::path::{Path, PathBuf};

use crate::{
    android::{
        container::{MANIFEST_ENTRY, is_app_bundle},
        manifest::AppManifest,
        names::{Abi, LibName},
        zip::ZipArchive,
    },
    project::{
        manifest::FileSpec,
        plan::RootArchive,
        record::{self, Recorded},
    },
};

/// Where a file belongs in an app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place<'a> {
    /// In an ABI's library folder, which the installer extracts.
    Library(Abi, &'a LibName),
    /// Among the assets, under this name.
    Asset(&'a str),
    /// A root's archive, whose name tells which of the two it is.
    Archive(&'a str),
}

impl Place<'_> {
    pub const RECORD: Place<'static> = Place::Asset(record::FILE_NAME);

    pub fn in_folder(self, folder: &Path) -> PathBuf {
        let mut path = folder.to_owned();
        path.extend(Layout::Folder.path(self).split('/'));
        path
    }
}

impl<'a> From<&'a Recorded> for Place<'a> {
    fn from(file: &'a Recorded) -> Self {
        Place::Library(file.abi, &file.name)
    }
}

impl<'a> From<&'a FileSpec> for Place<'a> {
    fn from(file: &'a FileSpec) -> Self {
        Place::Library(file.abi, &file.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// As `fetch` stages it.
    Folder,
    Apk,
    /// An app bundle, which has a folder for each module, laid out like an APK.
    Aab,
    /// An Android library.
    Aar,
}

/// The top folders of an AAB that are no modules.
const NOT_MODULES: [&str; 4] = ["BUNDLE-METADATA", "META-INF", "assets", "res"];

impl Layout {
    pub fn of(zip: &ZipArchive) -> Layout {
        let has_folder = |folder| zip.entries.iter().any(|entry| entry.name.starts_with(folder));
        if is_app_bundle(zip) || has_folder("base/lib/") && zip.entry(MANIFEST_ENTRY).is_none() {
            Layout::Aab
        } else if has_folder("jni/") && AppManifest::read(zip).is_err() {
            // An AAR's manifest is text.
            Layout::Aar
        } else {
            Layout::Apk
        }
    }

    /// The path prefix of the ABI folders, and that of the assets.
    fn prefixes(self) -> (&'static str, &'static str) {
        match self {
            Layout::Folder => ("", ""),
            Layout::Apk => ("lib/", "assets/"),
            Layout::Aab => ("base/lib/", "base/assets/"),
            Layout::Aar => ("jni/", "assets/"),
        }
    }

    /// The path from the top, with `/` between its parts.
    pub fn path<'a>(self, place: impl Into<Place<'a>>) -> String {
        let (libraries, assets) = self.prefixes();
        match place.into() {
            Place::Library(abi, name) => format!("{libraries}{abi}/{name}"),
            Place::Asset(name) => format!("{assets}{name}"),
            Place::Archive(name) => match RootArchive::library_abi(name) {
                Some(abi) => format!("{libraries}{abi}/{name}"),
                None => format!("{assets}{name}"),
            },
        }
    }

    /// Like `in_abi_folder`, but for the root's archives.
    pub fn library(self, path: &str) -> Option<(&str, &str)> {
        self.in_abi_folder(path).filter(|(_, name)| RootArchive::library_abi(name).is_none())
    }

    /// If `path` is a file below an ABI's folder, in any module: that folder and the rest of the path.
    pub fn in_abi_folder(self, path: &str) -> Option<(&str, &str)> {
        let below = if self == Layout::Aab {
            let (_, rest) = path.split_once('/').filter(|(top, _)| !NOT_MODULES.contains(top))?;
            rest.strip_prefix("lib/")?
        } else {
            path.strip_prefix(self.prefixes().0)?
        };
        below.split_once('/').filter(|_| !path.ends_with('/'))
    }
}

/// Whether an entry belongs to a v1 (JAR) signature, or to the source stamp that goes with one.
pub fn is_signature_entry(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let is_jar_signature = |file: &str| {
        !file.contains('/')
            && (file == "MANIFEST.MF"
                || file.starts_with("SIG-")
                || [".SF", ".RSA", ".DSA", ".EC"].iter().any(|suffix| file.ends_with(suffix)))
    };
    name == "stamp-cert-sha256" || upper.strip_prefix("META-INF/").is_some_and(is_jar_signature)
}

#[test]
fn a_library_is_found_where_it_is_put() {
    let name = "libz.so".parse().unwrap();
    for (layout, library, record) in [
        (Layout::Folder, "x86_64/libz.so", "jnipack.json"),
        (Layout::Apk, "lib/x86_64/libz.so", "assets/jnipack.json"),
        (Layout::Aab, "base/lib/x86_64/libz.so", "base/assets/jnipack.json"),
        (Layout::Aar, "jni/x86_64/libz.so", "assets/jnipack.json"),
    ] {
        assert_eq!(layout.path(Place::Library(Abi::X86_64, &name)), library);
        assert_eq!(layout.path(Place::RECORD), record);
        assert_eq!(layout.library(library), Some(("x86_64", "libz.so")));
        assert_eq!(layout.library(record), None);
        assert_eq!(layout.library(library.strip_suffix("libz.so").unwrap()), None);
    }
    assert_eq!(Layout::Aab.library("feature/lib/x86/sub/a.so"), Some(("x86", "sub/a.so")));
}
