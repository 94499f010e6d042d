//! One download as a lock pins it, whether it is staged as a file, a folder or a package.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    KnownHash, Wanted, alpine,
    debian::{self, ListDate},
    integrity::Integrity,
    source::{Source, SourceKind},
};
use crate::{
    android::names::{Abi, LibName, RuntimeName},
    checks::listing::RootPath,
    support::digest::Sha256,
};

/// Where a download goes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// One file, under this name in the library folder.
    File(LibName),
    /// The named package's own paths in the root.
    Package(String),
    /// A folder or, at the top, the image.
    Folder(#[serde(deserialize_with = "RootPath::or_top")] RootPath),
}

impl Placement {
    pub fn name(&self) -> &str {
        match self {
            Placement::File(name) => name.as_str(),
            Placement::Package(name) => name,
            Placement::Folder(at) => at.as_str(),
        }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Identifies a pin, regardless of its version. A lock is sorted by this key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PinKey {
    pub runtime: Option<RuntimeName>,
    pub abi: Abi,
    pub placement: Placement,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pin {
    #[serde(flatten)]
    pub placement: Placement,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    /// What the manifest asked for, where that was not exact.
    pub request: Option<Source>,
    pub source: Source,
    /// A package's full version, with the epoch that Debian's file names leave out.
    pub version: Option<String>,
    pub member: Option<String>,
    pub license: Option<String>,
    /// The digest of the download, or of what ships of a `path`.
    pub archive_sha256: Option<Sha256>,
    /// The size and digest of a file, as its source has it.
    pub size: Option<u64>,
    pub sha256: Option<Sha256>,
    /// The Debian suite that lists it, such as `trixie-security`, and the date of that list.
    pub suite: Option<String>,
    pub listed: Option<ListDate>,
    /// The source package that it is built from.
    pub origin: Option<String>,
    /// The package that brought it in; None if the manifest asks for it.
    pub needed_by: Option<String>,
    /// The packages of the lock that satisfy this one's dependencies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends: Vec<String>,
    /// The digest that npm's lock states, until the download gives `archive_sha256`.
    #[serde(skip)]
    pub integrity: Option<String>,
}

impl Pin {
    pub fn new(PinKey { runtime, abi, placement }: PinKey, source: Source) -> Pin {
        Pin {
            placement,
            abi,
            runtime,
            request: None,
            source,
            version: None,
            member: None,
            license: None,
            archive_sha256: None,
            size: None,
            sha256: None,
            suite: None,
            listed: None,
            origin: None,
            needed_by: None,
            depends: Vec::new(),
            integrity: None,
        }
    }

    pub fn package(abi: Abi, name: &str, version: &str, source: Source) -> Pin {
        let key = PinKey { runtime: None, abi, placement: Placement::Package(name.to_owned()) };
        Pin { version: Some(version.to_owned()), ..Pin::new(key, source) }
    }

    pub fn key(&self) -> PinKey {
        PinKey { runtime: self.runtime.clone(), abi: self.abi, placement: self.placement.clone() }
    }

    pub fn name(&self) -> &str {
        self.placement.name()
    }

    pub fn is_package(&self) -> bool {
        matches!(self.placement, Placement::Package(_))
    }

    /// Whether it is a whole package of Debian's or Alpine's.
    pub fn is_from_distribution(&self) -> bool {
        self.is_package() && matches!(self.source.kind(), SourceKind::Deb | SourceKind::Alpine)
    }

    /// The name that a package's registry knows it by. A wheel's or an npm package's own name has
    /// its ecosystem too, and the latter its place.
    pub fn short_name(&self) -> &str {
        if !self.is_package() || self.is_from_distribution() {
            return self.name();
        }
        let name = self.name().split_once(':').map_or("", |(_, name)| name);
        name.rsplit_once("/node_modules/").map_or(name, |(_, name)| name)
    }

    pub fn is_local(&self) -> bool {
        self.source.local_path().is_some()
    }

    /// The full version; empty for a source that has none.
    pub fn full_version(&self) -> &str {
        self.version.as_deref().or(self.source.version()).unwrap_or_default()
    }

    /// The download of a package, whose source needs no address.
    pub fn wanted(&self) -> Wanted {
        Wanted {
            hash: self.archive_sha256.map_or(KnownHash::None, KnownHash::Archive),
            is_locked: self.archive_sha256.is_some(),
            listed: self.listed,
            integrity: self.integrity.as_deref().and_then(Integrity::parse),
            ..Wanted::new(self.source.clone(), self.abi, Vec::new())
        }
    }

    /// Whether a package's name and version, which documents show, are those of its download.
    pub fn agrees_with_source(&self) -> bool {
        let provider = self.source.provider();
        let version = provider.version().map(|version| provider.normal_form(version));
        // npm may install a package under another name.
        let is_named =
            self.source.kind() == SourceKind::Npm || provider.package_name() == self.short_name();
        self.is_local() || is_named && version == Some(provider.normal_form(self.full_version()))
    }

    pub fn is_newer_than(&self, other: &Pin) -> bool {
        let [own, other] = [self, other].map(Pin::full_version);
        let order = match self.source.kind() {
            SourceKind::Alpine => alpine::Version::new(own).compare(&alpine::Version::new(other)),
            SourceKind::Pypi => own.parse::<pep440_rs::Version>().ok().cmp(&other.parse().ok()),
            SourceKind::Npm => own.parse::<semver::Version>().ok().cmp(&other.parse().ok()),
            _ => debian::compare_versions(own, other),
        };
        order.is_gt()
    }

    /// Always false for Alpine, whose index has no security flag.
    pub fn is_security_update(&self) -> bool {
        self.suite.as_ref().is_some_and(|suite| suite.ends_with("-security"))
    }

    /// Where a distribution keeps a package's source code.
    pub fn source_code(&self) -> String {
        let (name, version) = (self.name(), self.full_version());
        let origin = self.origin.as_deref().unwrap_or(name);
        if let Source::Alpine(spec) = &self.source {
            let folder = format!("{}/{origin}", spec.repository);
            return format!(
                "{folder} in Alpine's aports for {}, at version {version}",
                spec.branch
            );
        }
        let suite = self.suite.as_ref().map(|suite| format!(" in {suite}")).unwrap_or_default();
        format!(
            "Debian's source package {origin}{suite}: apt-get source {name}={version}, or Debian's \
             snapshot archive once that revision is replaced"
        )
    }
}
