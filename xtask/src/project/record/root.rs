//! What is made of one ABI's packages and folders.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Record, Recorded};
use crate::{
    android::names::Abi,
    checks::listing::RootPath,
    project::{command::CommandName, lock::Lock, plan::RootArchive},
    sources::{oci::ImageConfig, pin::Pin, source::Source},
    support::digest::Sha256,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedRoot {
    /// The files of downloads, except the ELF files.
    pub archive: RootArchive,
    /// The same of `path` folders, apart so that an edit leaves the first archive as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_archive: Option<RootArchive>,
    /// The packages, then the folders.
    pub packages: Vec<RecordedPackage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<RecordedImage>,
}

/// The image at the bottom of a root. Its origin and size are those of the folder `/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedImage {
    /// The entry point's name as a command.
    pub command: CommandName,
    pub config: ImageConfig,
    /// Where each port below 1024 really listens.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ports: BTreeMap<u16, u16>,
    #[serde(flatten)]
    pub found: ImageFacts,
}

/// What was read from an image's files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageFacts {
    /// What its dpkg or apk database lists, by name.
    pub packages: Vec<ImagePackage>,
    pub distribution: Option<Distribution>,
    /// The lines of its /etc/passwd and /etc/group. The launcher writes both files.
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// The folders that it tells its loader to search.
    pub library_folders: Vec<String>,
    /// Its links into /dev, /proc and /sys, which no archive may hold, with their targets.
    pub outside_links: BTreeMap<RootPath, String>,
}

/// `ID` and `VERSION_ID` of os-release.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    pub id: String,
    pub version: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PackageFormat {
    Deb,
    Apk,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImagePackage {
    pub name: String,
    pub version: String,
    pub format: PackageFormat,
    pub architecture: Option<String>,
    /// The source package, as the database writes it.
    pub source: Option<String>,
    pub license: Option<String>,
    /// The size of its files that the image brings to the root.
    pub size: u64,
    pub copyright: Option<RootPath>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedPackage {
    /// A package's name, or a folder's `at`.
    pub name: String,
    pub version: Option<String>,
    pub origin: Source,
    pub archive_sha256: Option<Sha256>,
    /// The package that brought it in; None if the manifest names it.
    pub needed_by: Option<String>,
    /// The total size of this package's files in the root's archives.
    pub data_size: u64,
    pub copyright: Option<RootPath>,
    /// The commands that are scripts. Findings about them belong to this package or folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<RootPath>,
    /// Whether `[trim]` leaves only its licence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trimmed: bool,
}

/// A root, gathered from the places where a record keeps its parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Root {
    pub abi: Abi,
    /// What it is made of.
    pub pins: Vec<Pin>,
    pub recorded: RecordedRoot,
    pub commands: BTreeMap<CommandName, RootPath>,
    /// The ELF files, which lie in the library folder.
    pub files: Vec<Recorded>,
}

impl RecordedPackage {
    pub fn is_folder(&self) -> bool {
        self.name.starts_with('/')
    }

    pub fn is_image(&self) -> bool {
        self.name == RootPath::top().as_str()
    }
}

impl RecordedRoot {
    /// The packages and folders of which more than a licence ships.
    pub fn shipped(&self) -> impl Iterator<Item = &RecordedPackage> + Clone {
        self.packages.iter().filter(|package| !package.trimmed)
    }

    pub fn archives(&self) -> impl Iterator<Item = &RootArchive> {
        [&self.archive].into_iter().chain(&self.own_archive)
    }
}

impl Root {
    /// The root as `record` lists it, with the pins of `lock`.
    pub fn recorded(record: &Record, abi: Abi, lock: &Lock) -> Option<Root> {
        let files = record.files.iter().filter(|file| file.abi == abi && file.path.is_some());
        Some(Root {
            abi,
            pins: lock.root(abi).cloned().collect(),
            recorded: record.roots.get(&abi)?.clone(),
            commands: record.plans.get(&abi)?.commands.clone(),
            files: files.cloned().collect(),
        })
    }

    pub fn package(&self, name: &str) -> Option<&RecordedPackage> {
        self.recorded.packages.iter().find(|package| package.name == name)
    }

    pub fn files_of(&self, name: &str) -> impl Iterator<Item = &Recorded> {
        self.files.iter().filter(move |file| file.package.as_deref() == Some(name))
    }

    /// The size of all that a package or folder adds.
    pub fn size_of(&self, package: &RecordedPackage) -> u64 {
        self.files_of(&package.name)
            .map(|file| file.size)
            .fold(package.data_size, u64::saturating_add)
    }

    pub fn command(&self, name: &str) -> Option<&RootPath> {
        self.commands.get(&name.parse().ok()?)
    }
}
