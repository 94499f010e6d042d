//! Brings an image's blobs into the store: from a mirror that `vendor` wrote, or from its registry.

use std::{cmp::Ordering, path::PathBuf, sync::Arc};

use super::{
    ImageSource, Layer, Reference, blob_path,
    documents::{BlobKind, Description, LayerBlob, LayerDescription, Search, require_small},
    session::Session,
};
use crate::{
    android::names::Abi,
    sources::{
        KnownHash, Offer, Sources, Wanted, download::Download, source::Source, survey::unless_gone,
    },
    support::{
        digest::Sha256,
        error::{Error, Result},
        http::{HttpRequest, Location},
        store::Store,
    },
};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// One repository of a registry.
pub struct Repository<'a> {
    sources: &'a Sources<'a>,
    image: &'a Reference,
    abi: Abi,
    session: Arc<Session>,
}

/// An image in a registry, with the digest of its index or only manifest.
pub struct Resolved {
    pub exact: Reference,
    pub description: Description,
    pub documents: Vec<Sha256>,
}

fn read_document(path: PathBuf) -> Result<Vec<u8>> {
    require_small(fs_err::metadata(&path)?.len())?;
    Ok(fs_err::read(path)?)
}

impl Resolved {
    fn find(
        exact: Reference,
        abi: Abi,
        read: &dyn Fn(BlobKind, Sha256) -> Result<Vec<u8>>,
    ) -> Result<Resolved> {
        let mut search = Search::new(abi, read);
        let found = search.below(exact.digest.expect("an exact reference has a digest"))?;
        let description = found.ok_or_else(|| search.absent())?;
        Ok(Resolved { exact, description, documents: search.documents })
    }

    /// The image, if the store has its documents.
    pub fn stored(store: &Store, image: &Reference, abi: Abi) -> Option<Resolved> {
        let read = |_, digest| read_document(store.unverified_archive(digest));
        Resolved::find(image.digest.map(|_| image.clone())?, abi, &read).ok()
    }

    /// Its documents, then its layers.
    pub fn blobs(&self) -> Vec<Sha256> {
        self.documents
            .iter()
            .copied()
            .chain(self.description.layers.iter().map(digest_of))
            .collect()
    }
}

fn digest_of(layer: &LayerDescription) -> Sha256 {
    match layer.blob {
        LayerBlob::Digest(digest) => digest,
        LayerBlob::File(_) => unreachable!("only `docker save` names a layer's file"),
    }
}

impl<'a> Repository<'a> {
    pub fn new(sources: &'a Sources, image: &'a Reference, abi: Abi) -> Result<Self> {
        let key = format!("{}/{}", image.host(), image.repository());
        let session =
            sources.once(&key, || Ok(Session::new(image.clone(), sources.events.clone())))?;
        Ok(Repository { sources, image, abi, session })
    }

    fn location(&self, kind: BlobKind, selector: &str) -> Location {
        let folder = match kind {
            BlobKind::Manifest => "manifests",
            BlobKind::Content => "blobs",
        };
        let path = format!("v2/{}/{folder}/{selector}", self.image.repository());
        Location::Web(self.image.address()).join(&path)
    }

    /// Asks the registry for a manifest or an index, stores that, and returns its digest.
    fn ask(&self, image: &Reference) -> Result<Sha256> {
        let location = self.location(BlobKind::Manifest, &image.selector());
        let ask = || {
            let request = HttpRequest {
                credentials: &|url| self.session.authorization(url),
                login: Some(&*self.session),
                accept: MANIFEST_TYPES,
                ..HttpRequest::new(&location)
            };
            let (json, _) = self.sources.http.document(&request)?;
            require_small(json.len() as u64)?;
            self.sources.store.insert(&json)
        };
        // Every ABI must get the same answer, though the tag may move meanwhile.
        self.sources.once(&location.to_string(), ask).map(|digest| *digest)
    }

    /// A blob's verified file in the store.
    pub fn blob(&self, kind: BlobKind, digest: Sha256) -> Result<PathBuf> {
        let obtain = || {
            let source = Source::Oci(ImageSource::Registry(self.image.with_digest(Some(digest))));
            let hash = KnownHash::Archive(digest);
            let wanted = Wanted { hash, ..Wanted::new(source, self.abi, Vec::new()) };
            if let Some(package) = self.sources.without_registry(&wanted)? {
                return Ok(package.path);
            }
            let mirror = self.sources.mirrors.all.iter().map(|it| it.join(&blob_path(digest)));
            let locations = mirror.chain([self.location(kind, &format!("sha256:{digest}"))]);
            let download = Download::new(&wanted, locations.collect());
            let download = Download {
                credentials: &|url| self.session.authorization(url),
                login: Some(&*self.session),
                accept: if let BlobKind::Manifest = kind {
                    MANIFEST_TYPES
                } else {
                    download.accept
                },
                ..download
            };
            Ok(self.sources.download(download)?.path)
        };
        // An image may have one layer twice.
        let key = format!("{} {digest}", self.image.repository());
        self.sources.once(&key, obtain).map(|path| PathBuf::clone(&path))
    }

    fn resolve_as(&self, image: &Reference) -> Result<Resolved> {
        let digest = match image.digest {
            Some(digest) => digest,
            None => self.ask(image)?,
        };
        let read = |kind, digest| read_document(self.blob(kind, digest)?);
        Resolved::find(image.with_digest(Some(digest)), self.abi, &read)
    }

    pub fn resolve(&self) -> Result<Resolved> {
        self.resolve_as(self.image).map_err(|error| match self.image.digest {
            _ if !error.is_gone() => error,
            Some(_) => error.hint("`jnipack update` takes what the tag names now"),
            None => error.hint("check the image's name and its tag"),
        })
    }

    pub fn layer(&self, layer: &LayerDescription) -> Result<Layer> {
        let sha256 = digest_of(layer);
        let path = self.blob(BlobKind::Content, sha256)?;
        let size = fs_err::metadata(&path)?.len();
        Ok(Layer { path, offset: 0, size, sha256, diff_id: layer.diff_id })
    }

    pub fn is_served(&self) -> Result<bool> {
        let found = unless_gone(self.ask(self.image))?;
        match found.zip(self.image.digest) {
            Some((found, pinned)) if found != pinned => {
                Err(Error::unavailable(format!("the registry answers with another image, {found}")))
            }
            _ => Ok(found.is_some()),
        }
    }

    /// The successor is what the tag names now, if that differs for this ABI. Another tag is never
    /// chosen, since tags have no order, and a newer server may not open an older one's data.
    pub fn offer(&self, pinned: Option<Sha256>, request: &Source) -> Result<Offer> {
        let is_served = self.is_served()?;
        if self.image.tag.is_none() && request.provider().is_exact() {
            return Ok(Offer::new(is_served, None));
        }
        let newest = unless_gone(self.resolve_as(&self.image.with_digest(None)))?.map(|now| {
            let is_same = Some(now.description.digest) == pinned;
            let order = if is_same { Ordering::Equal } else { Ordering::Greater };
            (Source::Oci(ImageSource::Registry(now.exact)), order)
        });
        Ok(Offer::new(is_served, newest))
    }
}
