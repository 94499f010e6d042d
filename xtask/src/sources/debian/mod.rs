//! Packages from a Debian mirror.

mod apt;
mod list;
mod spec;

pub use self::spec::DebFile;
use crate::{
    android::names::Abi,
    sources::{
        Offer, Package, Sources, Unpacked, Wanted,
        download::{Download, first_of},
        identity::Identity,
        provider::{Properties, Provider, Purl},
        source::Source,
        survey::unless_gone,
    },
    support::{
        archive,
        digest::Sha256,
        error::Result,
        http::{HttpRequest, Location},
        text::base_name,
    },
};

fn newest_listed(sources: &Sources, list: &str, deb: &DebFile) -> Result<Option<DebFile>> {
    let mirrors = apt::mirrors(sources)?;
    let files = ["xz", "gz"].iter().flat_map(|suffix| {
        mirrors.iter().map(move |mirror| mirror.join(&format!("{list}.{suffix}")))
    });
    let (bytes, place) =
        first_of(files.collect(), |file| sources.http.document(&HttpRequest::new(&file)))?;
    list::newest_in(&bytes, &deb.name).map_err(|error| error.about(place))
}

impl Provider for DebFile {
    fn properties(&self) -> Properties {
        Properties::package("--debian-mirror")
    }

    fn package_name(&self) -> &str {
        &self.name
    }

    fn version(&self) -> Option<&str> {
        Some(&self.version)
    }

    fn at_version(&self, version: &str) -> Option<Result<Source, String>> {
        let DebFile { path, name, architecture, .. } = self;
        let folder = &path[..path.len() - base_name(path).len()];
        Some(format!("{folder}{name}_{version}_{architecture}.deb").parse().map(Source::Deb))
    }

    fn mirror_path(&self, _: Abi, _: Option<Sha256>) -> Option<String> {
        Some(self.path.clone())
    }

    fn locate(&self, sources: &Sources, _: &Wanted) -> Result<Vec<Location>> {
        apt::mirrors(sources)
    }

    fn resolve(&self, sources: &Sources, wanted: &Wanted) -> Result<Package> {
        let locations =
            apt::mirrors(sources)?.iter().map(|mirror| mirror.join(&self.path)).collect();
        sources.download(Download::new(wanted, locations))
    }

    fn identity(&self, package: &Package, _: Option<&Unpacked>) -> Result<Option<Identity>> {
        archive::deb_control(package.open()?, |control| Identity::from_fields(control, "Package"))
    }

    fn normal_form(&self, text: &str) -> String {
        text.split_once(':').map_or(text, |(_epoch, rest)| rest).to_owned()
    }

    fn newest(&self, sources: &Sources, wanted: &Wanted, _: &Source) -> Result<Offer> {
        let is_served = sources.is_anywhere(wanted)?;
        let [own, other] = list::list_paths(self);
        let own = match newest_listed(sources, &own, self) {
            Err(error) if error.is_gone() && !is_served => None,
            // Without its suite's list, nothing says that it is current.
            listed => listed?,
        };
        let other = unless_gone(newest_listed(sources, &other, self))?.flatten();
        let newest =
            other.into_iter().chain(own).max_by(|a, b| list::compare(&a.version, &b.version));
        let is_higher = |new: &DebFile| list::compare(&new.version, &self.version).is_gt();
        Ok(Offer::new(is_served, newest.map(|new| (Source::Deb(new.clone()), is_higher(&new)))))
    }

    fn purl(&self, _: Abi, _: Option<Sha256>) -> Purl {
        let qualifiers = vec![("arch", self.architecture.clone())];
        Purl { prefix: "deb/debian", name: self.name.clone(), qualifiers }
    }
}
