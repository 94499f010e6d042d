//! Chooses and downloads one ABI's packages, of every ecosystem.

use super::Resolver;
use crate::{
    android::names::Abi,
    project::lock::tables_behind,
    sources::{
        npm::{self, metadata::PackageJson},
        package_json,
        pin::Pin,
        pypi::{BundledPython, Metadata},
        requirement::PackageRequest,
        source::SourceKind,
    },
    support::{error::Result, parallel::in_parallel},
    tree::{InputKind, TreeInput},
};

impl Resolver<'_> {
    /// The pins for `requests`. A registry is asked only where the lock is not enough.
    pub(super) fn packages(&self, abi: Abi, requests: &[PackageRequest]) -> Result<Vec<Pin>> {
        let lock = &self.project.lock;
        let (mut pins, open) = lock.kept_packages(abi, requests);
        if !open.is_empty() {
            let locked = Vec::from_iter(lock.pins().iter().filter(|pin| pin.abi == abi).cloned());
            pins.extend(self.sources.closure(abi, &open, &locked)?);
        }
        Ok(pins)
    }

    pub(super) fn download_packages(
        &self,
        abi: Abi,
        requests: &[PackageRequest],
    ) -> Result<Vec<(Pin, TreeInput)>> {
        let pins = self.packages(abi, requests)?;
        let tables = tables_behind(&self.project.manifest, abi, pins.iter());
        let python = BundledPython::packaged(&pins, abi);
        let bar =
            self.sources.events.steps(&format!("packages for {abi}"), Some(pins.len() as u64));
        in_parallel(&pins, |pin| {
            let wanted = pin.wanted();
            let package = self.sources.obtain_unidentified(&wanted)?;
            // Only a distribution's version has more to it than its file's name says.
            let version = pin.version.as_deref().filter(|_| pin.is_from_distribution());
            self.sources
                .identify(&package, None, version)
                .map_err(|it| it.about(&package.source))?;
            self.sources.remember(&wanted, &package);
            let include =
                tables.get(pin.name()).into_iter().flatten().flat_map(|it| it.include.clone());
            let kind = match (pin.source.kind(), npm::path_of(pin)) {
                (SourceKind::Alpine, _) => InputKind::Alpine(include.collect()),
                (SourceKind::Deb, _) => InputKind::Debian(include.collect()),
                (_, Some(at)) => {
                    InputKind::Npm { at: at.to_owned(), is_global: pin.needed_by.is_none() }
                }
                (_, None) => InputKind::Wheel(python.clone()?.scheme()),
            };
            let mut pin =
                Pin { archive_sha256: Some(package.sha256), integrity: None, ..pin.clone() };
            if pin.license.is_none() && self.project.is_new_pin(&pin) {
                pin.license = match kind {
                    InputKind::Wheel(_) => Metadata::of(&package)?.license(),
                    InputKind::Npm { .. } => {
                        package_json(&package.unpack(&[PackageJson::PATH], self.scratch)?)
                            .and_then(|it| it.license())
                    }
                    _ => None,
                };
            }
            let input = TreeInput::new(pin.name().to_owned(), package.path, kind);
            let (sha256, is_own) = (Some(package.sha256), pin.is_local());
            bar.advance(1);
            let (depends, is_requested) = (pin.depends.clone(), pin.needed_by.is_none());
            Ok((
                pin,
                TreeInput {
                    sha256,
                    offset: package.offset,
                    is_own,
                    depends,
                    is_requested,
                    ..input
                },
            ))
        })
    }
}
