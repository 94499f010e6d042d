//! Where something that ships came from, and under what terms: a file, a package or a folder.

use super::{license::License, purl};
use crate::{
    project::{
        manifest::Manifest,
        record::{Distribution, ImagePackage},
    },
    sources::pin::Pin,
    support::text::without_secrets,
};

pub struct Credit<'a> {
    pub version: Option<&'a str>,
    pub purl: String,
    pub license: Option<&'a str>,
    pub source_code: Option<String>,
    pub notice: Option<&'a str>,
}

impl<'a> Credit<'a> {
    /// What the pin's table says overrides what its package says.
    pub fn of(manifest: &'a Manifest, pin: &'a Pin) -> Self {
        let table = manifest.request_of(pin);
        let label = table.and_then(|table| table.version.as_deref());
        Credit {
            version: label.or(pin.version.as_deref()).or(pin.source.version()),
            purl: purl::of(pin, label),
            license: table.and_then(|table| table.license.as_deref()).or(pin.license.as_deref()),
            source_code: match table {
                Some(table) => table.source_code.as_deref().map(without_secrets),
                None => pin.is_from_distribution().then(|| pin.source_code()),
            },
            notice: table.and_then(|table| table.notice.as_deref()),
        }
    }

    pub fn in_image(package: &'a ImagePackage, distribution: Option<&Distribution>) -> Self {
        let source = package.source.as_ref().unwrap_or(&package.name);
        Credit {
            version: Some(&package.version),
            purl: purl::in_image(package, distribution),
            license: package.license.as_deref(),
            source_code: distribution
                .map(|it| format!("the source package {source}, of {}", it.id)),
            notice: None,
        }
    }

    pub(super) fn license(&self) -> Option<License<'_>> {
        self.license.map(License::new)
    }
}
