//! Turns a source into a verified archive on disk. Each kind of source is a `Provider` in a folder
//! of its own; the files here are what they share.

pub mod alpine;
pub mod debian;
mod download;
mod host;
mod identity;
mod integrity;
mod mirrors;
pub mod npm;
pub mod oci;
pub mod path;
pub mod pin;
pub mod project;
pub mod provider;
pub mod pypi;
pub mod requirement;
pub mod source;
mod survey;
mod team;
mod unpack;
pub mod url;

use std::{
    any::Any,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use ::url::Url;

use self::{debian::ListDate, download::Download, integrity::Integrity, source::Source};
pub use self::{
    mirrors::{AlpineSettings, DebianSettings, Mirrors, PypiSettings, SourceSettings},
    path::local_content,
    survey::Offer,
    unpack::{Unpacked, package_json},
};
use crate::{
    android::names::Abi,
    support::{
        digest::Sha256,
        error::{Error, Result},
        events::Events,
        http::{Http, Location},
        memo::Memo,
        store::Store,
    },
};

pub struct Sources<'a> {
    settings: SourceSettings,
    pub store: &'a Store,
    mirrors: &'a Mirrors,
    http: Http,
    pub events: Arc<dyn Events>,
    loaded: Memo,
}

/// The digest that identifies a wanted archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KnownHash {
    None,
    /// That of a file inside it.
    Member(Sha256),
    Archive(Sha256),
}

impl KnownHash {
    pub fn archive(self) -> Option<Sha256> {
        if let KnownHash::Archive(sha256) = self { Some(sha256) } else { None }
    }

    fn member(self) -> Option<Sha256> {
        if let KnownHash::Member(sha256) = self { Some(sha256) } else { None }
    }
}

#[derive(Clone)]
pub struct MemberPin {
    /// Its path in the archive.
    pub member: String,
    pub sha256: Sha256,
}

/// An archive that is asked for, and what is already known of it.
#[derive(Clone)]
pub struct Wanted {
    pub source: Source,
    pub abi: Abi,
    /// The addresses of a `url` source.
    pub urls: Vec<Url>,
    pub hash: KnownHash,
    /// Every pinned file inside it that is asked for.
    pub member_pins: Vec<MemberPin>,
    /// The lock pins it, so the registry has nothing to add.
    pub is_locked: bool,
    /// When a list of Debian's had it, which tells a snapshot archive where it is.
    pub listed: Option<ListDate>,
    /// The digest that a project's own lock states for it.
    pub integrity: Option<Integrity>,
    /// What will import it, if it is a wheel. Only a choice among versions needs this.
    pub python: Option<pypi::BundledPython>,
}

impl Wanted {
    pub fn new(source: Source, abi: Abi, urls: Vec<Url>) -> Self {
        Wanted {
            source,
            abi,
            urls,
            hash: KnownHash::None,
            member_pins: Vec::new(),
            is_locked: false,
            listed: None,
            integrity: None,
            python: None,
        }
    }

    /// Its name in the store, for when no registry can be asked.
    fn alias(&self) -> String {
        let urls: Vec<_> = self.urls.iter().map(Url::as_str).collect();
        // `urls` tell hosts apart, so an address has one name here however a lock writes it.
        let address = self.urls.first().map(Source::of_url_without_host);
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
    pub listed: Option<ListDate>,
    /// Where, in the file, the archive to unpack starts.
    pub offset: u64,
}

impl Package {
    fn new(source: Source, path: PathBuf, sha256: Sha256) -> Self {
        Package { source, path, sha256, license: None, listed: None, offset: 0 }
    }
}

/// Names the source in an error about obtaining it, and gives a fix if it has none.
fn explained(mut error: Error, source: &Source) -> Error {
    if error.is_unavailable() && error.hint.is_none() {
        error = error.hint("check the source and the network (`jnipack doctor`), or give a mirror");
    }
    error.about(source)
}

impl<'a> Sources<'a> {
    pub fn new(
        settings: SourceSettings,
        store: &'a Store,
        mirrors: &'a Mirrors,
        http: Http,
        events: Arc<dyn Events>,
    ) -> Self {
        Sources { settings, store, mirrors, http, events, loaded: Default::default() }
    }

    /// What `load` gives, such as an index: loaded once in a run for each type and key.
    fn once<T: Any + Send + Sync>(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        self.loaded.once(key, load)
    }

    /// These sources, which also know a project that is about to be added.
    pub fn with_project(mut self, project: Option<project::ProjectFolder>) -> Self {
        self.settings.projects.splice(..0, project);
        self
    }

