//! A container image: from a registry, an OCI layout or an archive.

mod config;
mod spec;

use std::path::PathBuf;

pub use self::{
    config::{Healthcheck, ImageConfig},
    spec::{ImageSource, Reference},
};
use super::{
    Package, Sources, Wanted,
    provider::{Properties, Provider},
};
use crate::{
    android::names::Abi,
    support::{
        digest::Sha256,
        error::{Error, Result},
        http::Location,
    },
};

/// One platform's image, with its blobs on disk and verified.
#[derive(Debug, Clone)]
pub struct Image {
    pub config: ImageConfig,
    /// The lowest first.
    pub layers: Vec<Layer>,
}

/// A tar, perhaps compressed, in `size` bytes from `offset` of the file at `path`.
#[derive(Debug, Clone)]
pub struct Layer {
    pub path: PathBuf,
    pub offset: u64,
    pub size: u64,
    pub sha256: Sha256,
    /// The digest that the configuration gives for the tar once it is decompressed.
    pub diff_id: Sha256,
}

impl Sources<'_> {
    /// The image for the wanted ABI. The package's digest is that of its manifest.
    pub fn image(&self, wanted: &Wanted) -> Result<(Package, Image)> {
        Err(Error::usage("this release reads no images").about(&wanted.source))
    }
}

impl Provider for ImageSource {
    fn properties(&self) -> Properties {
        Properties { serves_every_abi: true, ..Properties::FILE }
    }

    fn package_name(&self) -> &str {
        self.name()
    }

    fn mirror_path(&self, _: Abi, _: Option<Sha256>) -> Option<String> {
        None
    }

    fn locate(&self, _: &Sources, _: &Wanted) -> Result<Vec<Location>> {
        Ok(Vec::new())
    }

    fn resolve(&self, sources: &Sources, wanted: &Wanted) -> Result<Package> {
        Ok(sources.image(wanted)?.0)
    }
}
