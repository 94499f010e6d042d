//! One download that a manifest asks for: a `[[file]]` or a `[[folder]]` table, for one ABI.

use std::{
    fmt::Debug,
    ops::{Deref, DerefMut},
};

use url::Url;

use super::TablePlace;
use crate::{
    android::names::{Abi, RuntimeName},
    sources::{
        pin::{Pin, PinKey, Placement},
        source::{Source, SourceKind},
    },
    support::{digest::Sha256, finding::Allowance},
};

/// The keys of a table that say where its download goes.
pub trait Placed: Debug + Sync {
    fn placement(&self) -> Placement;
}

/// Code that resolves, locks or updates takes a plain `&Request`, which stands for both kinds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request<P: ?Sized = dyn Placed> {
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    pub source: Source,
    /// The addresses of a `url` source, in order.
    pub urls: Vec<Url>,
    /// What to take from the source; None for all of it.
    pub member: Option<String>,
    /// The manifest's own pins. Only a file has the first two.
    pub size: Option<u64>,
    pub sha256: Option<Sha256>,
    pub archive_sha256: Option<Sha256>,
    pub allow: Vec<Allowance>,
    /// The version, for sources that carry none.
    pub version: Option<String>,
    /// An SPDX expression, which overrides the package's own.
    pub license: Option<String>,
    /// Where its source code is, for the third-party notices.
    pub source_code: Option<String>,
    /// A sentence for the third-party notices.
    pub notice: Option<String>,
    /// The table's index in its list.
    pub position: usize,
    pub place: P,
}

impl<P> Request<P> {
    /// A request of the manifest's own, with no pins.
    pub fn new(abi: Abi, source: Source, urls: Vec<Url>, member: Option<String>, place: P) -> Self {
        Request {
            abi,
            runtime: None,
            source,
            urls,
            member,
            size: None,
            sha256: None,
            archive_sha256: None,
            allow: Vec::new(),
            version: None,
            license: None,
            source_code: None,
            notice: None,
            position: 0,
            place,
        }
    }
}

impl<P: Placed + ?Sized> Request<P> {
    pub fn key(&self) -> PinKey {
        PinKey { runtime: self.runtime.clone(), abi: self.abi, placement: self.placement() }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.placement(), Placement::File(_))
    }

    pub fn table(&self) -> TablePlace {
        if self.is_file() {
            TablePlace::File(self.runtime.clone(), self.position)
        } else if self.source.kind() == SourceKind::Oci {
            TablePlace::Image
        } else {
            TablePlace::Folder(self.position)
        }
    }

    /// Whether `source` is the request's source or one of its addresses.
    pub fn names(&self, source: &Source) -> bool {
        self.source == *source || self.urls.iter().any(|url| Source::of_url(url) == *source)
    }

    /// The version of what is taken from `source`.
    pub fn version_in(&self, source: &Source) -> Option<String> {
        self.version.as_deref().or(source.version()).map(str::to_owned)
    }

    /// A pin of `source` for this request, with no hash.
    pub fn pin(&self, source: Source) -> Pin {
        Pin {
            request: (!self.names(&source)).then(|| self.source.clone()),
            member: self.member.clone(),
            ..Pin::new(self.key(), source)
        }
    }

    pub fn unpin(&mut self) {
        (self.size, self.sha256, self.archive_sha256) = (None, None, None);
    }
}

impl<P: ?Sized> Deref for Request<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.place
    }
}

impl<P: ?Sized> DerefMut for Request<P> {
    fn deref_mut(&mut self) -> &mut P {
        &mut self.place
    }
}
