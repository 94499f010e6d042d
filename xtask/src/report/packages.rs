//! The sizes of a root's packages and folders.

use serde::{Deserialize, Serialize};

use super::model::{File, sum};
use crate::{
    android::names::Abi,
    project::{
        plan::RootArchive,
        record::{FileOrigin, RecordedPackage, RecordedRoot},
    },
    support::digest::Sha256,
};

/// One ABI's packages and folders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Root {
    pub abi: Abi,
    /// The size of the archives that hold all but the ELF files, and that a device unpacks.
    pub archive_size: u64,
    pub archive_apk_size: u64,
    /// Whether the archives lie among the libraries, so that the installer extracts them too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_extracted: bool,
    /// The packages and folders, largest first.
    pub packages: Vec<Package>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// The package's name, or the folder's path.
    pub name: String,
    pub version: Option<String>,
    pub origin: Option<FileOrigin>,
    pub archive_sha256: Option<Sha256>,
    /// The package that brought it in; None if the manifest names it.
    pub needed_by: Option<String>,
    /// The size of the package's ELF files plus `data_size`.
    pub size: u64,
    /// The size in the APK. Its part of the compressed archive is estimated from `data_size`.
    pub apk_size: u64,
    /// The bytes of its files in the archive.
    pub data_size: u64,
    /// Its ELF files, the largest first.
    pub files: Vec<File>,
    /// For an image, what its dpkg or apk database lists, the largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub installed: Vec<Installed>,
}

/// A package inside an image. Its size is a part of the image's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub name: String,
    pub version: String,
    pub size: u64,
}

fn installed(root: &RecordedRoot) -> Vec<Installed> {
    let packages = root.image.iter().flat_map(|image| &image.found.packages);
    let mut installed: Vec<_> = packages
        .map(|it| Installed { name: it.name.clone(), version: it.version.clone(), size: it.size })
        .collect();
    installed.sort_by(|a, b| (b.size, &a.name).cmp(&(a.size, &b.name)));
    installed
}

/// One of a root's archives, as it was found.
#[derive(Default)]
pub struct MeasuredArchive {
    pub size: u64,
    pub apk_size: u64,
    pub is_as_recorded: bool,
}

impl Root {
    /// Each of `files` comes with its package's name.
    pub fn new(
        abi: Abi,
        root: &RecordedRoot,
        archives: &[MeasuredArchive],
        mut files: Vec<(&str, File)>,
    ) -> Root {
        let recorded = &root.packages;
        files.sort_by(|(_, a), (_, b)| (b.size, &a.name).cmp(&(a.size, &b.name)));
        let archive_size = sum(archives.iter().map(|archive| archive.size));
        let archive_apk_size = sum(archives.iter().map(|archive| archive.apk_size));
        let all_data = sum(recorded.iter().map(|package| package.data_size));
        let measure = |package: &RecordedPackage| {
            let own = files.extract_if(.., |(owner, _)| *owner == package.name);
            let own: Vec<_> = own.map(|(_, file)| file).collect();
            let part_of = |whole: u64| {
                (u128::from(whole) * u128::from(package.data_size) / u128::from(all_data.max(1)))
                    as u64
            };
            let data_size = part_of(all_data.min(archive_size));
            // A version and an origin are given only to the bytes that they were recorded for.
            let is_known = archives.iter().all(|archive| archive.is_as_recorded)
                && own.iter().all(|file| file.origin.is_some());
            Package {
                name: package.name.clone(),
                version: package.version.clone().filter(|_| is_known),
                origin: is_known.then(|| package.origin.public().into()),
                archive_sha256: package.archive_sha256.filter(|_| is_known),
                needed_by: package.needed_by.clone(),
                size: sum(own.iter().map(|file| file.size).chain([data_size])),
                apk_size: sum(own
                    .iter()
                    .map(|file| file.apk_size)
                    .chain([part_of(archive_apk_size)])),
                data_size,
                files: own,
                installed: if is_known && package.is_image() {
                    installed(root)
                } else {
                    Vec::new()
                },
            }
        };
        let mut packages: Vec<_> = root.shipped().map(measure).collect();
        packages.sort_by(|a, b| (b.size, &a.name).cmp(&(a.size, &b.name)));
        let is_extracted = RootArchive::library_abi(&root.archive.asset).is_some();
        Root { abi, archive_size, archive_apk_size, is_extracted, packages }
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.packages.iter().flat_map(|package| &package.files)
    }

    pub fn size(&self) -> u64 {
        sum(self.files().map(|file| file.size).chain([self.archive_size]))
    }

    pub fn apk_size(&self) -> u64 {
        sum(self.files().map(|file| file.apk_size).chain([self.archive_apk_size]))
    }
}

impl Package {
    pub fn is_folder(&self) -> bool {
        self.name.starts_with('/')
    }

    pub fn is_image(&self) -> bool {
        self.name == "/"
    }
}
