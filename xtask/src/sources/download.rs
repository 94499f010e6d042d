//! Brings one archive into the store, and lets nothing in that has not been verified.

use std::{io::BufReader, path::Path};

use super::{KnownHash, Package, Sources, Wanted, integrity::Integrity};
use crate::support::{
    digest::{Content, Sha256},
    error::{Error, ErrorClass, Result},
    http::{ANONYMOUS, ANY_TYPE, Credentials, HttpRequest, Location, Login},
    store::Partial,
};

pub struct Download<'a> {
    /// What to download. Its source must be exact.
    pub wanted: &'a Wanted,
    pub locations: Vec<Location>,
    pub credentials: Credentials<'a>,
    pub login: Option<&'a dyn Login>,
    pub accept: &'a str,
    /// The digest that the registry publishes.
    pub integrity: Option<Integrity>,
    /// The package's checksum in a signed index, which the provider's `verify` checks.
    pub index_checksum: Option<&'a str>,
}

impl<'a> Download<'a> {
    pub fn new(wanted: &'a Wanted, locations: Vec<Location>) -> Self {
        Download {
            wanted,
            locations,
            credentials: ANONYMOUS,
            login: None,
            accept: ANY_TYPE,
            integrity: None,
            index_checksum: None,
        }
    }

    /// Before storing a download that nothing else verifies, checks the pins of its files.
    fn check_member_pins(&self, package: &Package) -> Result<()> {
        let is_verified =
            self.claim().is_some() || package.source.provider().properties().is_signed;
        if is_verified || self.wanted.member_pins.is_empty() {
            return Ok(());
        }
        package.check_members(&self.wanted.member_pins)
    }

    /// A digest of the expected bytes, if known: the pin, else the registry's or the index's.
    fn claim(&self) -> Option<String> {
        self.wanted
            .hash
            .archive()
            .map(|sha256| sha256.to_string())
            .or(self.integrity.as_ref().map(Integrity::expected))
            .or(self.index_checksum.map(str::to_owned))
    }
}

/// The first success among mirrors. If all fail, a failed check is reported rather than an absence.
pub fn first_of<P, T>(places: Vec<P>, mut attempt: impl FnMut(P) -> Result<T>) -> Result<T> {
    let mut failure: Option<Error> = None;
    for place in places {
        match attempt(place) {
            Err(error) if error.is_unavailable() || error.kind == ErrorClass::Check => {
                failure = Some(match failure {
                    Some(earlier) => earlier.or_graver(error),
                    None => error,
                });
            }
            done => return done,
        }
    }
    Err(failure.unwrap_or_else(|| Error::unavailable("no mirror is configured for it")))
}

pub fn check_pin(found: Sha256, pinned: Option<Sha256>) -> Result<()> {
    match pinned.filter(|pinned| *pinned != found) {
        None => Ok(()),
        Some(pinned) => Err(Error::check(format!("its SHA-256 is {found}, but {pinned} is pinned")).hint(
            "these are not the bytes that were pinned. Try another mirror; if you meant to change them, run `jnipack update`",
        )),
    }
}

impl Sources<'_> {
    /// Runs every check except the pin on a file that is in the store, or is about to be.
    fn verify(&self, download: &Download, path: &Path, sha256: Sha256) -> Result<Package> {
        let wanted = download.wanted;
        if let Some(integrity) = &download.integrity {
            integrity.check(BufReader::with_capacity(256 << 10, fs_err::File::open(path)?))?;
        }
        let package = Package::new(wanted.source.clone(), path.to_owned(), sha256);
        wanted.source.provider().verify(self, download, package)
    }

    /// The stored archive with this digest, if it is what `download` describes.
    pub(super) fn stored(
        &self,
        download: &Download,
        sha256: Option<Sha256>,
    ) -> Result<Option<Package>> {
        let Some(sha256) = download.wanted.hash.archive().or(sha256) else { return Ok(None) };
        Ok(self.store.archive(sha256)?.and_then(|path| self.verify(download, &path, sha256).ok()))
    }

    fn fill(
        &self,
        download: &Download,
        location: &Location,
        partial: &mut Partial,
    ) -> Result<Package> {
        let wanted = download.wanted;
        let file = &mut partial.file;
        let Download { credentials, login, accept, .. } = *download;
        let request = HttpRequest { credentials, login, accept, ..HttpRequest::new(location) };
        let resumed = file.metadata()?.len() > 0;
        let Content { sha256, .. } = self.http.download(
            &request,
            wanted.source.package_name(),
            download.claim().is_some(),
            file,
        )?;
        let checked = check_pin(sha256, wanted.hash.archive())
            .and_then(|()| self.verify(download, file.path(), sha256))
            .and_then(|package| download.check_member_pins(&package).map(|()| package));
        if checked.is_err() {
            file.set_len(0)?;
            if resumed {
                // Start again: the fault may be in an earlier run's partial download.
                return self.fill(download, location, partial);
            }
        }
        checked.map_err(|error| error.about(location))
    }

    pub(super) fn download(&self, download: Download) -> Result<Package> {
        let source = &download.wanted.source;
        let claim = download.claim();
        let key = claim.clone().unwrap_or_else(|| download.wanted.alias());
        let mut partial = self.store.partial(&key, source.package_name())?;
        // Another run may have fetched it while this one waited its turn.
        let seen = claim.as_ref().and_then(|claim| self.store.alias(claim));
        if let Some(package) = self.stored(&download, seen)? {
            return Ok(package);
        }
        let places = download.locations.iter().collect();
        let package = first_of(places, |location| self.fill(&download, location, &mut partial))?;
        if let Some(claim) = claim.filter(|_| download.wanted.hash.archive().is_none()) {
            self.store.set_alias(&claim, package.sha256);
        } else if download.wanted.hash == KnownHash::None
            && !source.provider().properties().is_signed
        {
            self.events.notice(&format!(
                "nothing verifies {source}, so it is trusted this once and the lock pins it from now on"
            ));
        }
        Ok(Package { path: self.store.commit(partial, package.sha256)?, ..package })
    }
}