    /// Gives a notice once in a run, however many ABIs or rounds have it.
    pub fn notice_once(&self, text: String) {
        let give = || {
            self.events.notice(&text);
            Ok(())
        };
        self.once(&text, give).ok();
    }

    /// The project whose folder is at this path in the root.
    fn project(&self, at: &str) -> &project::ProjectFolder {
        let mut projects = self.settings.projects.iter();
        projects.find(|project| project.at.as_str() == at).expect("a request comes from its folder")
    }

    pub fn obtain(&self, wanted: &Wanted) -> Result<Package> {
        let package = self.obtain_unidentified(wanted)?;
        self.check_identity(&package, None).map_err(|error| error.about(&package.source))?;
        Ok(package)
    }

    /// For a caller that unpacks the package anyway, and calls `check_identity` then.
    pub fn obtain_unidentified(&self, wanted: &Wanted) -> Result<Package> {
        // npm may place one package twice. Its second thread must not take the first for another jnipack.
        let turn = self.once(&wanted.source.to_string(), || Ok(Mutex::new(())))?;
        let _turn = turn.lock();
        let dated =
            |package: Package| Package { listed: package.listed.or(wanted.listed), ..package };
        self.search(wanted).map(dated).map_err(|error| explained(error, &wanted.source))
    }

    /// Notes that `package` passed every check, so that it is found again without its registry.
    pub fn remember(&self, wanted: &Wanted, package: &Package) {
        if wanted.hash.archive().is_none() && wanted.source.local_path().is_none() {
            let exact = Wanted { source: package.source.clone(), ..wanted.clone() };
            let member = wanted.hash.member().map(|sha256| format!("{} {sha256}", exact.alias()));
            for claim in member.into_iter().chain([exact.alias()]) {
                self.store.set_alias(&claim, package.sha256);
            }
        }
    }

    /// The archive's digest: its pin, else that of the archive that last held the pinned member.
    pub fn known_archive(&self, wanted: &Wanted) -> Option<Sha256> {
        let claim = || Some(format!("{} {}", wanted.alias(), wanted.hash.member()?));
        wanted.hash.archive().or_else(|| self.store.alias(&claim()?))
    }

    /// The archive, if the store has it.
    pub fn cached(&self, wanted: &Wanted) -> Result<Option<Package>> {
        self.stored(&Download::new(wanted, Vec::new()), self.known_archive(wanted))
    }

    /// A pinned archive from mirrors that `vendor` may have written; None if they lack it.
    fn vendored(&self, wanted: &Wanted, mirrors: Vec<&Location>) -> Result<Option<Package>> {
        let path = wanted.source.provider().mirror_path(wanted.abi, wanted.hash.archive());
        let Some(path) = path.filter(|_| wanted.hash != KnownHash::None && !mirrors.is_empty())
        else {
            return Ok(None);
        };
        match self
            .download(Download::new(wanted, mirrors.iter().map(|it| it.join(&path)).collect()))
        {
            Err(error) if error.is_unavailable() => Ok(None),
            done => done.map(Some),
        }
    }

    /// The archive without its registry: from the store, else from the manifest's own mirror.
    pub fn without_registry(&self, wanted: &Wanted) -> Result<Option<Package>> {
        if !wanted.source.provider().is_exact() {
            return Ok(None);
        }
        if let Some(package) = self.cached(wanted)? {
            return Ok(Some(package));
        }
        let own =
            self.settings.mirror.as_deref().map(|it| self.settings.location(it)).transpose()?;
        self.vendored(wanted, own.iter().collect())
    }

    fn search(&self, wanted: &Wanted) -> Result<Package> {
        if let Some(package) = self.without_registry(wanted)? {
            return Ok(package);
        }
        let provider = wanted.source.provider();
        let absent = match provider.resolve(self, wanted) {
            Err(error) if error.is_unavailable() => error,
            done => return done,
        };
        // The interface has no mirror option for every source, so any mirror may be a vendored one.
        let others = self.mirrors.by_kind.iter().filter(|(kind, _)| **kind != wanted.source.kind());
        if provider.properties().tries_other_mirrors
            && let Ok(Some(package)) =
                self.vendored(wanted, others.map(|(_, mirror)| mirror).collect())
        {
            return Ok(package);
        }
        // A signed package proves its own name; any other is taken by name only when asked to be offline.
        let by_name =
            provider.is_exact() && (self.http.is_offline() || provider.properties().is_signed);
        let seen = self.store.alias(&wanted.alias()).filter(|_| by_name);
        self.stored(&Download::new(wanted, Vec::new()), seen)?.ok_or(absent)
    }
}
