//! The record, `jnipack.json`: which files `fetch` owns, and how the app launches them.

mod legacy;
mod root;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

pub use self::root::{
    Distribution, ImageFacts, ImagePackage, PackageFormat, RecordedImage, RecordedPackage,
    RecordedRoot, Root,
};
use super::{
    command::CommandName,
    manifest::Manifest,
    plan::{LaunchPlan, LaunchSettings},
};
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    checks::{
        listing::RootPath,
        role::{Launch, Role},
    },
    sources::source::Source,
    support::{
        digest::{Content, Sha256},
        error::{Error, Result, newer_format},
    },
};

pub const FILE_NAME: &str = "jnipack.json";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The manifest's name, never its path.
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub min_sdk: u32,
    pub files: Vec<Recorded>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub roots: BTreeMap<Abi, RecordedRoot>,
    /// The version of the shim that `plans` were written for. The first records lack both fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shim: Option<ShimVersion>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plans: BTreeMap<Abi, LaunchPlan>,
}

/// Of the Gradle script and the launcher together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ShimVersion(pub u32);

impl ShimVersion {
    pub const CURRENT: ShimVersion = ShimVersion(4);
    /// Of a record with an image, so that the launchers of version 4 that know of none refuse it.
    const WITH_IMAGE: ShimVersion = ShimVersion(5);
    /// The same, for archives among the libraries.
    const WITH_SPLIT_ARCHIVES: ShimVersion = ShimVersion(6);
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub name: LibName,
    pub abi: Abi,
    pub origin: FileOrigin,
    pub version: Option<String>,
    pub member: Option<String>,
    pub archive_sha256: Option<Sha256>,
    pub size: u64,
    pub sha256: Sha256,
    /// Present where the staged bytes differ from upstream's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream_sha256: Option<Sha256>,
    pub provides: Vec<Soname>,
    pub role: Role,
    /// Present for programs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandName>,
    /// Whether the starter starts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starter: bool,
    /// Its PT_INTERP, if the starter has to supply that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loader_path: Option<String>,
    /// It is glibc's loader, which no musl program may be given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub glibc: bool,
    /// Where programs see it, if it is a file of a package or a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RootPath>,
    /// Its `name` among the root's `packages`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileOrigin {
    Source(Source),
    /// The starter.
    Jnipack,
}

impl FileOrigin {
    const JNIPACK: &str = "jnipack";

    pub fn public(&self) -> FileOrigin {
        match self {
            FileOrigin::Source(source) => source.public().into(),
            FileOrigin::Jnipack => FileOrigin::Jnipack,
        }
    }
}

impl From<Source> for FileOrigin {
    fn from(source: Source) -> Self {
        FileOrigin::Source(source)
    }
}

impl FromStr for FileOrigin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == Self::JNIPACK {
            Ok(FileOrigin::Jnipack)
        } else {
            text.parse().map(FileOrigin::Source)
        }
    }
}

impl fmt::Display for FileOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FileOrigin::Source(source) => source.fmt(f),
            FileOrigin::Jnipack => f.pad(Self::JNIPACK),
        }
    }
}

serde_as_text!(FileOrigin);

impl Recorded {
    /// A file whose bytes have not been looked at yet.
    pub fn new(abi: Abi, name: LibName, origin: FileOrigin, content: Content) -> Recorded {
        Recorded {
            name,
            abi,
            // The record ships in the APK.
            origin: origin.public(),
            version: None,
            member: None,
            archive_sha256: None,
            size: content.size,
            sha256: content.sha256,
            upstream_sha256: None,
            provides: Vec::new(),
            role: Role::Data,
            launch: None,
            commands: Vec::new(),
            starter: false,
            loader_path: None,
            glibc: false,
            path: None,
            package: None,
        }
    }

    pub fn content(&self) -> Content {
        Content { size: self.size, sha256: self.sha256 }
    }
}

/// A root's own files are started by their paths, so the plan needs nothing of them.
fn plans(
    files: &[Recorded],
    roots: &[Root],
    settings: &LaunchSettings,
) -> BTreeMap<Abi, LaunchPlan> {
    let plan = |abi| {
        let own = files.iter().filter(|file| file.abi == abi && file.path.is_none());
        let own: Vec<_> = own.collect();
        let root = roots.iter().find(|root| root.abi == abi);
        (!own.is_empty()).then(|| (abi, LaunchPlan::new(abi, &own, root, settings)))
    };
    Abi::ALL.into_iter().filter_map(plan).collect()
}

impl Record {
    pub fn new(
        name: String,
        runtime: Option<RuntimeName>,
        manifest: &Manifest,
        files: Vec<Recorded>,
        roots: &[Root],
    ) -> Self {
        let has_image = roots.iter().any(|root| root.recorded.image.is_some());
        let shim = if manifest.splits_archives() {
            ShimVersion::WITH_SPLIT_ARCHIVES
        } else if has_image {
            ShimVersion::WITH_IMAGE
        } else {
            ShimVersion::CURRENT
        };
        Record {
            format: FORMAT,
            manifest: name,
            runtime,
            min_sdk: manifest.min_sdk,
            roots: roots.iter().map(|it| (it.abi, it.recorded.clone())).collect(),
            shim: Some(shim),
            plans: plans(&files, roots, &manifest.launch),
            files,
        }
    }

    /// For a caller that looks up many files. Of two with one name, it has the first.
    pub fn files_by_name(&self) -> HashMap<(Abi, &LibName), &Recorded> {
        self.files.iter().rev().map(|file| ((file.abi, &file.name), file)).collect()
    }

    pub fn file(&self, abi: Abi, name: &LibName) -> Option<&Recorded> {
        self.files.iter().find(|file| file.abi == abi && file.name == *name)
    }

    pub fn starter_abis(&self) -> impl Iterator<Item = Abi> {
        self.files.iter().filter(|file| file.role == Role::Starter).map(|file| file.abi)
    }

    pub fn parse(label: &str, text: &str) -> Result<Record> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error| {
            Error::check(format!("{label} is damaged: {error}"))
                .hint("delete it and run `jnipack fetch`")
        };
        match serde_json::from_str::<Version>(text).map_err(damaged)?.format {
            FORMAT => serde_json::from_str(text).map(legacy::complete).map_err(damaged),
            format => Err(newer_format(label, format)),
        }
    }

    /// Whether some release of jnipack would write exactly these bytes.
    pub fn is_unedited(bytes: &[u8]) -> bool {
        serde_json::from_slice(bytes)
            .is_ok_and(|record: Record| record.to_json().as_bytes() == bytes)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record holds only strings and sizes") + "\n"
    }
}
