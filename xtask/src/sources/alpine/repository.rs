//! Packages from an Alpine repository, traced to a trusted key.

use std::{path::Path, sync::Arc};

use super::{Expected, Index, Keys, Listed, Verified, verify_package};
use crate::{
    android::names::Abi,
    sources::{
        Package, Sources, Wanted,
        download::{Download, first_of},
        source::{AlpineSpec, Source},
    },
    support::{
        error::{Error, ErrorClass, Result},
        files,
        http::{HttpRequest, Location},
        text::nearest,
    },
};

fn folder(spec: &AlpineSpec, abi: Abi) -> String {
    format!("{}/{}/{}", spec.branch, spec.repository, abi.arch())
}

fn index_path(spec: &AlpineSpec, abi: Abi) -> String {
    format!("{}/APKINDEX.tar.gz", folder(spec, abi))
}

/// Where a mirror keeps the package.
pub fn package_path(spec: &AlpineSpec, abi: Abi) -> String {
    let version = spec.version.as_deref().unwrap_or_default();
    format!("{}/{}-{version}.apk", folder(spec, abi), spec.name)
}

impl Sources<'_> {
    pub fn alpine_mirrors(&self) -> Result<Vec<Location>> {
        match self.mirrors.alpine() {
            Some(given) => Ok(vec![given.clone()]),
            None => {
                (self.project.manifest.alpine.mirrors.iter()).map(|it| self.location(it)).collect()
            }
        }
    }

    fn alpine_keys(&self, abi: Abi) -> Result<Keys> {
        let mut keys = Keys::alpine(abi);
        for path in self.project.manifest.alpine.keys.iter().map(|it| self.project.resolve(it)) {
            let pem = files::read_text(&path)?.ok_or_else(|| {
                Error::usage(format!("the key {} does not exist", path.display()))
                    .hint("paths in `[alpine] keys` start at the manifest's folder")
            })?;
            keys.trust(&path.file_name().unwrap_or_default().to_string_lossy(), &pem)?;
        }
        Ok(keys)
    }

    /// The index of the repository that `spec` is in: its path in a mirror, and its verified bytes.
    pub fn alpine_index_file(&self, spec: &AlpineSpec, abi: Abi) -> Result<(String, Vec<u8>)> {
        let path = index_path(spec, abi);
        self.read_index(&path, abi).map(|(_, bytes)| (path, bytes))
    }

    fn read_index(&self, path: &str, abi: Abi) -> Result<(Index, Vec<u8>)> {
        let keys = self.alpine_keys(abi)?;
        first_of(self.alpine_mirrors()?, |mirror| {
            let (bytes, location) = self.http.document(&HttpRequest::new(&mirror.join(path)))?;
            Ok((Index::verify(&bytes, &keys).map_err(|error| error.about(location))?, bytes))
        })
    }

    /// The verified index of the repository that `spec` is in, read once in a run.
    pub fn alpine_index(&self, spec: &AlpineSpec, abi: Abi) -> Result<Arc<Index>> {
        let path = index_path(spec, abi);
        let read = || self.read_index(&path, abi).map(|(index, _)| Arc::new(index));
        let mut indexes = self.indexes.lock().expect("no thread panics with the lock");
        indexes.entry(path.clone()).or_insert_with(read).clone()
    }

    pub fn verify_alpine(
        &self,
        path: &Path,
        spec: &AlpineSpec,
        abi: Abi,
        listed: Option<&Listed>,
    ) -> Result<Verified> {
        let version = spec.version.as_deref().unwrap_or_default();
        let expected = Expected { name: &spec.name, version, abi, listed };
        verify_package(&files::map(path)?, &expected, &self.alpine_keys(abi)?)
    }

    pub fn alpine(&self, spec: &AlpineSpec, wanted: &Wanted) -> Result<Package> {
        let index = match self.alpine_index(spec, wanted.abi) {
            // A known revision can stand on its own signature.
            Err(error) if error.kind == ErrorClass::Unavailable && spec.version.is_some() => None,
            index => Some(index?),
        };
        let offered = index.iter().flat_map(|index| index.versions(&spec.name)).collect::<Vec<_>>();
        let listed = (offered.iter().copied())
            .find(|listed| spec.version.as_ref().is_none_or(|version| *version == listed.version));
        let unlisted = |kind| {
            let names = index.iter().flat_map(|index| index.names());
            Error::new(kind, format!("{} has no package `{}`", folder(spec, wanted.abi), spec.name))
                .hint(format!("the nearest names are {}", nearest(&spec.name, names, 5).join(", ")))
        };
        let version = listed.map(|listed| listed.version.clone()).or(spec.version.clone());
        let version = Some(version.ok_or_else(|| unlisted(ErrorClass::Usage))?);
        let exact = AlpineSpec { version, ..spec.clone() };
        let path = package_path(&exact, wanted.abi);
        let locations = self.alpine_mirrors()?.iter().map(|mirror| mirror.join(&path)).collect();
        let wanted = Wanted { source: Source::Alpine(exact), ..wanted.clone() };
        let downloaded = self.download(Download { listed, ..Download::new(&wanted, locations) });
        downloaded.map_err(|error| match offered.first() {
            _ if error.kind != ErrorClass::Unavailable || listed.is_some() || index.is_none() => error,
            None => unlisted(ErrorClass::Unavailable),
            Some(Listed { version, .. }) => {
                Error::unavailable(format!("Alpine has replaced this revision with {version} ({error})")).hint(format!(
                    "run `jnipack update {}` to take it, or give a mirror that kept the old one (`jnipack vendor` makes one)",
                    spec.name
                ))
            }
        })
    }
}
