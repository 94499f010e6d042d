//! A container image: from a registry, an OCI layout or an archive.

mod config;
mod credentials;
mod disk;
mod documents;
mod registry;
mod session;
mod spec;

use std::path::{Path, PathBuf};

pub use self::{
    config::ImageConfig,
    disk::LISTS,
    spec::{ImageSource, Reference},
};
use self::{
    disk::DiskImage,
    documents::{BlobKind, Description, LayerDescription, architecture},
    registry::{Repository, Resolved},
};
use super::{
    Offer, Package, Sources, Wanted,
    download::check_pin,
    explained,
    pin::Pin,
    provider::{Properties, Provider, Purl},
    source::Source,
    survey::unless_gone,
};
use crate::{
    android::names::Abi,
    support::{
        digest::Sha256,
        error::{Error, Result},
        http::Location,
        parallel::in_parallel,
        store::Store,
        text::base_name,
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

/// Where an image's layers are.
enum Origin<'a> {
    Disk(DiskImage<'a>),
    Registry(Repository<'a>, Vec<Sha256>),
}

impl Origin<'_> {
    fn layer(&self, layer: &LayerDescription) -> Result<Layer> {
        match self {
            Origin::Disk(image) => image.layer(layer),
            Origin::Registry(repository, _) => repository.layer(layer),
        }
    }
}

/// Where a mirror that `vendor` wrote keeps a blob.
pub fn blob_path(digest: Sha256) -> String {
    format!("sha256/{digest}")
}

/// The digests of a pinned image's blobs, if the store has its documents. Empty for any other pin.
pub fn stored_blobs(store: &Store, pin: &Pin) -> Vec<Sha256> {
    let Source::Oci(ImageSource::Registry(image)) = &pin.source else { return Vec::new() };
    Resolved::stored(store, image, pin.abi).map(|image| image.blobs()).unwrap_or_default()
}

impl ImageSource {
    /// The digest of the ABI's image at `path`, which is this source's; None if nothing is there.
    pub fn digest_on_disk(&self, store: &Store, path: &Path, abi: Abi) -> Result<Option<Sha256>> {
        let digest = |image: DiskImage| Ok(image.describe(abi, self.name_on_disk())?.digest);
        DiskImage::open(store, path)?.map(digest).transpose()
    }

    fn open<'a>(
        &'a self,
        sources: &'a Sources,
        wanted: &Wanted,
    ) -> Result<(Package, Description, Origin<'a>)> {
        let (source, path, description, origin) = match self {
            ImageSource::Registry(image) => {
                let repository = Repository::new(sources, image, wanted.abi)?;
                let resolved = repository.resolve()?;
                let path = repository.blob(BlobKind::Manifest, resolved.description.digest)?;
                let origin = Origin::Registry(repository, resolved.blobs());
                (ImageSource::Registry(resolved.exact), path, resolved.description, origin)
            }
            ImageSource::Disk(_) => {
                let path = sources.settings.resolve(self.path().unwrap_or_default());
                let image = DiskImage::open(sources.store, &path)?.ok_or_else(|| {
                    Error::unavailable(format!("there is no file or folder {}", path.display()))
                        .hint("a path starts at the manifest's folder")
                })?;
                let description = image.describe(wanted.abi, self.name_on_disk())?;
                (self.clone(), path, description, Origin::Disk(image))
            }
        };
        check_pin(description.digest, wanted.hash.archive())?;
        Ok((Package::new(Source::Oci(source), path, description.digest), description, origin))
    }
}

impl Sources<'_> {
    fn with_image<T>(
        &self,
        wanted: &Wanted,
        work: impl FnOnce(Description, Origin) -> Result<T>,
    ) -> Result<(Package, T)> {
        let done = match &wanted.source {
            Source::Oci(image) => image
                .open(self, wanted)
                .and_then(|(package, image, origin)| Ok((package, work(image, origin)?))),
            _ => Err(Error::usage("it is no image")),
        };
        done.map_err(|error| explained(error, &wanted.source))
    }

    /// The image for the wanted ABI. The package's digest is that of its manifest.
    pub fn image(&self, wanted: &Wanted) -> Result<(Package, Image)> {
        self.with_image(wanted, |Description { config, layers, .. }, origin| {
            Ok(Image { config, layers: in_parallel(&layers, |layer| origin.layer(layer))? })
        })
    }

    /// Like `image`, without obtaining the layers.
    pub fn image_config(&self, wanted: &Wanted) -> Result<(Package, ImageConfig)> {
        self.with_image(wanted, |image, _| Ok(image.config))
    }

    /// The verified files of every blob that a mirror needs for a registry's image.
    pub fn image_blobs(&self, wanted: &Wanted) -> Result<(Package, Vec<(Sha256, PathBuf)>)> {
        self.with_image(wanted, |_, origin| match origin {
            // The documents are in the store by now, so only layers are asked for.
            Origin::Registry(repository, blobs) => {
                in_parallel(&blobs, |&blob| Ok((blob, repository.blob(BlobKind::Content, blob)?)))
            }
            Origin::Disk(_) => Ok(Vec::new()),
        })
    }
}

