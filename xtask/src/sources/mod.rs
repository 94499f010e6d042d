//! Turns a source into a verified archive on disk. Past this point no code asks where it came from.

pub mod alpine;
pub mod debian;
mod download;
mod host;
mod identity;
mod mirrors;
pub mod npm;
mod pypi;
pub mod registry;
pub mod source;
mod survey;
mod unpack;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use url::Url;

use self::{
    alpine::{Index, repository},
    download::{Download, check_pin},
    npm::npmrc::Npmrc,
    source::{Source, UrlPath},
};
pub use self::{
    mirrors::Mirrors,
    survey::Offer,
    unpack::{Unpacked, package_json},
};
use crate::{
    android::names::Abi,
    project::Project,
    support::{
        digest::{Content, Sha256},
        error::{Error, ErrorClass, Result},
        events::Events,
        http::{Http, Location},
        store::Store,
    },
};

pub struct Sources<'a> {
    project: &'a Project,
    pub store: &'a Store,
    mirrors: &'a Mirrors,
    http: Http,
    events: Arc<dyn Events>,
    npmrc: OnceLock<Result<Npmrc>>,
    pypi_index: OnceLock<Result<Location>>,
    indexes: Mutex<HashMap<String, Result<Arc<Index>>>>,
}

/// An archive that is asked for, and what is already known of it.
#[derive(Clone)]
pub struct Wanted {
    pub source: Source,
    pub abi: Abi,
    /// The addresses of a `url` source.
    pub urls: Vec<Url>,
    pub archive_sha256: Option<Sha256>,
    /// The pin of a file inside it.
    pub member_sha256: Option<Sha256>,
    /// Every pinned file inside it that is asked for, by its path there.
    pub member_pins: Vec<(String, Sha256)>,
    /// The lock pins it, so the registry has nothing to add.
    pub is_locked: bool,
}

impl Wanted {
    pub fn new(source: Source, abi: Abi, urls: Vec<Url>) -> Self {
        Wanted {
            source,
            abi,
            urls,
            archive_sha256: None,
            member_sha256: None,
            member_pins: Vec::new(),
            is_locked: false,
        }
    }

    fn is_exact(&self) -> bool {
        self.source.version().is_some() || matches!(self.source, Source::Url(_))
    }

    fn is_unpinned(&self) -> bool {
        self.archive_sha256.is_none() && self.member_sha256.is_none()
    }

    /// Its name in the store, for when no registry can be asked.
    fn alias(&self) -> String {
        let urls: Vec<_> = self.urls.iter().map(Url::as_str).collect();
        // `urls` tell hosts apart, so an address has one name here however a lock writes it.
        let address = self.urls.first().map(|url| Source::Url(UrlPath::without_host(url)));
        format!("{} {} {urls:?}", self.abi, address.as_ref().unwrap_or(&self.source))
    }
}

#[derive(Clone)]
pub struct Package {
    /// Exact: never a dist-tag.
    pub source: Source,
    pub path: PathBuf,
    pub sha256: Sha256,
    pub license: Option<String>,
    /// Where, in the file, the archive to unpack starts.
    offset: u64,
}

impl Package {
    fn new(source: Source, path: PathBuf, sha256: Sha256) -> Self {
        Package { source, path, sha256, license: None, offset: 0 }
    }
}

/// Where a mirror that `vendor` wrote keeps an exact source. A `path` has no place there.
pub fn mirror_path(source: &Source, abi: Abi, sha256: Option<Sha256>) -> Option<String> {
    match source {
        Source::Npm(spec) => Some(spec.tarball_path()),
        Source::Alpine(spec) => Some(repository::package_path(spec, abi)),
        Source::Deb(deb) => Some(deb.path.clone()),
        Source::Pypi(wheel) => Some(pypi::wheel_path(wheel)),
        Source::Url(_) => Some(format!("sha256/{}", sha256?)),
        Source::Path(_) => None,
    }
}

/// What a `path` source holds. One that is too large is refused before it is read.
pub fn local_content(store: &Store, path: &Path) -> Result<Option<Content>> {
    unpack::check_size(path, path.metadata().map_or(0, |metadata| metadata.len()))?;
    store.content_of(path)
}

impl<'a> Sources<'a> {
    pub fn new(
        project: &'a Project,
        store: &'a Store,
        mirrors: &'a Mirrors,
        http: Http,
        events: Arc<dyn Events>,
    ) -> Self {
        let (npmrc, pypi_index, indexes) = Default::default();
        Sources { project, store, mirrors, http, events, npmrc, pypi_index, indexes }
    }

    /// An address or a folder that the manifest names.
    pub fn location(&self, text: &str) -> Result<Location> {
        match text.parse().map_err(|cause| Error::usage(cause).about("a mirror in the manifest"))? {
            Location::Disk(path) => {
                Ok(Location::Disk(self.project.resolve(&path.to_string_lossy())))
            }
            web => Ok(web),
        }
    }

    pub fn obtain(&self, wanted: &Wanted) -> Result<Package> {
        let package = self.obtain_unidentified(wanted)?;
        self.check_identity(&package, None).map_err(|error| error.about(&package.source))?;
        Ok(package)
    }

