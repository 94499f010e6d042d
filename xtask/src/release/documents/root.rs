//! The packages and folders that ship, with all that is known of where they came from.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    copyright::{self, COMMON_LICENSES},
    credit::Credit,
};
use crate::{
    checks::listing::RootPath,
    project::{
        manifest::Manifest,
        record::{ImagePackage, RecordedPackage, Root},
    },
    sources::pin::Pin,
    support::{
        archive::{ArchiveEntry, plain_entries},
        error::Result,
    },
};

pub struct ShippedRoot<'a> {
    pub root: &'a Root,
    /// The packages, then the folders.
    pub packages: Vec<ShippedPackage<'a>>,
    /// What the image's database lists.
    pub in_image: Vec<(&'a ImagePackage, Credit<'a>)>,
    /// The copyright files and common licences in its archives, by path.
    texts: BTreeMap<String, String>,
}

pub struct ShippedPackage<'a> {
    pub pin: &'a Pin,
    pub recorded: &'a RecordedPackage,
    pub credit: Credit<'a>,
}

impl ShippedPackage<'_> {
    pub fn name(&self) -> &str {
        if self.recorded.is_image() {
            self.pin.source.package_name()
        } else {
            self.pin.short_name()
        }
    }
}

impl<'a> ShippedRoot<'a> {
    /// Collects the root's packages and folders, and reads their licence texts from its `archives`.
    pub fn read(
        manifest: &'a Manifest,
        root: &'a Root,
        archives: &[impl AsRef<[u8]>],
    ) -> Result<Self> {
        let parts = &root.recorded.packages;
        let found = root.recorded.image.iter().map(|image| &image.found);
        let in_image = found.flat_map(|found| {
            found.packages.iter().map(|it| (it, Credit::in_image(it, found.distribution.as_ref())))
        });
        let in_image: Vec<_> = in_image.collect();
        let copyrights: BTreeSet<_> = (parts.iter().flat_map(|part| &part.copyright))
            .chain(in_image.iter().flat_map(|(package, _)| &package.copyright))
            .map(RootPath::as_str)
            .collect();
        let mut texts = BTreeMap::new();
        for archive in archives {
            for entry in plain_entries(archive.as_ref())? {
                let path = format!("/{}", entry.path);
                let is_wanted =
                    path.starts_with(COMMON_LICENSES) || copyrights.contains(path.as_str());
                if is_wanted && matches!(entry.kind, ArchiveEntry::File { .. }) {
                    texts.insert(path, String::from_utf8_lossy(entry.bytes).into_owned());
                }
            }
        }
        let shipped =
            |(pin, recorded)| ShippedPackage { pin, recorded, credit: Credit::of(manifest, pin) };
        Ok(ShippedRoot {
            root,
            packages: root
                .pins
                .iter()
                .zip(parts)
                .filter(|(_, part)| !part.trimmed)
                .map(shipped)
                .collect(),
            in_image,
            texts,
        })
    }

    pub fn copyright(&self, package: &ShippedPackage) -> Option<&str> {
        self.text(package.recorded.copyright.as_ref())
    }

    pub fn text(&self, copyright: Option<&RootPath>) -> Option<&str> {
        self.texts.get(copyright?.as_str()).map(String::as_str)
    }

    /// A common licence's text: Debian's own copy if the root has it, else SPDX's.
    pub fn common_license(&self, name: &str) -> Option<&str> {
        let own = self.texts.get(&format!("{COMMON_LICENSES}{name}"));
        own.map(String::as_str).or_else(|| copyright::common_text(name))
    }
}