impl Provider for ImageSource {
    fn properties(&self) -> Properties {
        Properties { serves_every_abi: true, ..Properties::FILE }
    }

    fn package_name(&self) -> &str {
        self.name()
    }

    fn version(&self) -> Option<&str> {
        self.reference()?.tag.as_deref().filter(|tag| *tag != spec::DEFAULT_TAG)
    }

    fn is_exact(&self) -> bool {
        self.reference().is_none_or(|image| image.digest.is_some())
    }

    fn at_version(&self, version: &str) -> Option<Result<Source, String>> {
        Some(match self.reference() {
            Some(image) => image.at(version).map(|it| Source::Oci(ImageSource::Registry(it))),
            None => Err(format!("{self} is on disk: replace it, and run `jnipack fetch`")),
        })
    }

    fn redacted(&self) -> Option<Source> {
        let name = base_name(self.path()?.trim_end_matches('/'));
        format!("./{name}").parse().ok().map(Source::Oci)
    }

    fn mirror_path(&self, _: Abi, sha256: Option<Sha256>) -> Option<String> {
        self.reference().and(sha256).map(blob_path)
    }

    fn locate(&self, sources: &Sources, _: &Wanted) -> Result<Vec<Location>> {
        let Some(image) = self.reference() else {
            return Ok(vec![Location::Disk(
                sources.settings.resolve(self.path().unwrap_or_default()),
            )]);
        };
        let mirror = sources.mirrors.all.clone().filter(|_| image.digest.is_some());
        Ok(mirror.into_iter().chain([Location::Web(image.address())]).collect())
    }

    fn resolve(&self, sources: &Sources, wanted: &Wanted) -> Result<Package> {
        Ok(self.open(sources, wanted)?.0)
    }

    fn is_at(&self, sources: &Sources, place: &Location, wanted: &Wanted) -> Result<bool> {
        match self.reference() {
            None => Ok(unless_gone(self.open(sources, wanted))?.is_some()),
            Some(image) => {
                match image.digest.filter(|_| *place != Location::Web(image.address())) {
                    Some(digest) => sources.http.exists(&place.join(&blob_path(digest))),
                    None => Repository::new(sources, image, wanted.abi)?.is_served(),
                }
            }
        }
    }

    fn newest(&self, sources: &Sources, wanted: &Wanted, request: &Source) -> Result<Offer> {
        let Some(image) = self.reference() else { return Ok(Offer::new(true, None)) };
        Repository::new(sources, image, wanted.abi)?.offer(wanted.hash.archive(), request)
    }

    fn purl(&self, abi: Abi, sha256: Option<Sha256>) -> Purl {
        let mut qualifiers = vec![("arch", architecture(abi).to_string())];
        qualifiers.extend(sha256.map(|sha256| ("checksum", format!("sha256:{sha256}"))));
        let Some(image) = self.reference() else {
            return Purl { prefix: "generic", name: self.name().to_owned(), qualifiers };
        };
        let host = Some(image.host()).filter(|host| host != spec::DOCKER_HUB);
        qualifiers.extend(host.map(|host| ("repository_url", host)));
        Purl { prefix: "docker", name: image.repository(), qualifiers }
    }
}