    /// For a caller that unpacks the package anyway, and calls `check_identity` then.
    pub fn obtain_unidentified(&self, wanted: &Wanted) -> Result<Package> {
        self.search(wanted).map_err(|mut error| {
            if error.kind == ErrorClass::Unavailable && error.hint.is_none() {
                error = error
                    .hint("check the source and the network (`jnipack doctor`), or give a mirror");
            }
            error.about(&wanted.source)
        })
    }

    /// Notes that `package` passed every check, so that it is found again without its registry.
    pub fn remember(&self, wanted: &Wanted, package: &Package) {
        if wanted.archive_sha256.is_none() && !matches!(wanted.source, Source::Path(_)) {
            let exact = Wanted { source: package.source.clone(), ..wanted.clone() };
            let member = wanted.member_sha256.map(|sha256| format!("{} {sha256}", exact.alias()));
            for claim in member.into_iter().chain([exact.alias()]) {
                self.store.set_alias(&claim, package.sha256);
            }
        }
    }

    /// The archive's digest: its pin, else that of the archive that last held the pinned member.
    pub fn known_archive(&self, wanted: &Wanted) -> Option<Sha256> {
        let claim = || Some(format!("{} {}", wanted.alias(), wanted.member_sha256?));
        wanted.archive_sha256.or_else(|| self.store.alias(&claim()?))
    }

    /// The archive, if the store has it.
    pub fn cached(&self, wanted: &Wanted) -> Result<Option<Package>> {
        self.stored(&Download::new(wanted, Vec::new()), self.known_archive(wanted))
    }

    /// A pinned archive from mirrors that `vendor` may have written; None if they lack it.
    fn vendored(&self, wanted: &Wanted, mirrors: Vec<&Location>) -> Result<Option<Package>> {
        let path = mirror_path(&wanted.source, wanted.abi, wanted.archive_sha256);
        let Some(path) = path.filter(|_| !wanted.is_unpinned() && !mirrors.is_empty()) else {
            return Ok(None);
        };
        match self
            .download(Download::new(wanted, mirrors.iter().map(|it| it.join(&path)).collect()))
        {
            Err(error) if error.kind == ErrorClass::Unavailable => Ok(None),
            done => done.map(Some),
        }
    }

    /// The archive without its registry: from the store, else from the manifest's own mirror.
    pub fn at_hand(&self, wanted: &Wanted) -> Result<Option<Package>> {
        if !wanted.is_exact() {
            return Ok(None);
        }
        if let Some(package) = self.cached(wanted)? {
            return Ok(Some(package));
        }
        let own =
            self.project.manifest.mirror.as_deref().map(|it| self.location(it)).transpose()?;
        self.vendored(wanted, own.iter().collect())
    }

    fn search(&self, wanted: &Wanted) -> Result<Package> {
        if let Some(package) = self.at_hand(wanted)? {
            return Ok(package);
        }
        let absent = match self.upstream(wanted) {
            Err(error) if error.kind == ErrorClass::Unavailable => error,
            done => return done,
        };
        // The interface has no mirror option for every source, so any mirror may be a vendored one.
        let Mirrors { npm, alpine, debian, .. } = self.mirrors;
        if matches!(wanted.source, Source::Url(_) | Source::Pypi(_))
            && let Ok(Some(package)) =
                self.vendored(wanted, [npm, alpine, debian].into_iter().flatten().collect())
        {
            return Ok(package);
        }
        // An Alpine package proves its own name; any other is taken by name only when asked to be offline.
        let by_name = wanted.is_exact()
            && (self.http.is_offline() || matches!(wanted.source, Source::Alpine(_)));
        let seen = self.store.alias(&wanted.alias()).filter(|_| by_name);
        self.stored(&Download::new(wanted, Vec::new()), seen)?.ok_or(absent)
    }

    fn upstream(&self, wanted: &Wanted) -> Result<Package> {
        let locations = match &wanted.source {
            Source::Npm(spec) => return self.npm(spec, wanted),
            Source::Alpine(spec) => return self.alpine(spec, wanted),
            Source::Pypi(wheel) => return self.pypi(wheel, wanted),
            Source::Path(relative) => return self.local(relative, wanted),
            Source::Deb(deb) => {
                self.debian_mirrors()?.iter().map(|it| it.join(&deb.path)).collect()
            }
            Source::Url(_) => {
                let path = mirror_path(&wanted.source, wanted.abi, wanted.archive_sha256);
                let vendored =
                    self.mirrors.all.as_ref().zip(path).map(|(all, path)| all.join(&path));
                vendored.into_iter().chain(wanted.urls.iter().cloned().map(Location::Web)).collect()
            }
        };
        self.download(Download::new(wanted, locations))
    }

    fn debian_mirrors(&self) -> Result<Vec<Location>> {
        self.mirrors.debian(&self.project.resolve("."))
    }

    fn local(&self, relative: &str, wanted: &Wanted) -> Result<Package> {
        let path = self.project.resolve(relative);
        let content = local_content(self.store, &path)?.ok_or_else(|| {
            Error::unavailable(format!("there is no file {}", path.display()))
                .hint("a `path` starts at the manifest's folder")
        })?;
        check_pin(content.sha256, wanted.archive_sha256)?;
        Ok(Package::new(wanted.source.clone(), path, content.sha256))
    }
}
