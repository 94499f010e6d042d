//! Reads an image's indexes, manifests and configuration, and finds an ABI's platform among them.

use std::collections::BTreeSet;

use oci_spec::image::{Arch, Descriptor, ImageConfiguration, ImageIndex, ImageManifest, Os};
use serde::de::DeserializeOwned;

use super::ImageConfig;
use crate::{
    android::names::Abi,
    support::{
        digest::Sha256,
        error::{Error, Result},
        text::{one_line, some_of},
        units::human_size,
    },
};

/// Registries take manifests of 4 MiB. A configuration has the build's history too.
const MAX_DOCUMENT: u64 = 16 << 20;
/// The most documents that are read for one image.
const MAX_DOCUMENTS: usize = 128;
const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

/// Registries keep the two kinds at different addresses.
#[derive(Clone, Copy)]
pub enum BlobKind {
    /// A manifest or an index.
    Manifest,
    Content,
}

/// One platform's image, without its layers' bytes.
#[derive(Clone)]
pub struct Description {
    /// The digest of its manifest or, where it has none, of its configuration.
    pub digest: Sha256,
    pub config: ImageConfig,
    pub layers: Vec<LayerDescription>,
}

#[derive(Clone)]
pub struct LayerDescription {
    pub blob: LayerBlob,
    pub diff_id: Sha256,
}

#[derive(Clone)]
pub enum LayerBlob {
    Digest(Sha256),
    /// A file of an old `docker save`, of which only the `diff_id` is stated.
    File(String),
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::check(format!("the image is damaged: {}", one_line(&cause.to_string())))
        .hint("build, save or push it again")
}

pub fn parse<T: DeserializeOwned>(json: &[u8], label: &str) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| damaged(format!("{label}: {error}")))
}

pub fn require_small(size: u64) -> Result<()> {
    if size > MAX_DOCUMENT {
        return Err(damaged(format!("one of its documents is over {}", human_size(MAX_DOCUMENT))));
    }
    Ok(())
}

pub fn require_digest(found: Sha256, stated: Sha256) -> Result<()> {
    if found != stated {
        return Err(damaged(format!("its blob {stated} hashes to {found}")));
    }
    Ok(())
}

fn sha256(digest: &str) -> Result<Sha256> {
    digest.strip_prefix("sha256:").and_then(|hex| hex.parse().ok()).ok_or_else(|| {
        Error::usage(format!(
            "it has the digest {}, and only SHA-256 is supported",
            one_line(digest)
        ))
    })
}

fn digest_of(descriptor: &Descriptor) -> Result<Sha256> {
    sha256(descriptor.digest().as_ref())
}

pub fn architecture(abi: Abi) -> Arch {
    match abi {
        Abi::Arm64 => Arch::ARM64,
        Abi::X86_64 => Arch::Amd64,
    }
}

/// The search for one ABI's image.
pub struct Search<'a> {
    abi: Abi,
    read: &'a dyn Fn(BlobKind, Sha256) -> Result<Vec<u8>>,
    /// Every document that was read, which is all that the same search needs again.
    pub documents: Vec<Sha256>,
    /// The platforms that were passed over.
    others: BTreeSet<String>,
}

impl<'a> Search<'a> {
    pub fn new(abi: Abi, read: &'a dyn Fn(BlobKind, Sha256) -> Result<Vec<u8>>) -> Self {
        Search { abi, read, documents: Vec::new(), others: BTreeSet::new() }
    }

    fn document(&mut self, kind: BlobKind, digest: Sha256) -> Result<Vec<u8>> {
        if self.documents.len() == MAX_DOCUMENTS {
            return Err(damaged(format!("its indexes lead to over {MAX_DOCUMENTS} documents")));
        }
        self.documents.push(digest);
        let json = (self.read)(kind, digest)?;
        require_digest(Sha256::of(&json), digest).map(|()| json)
    }

    fn suits(&mut self, os: &Os, arch: &Arch, variant: &Option<String>) -> bool {
        let suits = *os == Os::Linux && *arch == architecture(self.abi);
        // BuildKit lists its attestations as `unknown/unknown`.
        if !suits && os.to_string() != "unknown" {
            let variant = variant.as_ref().map(|it| format!("/{it}")).unwrap_or_default();
            self.others.insert(one_line(&format!("{os}/{arch}{variant}")));
        }
        suits
    }

    /// The error for a search that found nothing.
    pub fn absent(&self) -> Error {
        let platform = format!("linux/{}", architecture(self.abi));
        let others = match Vec::from_iter(&self.others) {
            none if none.is_empty() => "and no other".to_owned(),
            others => format!("only {}", some_of(&others, 20)),
        };
        Error::usage(format!("it has no {platform} image for {}, {others}", self.abi))
            .hint(format!("build it with `--platform {platform}`, or change the manifest's `abi`"))
    }

