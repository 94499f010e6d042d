//! Asks a registry what has become of a package, without downloading it.

use super::{
    Sources, Wanted,
    alpine::Version,
    debian,
    download::first_of,
    mirror_path,
    source::{AlpineSpec, DebFile, NpmSpec, Source, Wheel},
};
use crate::support::{
    error::Result,
    http::{HttpRequest, Location},
};

pub struct Offer {
    /// The registry still has the pinned package.
    pub is_served: bool,
    /// A newer one or, if the pinned one is dropped, whichever the registry has now.
    pub successor: Option<Source>,
}

impl Offer {
    /// `newest` comes with whether it is higher than the pinned version.
    fn new(is_served: bool, newest: Option<(Source, bool)>) -> Self {
        let successor = newest.filter(|(_, is_higher)| *is_higher || !is_served);
        Offer { is_served, successor: successor.map(|(source, _)| source) }
    }
}

/// None where the server says that there is no such thing.
fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_gone => Ok(None),
        other => other.map(Some),
    }
}

impl Sources<'_> {
    /// `request` is the manifest's own words, which may be a dist-tag.
    pub fn offer(&self, wanted: &Wanted, request: &Source) -> Result<Offer> {
        let mut offer = match &wanted.source {
            Source::Npm(spec) => self.npm_offer(spec, request)?,
            Source::Alpine(spec) => self.alpine_offer(spec, wanted)?,
            Source::Pypi(wheel) => self.wheel_offer(wheel)?,
            Source::Deb(deb) => self.deb_offer(deb, wanted)?,
            Source::Url(_) | Source::Path(_) => Offer::new(self.is_anywhere(wanted)?, None),
        };
        offer.successor.take_if(|successor| *successor == wanted.source);
        Ok(offer)
    }

    /// The mirrors, or for a `url` the addresses, that would be asked for the package.
    pub fn places(&self, wanted: &Wanted) -> Result<Vec<Location>> {
        match &wanted.source {
            Source::Npm(spec) => Ok(vec![self.npm_registry(&spec.name)?]),
            Source::Alpine(_) => self.alpine_mirrors(),
            Source::Pypi(_) => Ok(vec![self.pypi_index()?]),
            Source::Deb(_) => self.debian_mirrors(),
            Source::Url(_) => Ok(wanted.urls.iter().cloned().map(Location::Web).collect()),
            Source::Path(path) => Ok(vec![Location::Disk(self.project.resolve(path))]),
        }
    }

    /// Whether one of `places` has the package.
    pub fn is_at(&self, place: &Location, wanted: &Wanted) -> Result<bool> {
        let file = mirror_path(&wanted.source, wanted.abi, None);
        let file = file.map_or_else(|| place.clone(), |path| place.join(&path));
        let listed = match &wanted.source {
            Source::Npm(spec) => self.npm_offer(spec, &wanted.source)?.is_served,
            Source::Pypi(wheel) => self.wheel_offer(wheel)?.is_served,
            Source::Alpine(spec) if spec.version.is_none() => {
                return Ok(!self.alpine_index(spec, wanted.abi)?.versions(&spec.name).is_empty());
            }
            _ => false,
        };
        Ok(listed || self.http.exists(&file)?)
    }

    /// No only if every place says no.
    fn is_anywhere(&self, wanted: &Wanted) -> Result<bool> {
        let mut answer = Ok(false);
        for place in self.places(wanted)? {
            match self.is_at(&place, wanted) {
                Ok(true) => return Ok(true),
                other => answer = answer.and(other),
            }
        }
        answer
    }

    fn npm_offer(&self, spec: &NpmSpec, request: &Source) -> Result<Offer> {
        let Some(packument) = unless_gone(self.packument(&spec.name))? else {
            return Ok(Offer::new(false, None));
        };
        let at = |version: String| format!("npm:{}@{version}", spec.name).parse::<Source>().ok();
        let newest = match request {
            Source::Npm(asked) if !asked.is_exact() => {
                packument.tags.get(&asked.version).cloned().and_then(at).map(|it| (it, true))
            }
            _ => packument.newest(spec).and_then(|version| {
                let [new, old] =
                    [&version, &spec.version].map(|it| semver::Version::parse(it).ok());
                Some((at(version)?, new > old))
            }),
        };
        let version = packument.tags.get(&spec.version).unwrap_or(&spec.version);
        Ok(Offer::new(packument.versions.contains_key(version), newest))
    }

    fn alpine_offer(&self, spec: &AlpineSpec, wanted: &Wanted) -> Result<Offer> {
        let index = self.alpine_index(spec, wanted.abi)?;
        let (listed, pinned) = (index.versions(&spec.name), spec.version.as_deref().unwrap_or(""));
        let newest = listed.first().map(|newest| {
            let source = AlpineSpec { version: Some(newest.version.clone()), ..spec.clone() };
            let order = Version::new(&newest.version).compare(&Version::new(pinned));
            (Source::Alpine(source), order.is_gt())
        });
        Ok(Offer::new(listed.iter().any(|listed| listed.version == pinned), newest))
    }

    fn wheel_offer(&self, pinned: &Wheel) -> Result<Offer> {
        let (links, _) = unless_gone(self.wheels(&pinned.name))?.unzip();
        let usable = links.into_iter().flatten().filter(|link| !link.yanked).map(|link| link.wheel);
        let wheels: Vec<_> = usable.filter(|wheel| wheel.tags == pinned.tags).collect();
        // Only final releases, which are all numbers.
        let release = |wheel: &Wheel| {
            wheel.version.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>().ok()
        };
        let newest = wheels.iter().filter(|it| release(it).is_some()).max_by_key(|it| release(it));
        let newest = newest.map(|it| (Source::Pypi(it.clone()), release(it) > release(pinned)));
        Ok(Offer::new(wheels.contains(pinned), newest))
    }

    fn newest_deb(&self, list: &str, deb: &DebFile, wanted: &Wanted) -> Result<Option<DebFile>> {
        let mirrors = self.places(wanted)?;
        let files = ["xz", "gz"].iter().flat_map(|suffix| {
            mirrors.iter().map(move |mirror| mirror.join(&format!("{list}.{suffix}")))
        });
        let (bytes, place) =
            first_of(files.collect(), |file| self.http.document(&HttpRequest::new(&file)))?;
        debian::newest_in(&bytes, &deb.name).map_err(|error| error.about(place))
    }

    fn deb_offer(&self, deb: &DebFile, wanted: &Wanted) -> Result<Offer> {
        let is_served = self.is_anywhere(wanted)?;
        let [own, other] = debian::list_paths(deb);
        let own = match self.newest_deb(&own, deb, wanted) {
            Err(error) if error.is_gone && !is_served => None,
            // Without its suite's list, nothing says that it is current.
            listed => listed?,
        };
        let other = unless_gone(self.newest_deb(&other, deb, wanted))?.flatten();
        let newest =
            other.into_iter().chain(own).max_by(|a, b| debian::compare(&a.version, &b.version));
        let is_higher = |new: &DebFile| debian::compare(&new.version, &deb.version).is_gt();
        Ok(Offer::new(is_served, newest.map(|new| (Source::Deb(new.clone()), is_higher(&new)))))
    }
}