    /// The image that an index or a manifest leads to.
    pub fn below(&mut self, digest: Sha256) -> Result<Option<Description>> {
        let json = self.document(BlobKind::Manifest, digest)?;
        let fields: serde_json::Map<_, _> = parse(&json, "its manifest")?;
        if fields.contains_key("manifests") {
            self.among(parse::<ImageIndex>(&json, "its index")?.manifests())
        } else if fields.contains_key("fsLayers") {
            Err(Error::usage("it has Docker's first manifest format, which is not supported")
                .hint("convert it with `skopeo copy --format oci`"))
        } else {
            self.manifest(digest, &parse(&json, "its manifest")?)
        }
    }

    /// The image among an index's entries. The lowest variant runs on the most processors.
    pub fn among(&mut self, entries: &[Descriptor]) -> Result<Option<Description>> {
        let mut entries = Vec::from_iter(entries);
        entries.retain(|entry| {
            let platform = entry.platform().as_ref();
            platform.is_none_or(|it| self.suits(it.os(), it.architecture(), it.variant()))
        });
        entries.sort_by_key(|entry| {
            let platform = entry.platform().as_ref();
            (platform.is_none(), platform.and_then(|it| it.variant().clone()))
        });
        for entry in entries {
            require_small(entry.size())?;
            if let Some(found) = self.below(digest_of(entry)?)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn manifest(
        &mut self,
        digest: Sha256,
        manifest: &ImageManifest,
    ) -> Result<Option<Description>> {
        let kind = manifest.config().media_type().to_string();
        if !CONFIG_TYPES.contains(&kind.as_str()) {
            self.others.insert(format!("an artifact of the type {}", one_line(&kind)));
            return Ok(None);
        }
        require_small(manifest.config().size())?;
        let config = self.document(BlobKind::Content, digest_of(manifest.config())?)?;
        let blob = |layer: &Descriptor| match layer.media_type().to_string() {
            kind if kind.contains(".tar") && !kind.ends_with("+encrypted") => {
                digest_of(layer).map(LayerBlob::Digest)
            }
            kind => Err(Error::usage(format!("it has a layer of the type {}", one_line(&kind)))
                .hint("only tar layers that are not encrypted are supported")),
        };
        self.configured(digest, &config, manifest.layers().iter().map(blob))
    }

    /// The image with this configuration, if that is for the ABI.
    pub fn configured(
        &mut self,
        digest: Sha256,
        json: &[u8],
        blobs: impl ExactSizeIterator<Item = Result<LayerBlob>>,
    ) -> Result<Option<Description>> {
        let whole: ImageConfiguration = parse(json, "its configuration")?;
        if !self.suits(whole.os(), whole.architecture(), whole.variant()) {
            return Ok(None);
        }
        let diff_ids = whole.rootfs().diff_ids();
        if diff_ids.len() != blobs.len() {
            let (stated, found) = (diff_ids.len(), blobs.len());
            return Err(damaged(format!("its configuration lists {stated} layers, of {found}")));
        }
        let layer = |(blob, id): (Result<LayerBlob>, &String)| {
            Ok(LayerDescription { blob: blob?, diff_id: sha256(id)? })
        };
        let layers = blobs.zip(diff_ids).map(layer).collect::<Result<_>>()?;
        Ok(Some(Description {
            digest,
            config: ImageConfig::new(&whole, json).map_err(damaged)?,
            layers,
        }))
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn a_damaged_manifest_or_configuration_never_panics(at in 0..600usize, byte in 32..127u8) {
        let spoil = |text: String, at: usize| {
            let mut bytes = text.into_bytes();
            bytes.get_mut(at).into_iter().for_each(|old| *old = byte);
            bytes
        };
        let id = Sha256::of("");
        let config = format!(
            r#"{{"architecture":"arm64","os":"linux","rootfs":{{"type":"layers","diff_ids":["sha256:{id}"]}}}}"#
        );
        let config = spoil(config, at.wrapping_sub(400));
        let manifest = format!(
            r#"{{"schemaVersion":2,"config":{{"mediaType":"{}","size":1,"digest":"sha256:{}"}},
            "layers":[{{"mediaType":"a.tar","size":1,"digest":"sha256:{id}"}}]}}"#,
            CONFIG_TYPES[0], Sha256::of(&config)
        );
        let manifest = spoil(manifest, at);
        let read = |kind, _| Ok(if let BlobKind::Manifest = kind { &manifest } else { &config }.clone());
        let found = Search::new(Abi::Arm64, &read).below(Sha256::of(&manifest));
        proptest::prop_assert!(at < 560 || found.is_ok_and(|it| it.is_some()));
    }
}
