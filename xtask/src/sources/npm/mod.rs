//! Packages from an npm registry.

pub mod npmrc;
pub mod platform;

use url::Url;

use self::npmrc::Npmrc;
use super::{
    Package, Sources, Wanted,
    download::{Download, first_of},
    registry::Packument,
    source::{NpmSpec, Source},
};
use crate::support::{
    error::{Error, ErrorClass, Result},
    http::{HttpRequest, Location},
    text::nearest,
};

const SHORT_FORM: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";

struct Registry<'a> {
    root: Location,
    npmrc: &'a Npmrc,
}

impl Registry<'_> {
    /// The registry's own host inherits its credentials; any other gets only what is set for it.
    fn authorization(&self, url: &Url) -> Option<String> {
        self.npmrc.authorization(url).or_else(|| match &self.root {
            Location::Web(root) if root.origin() == url.origin() => self.npmrc.authorization(root),
            _ => None,
        })
    }

    /// As npm does, an address on the public registry is taken to mean the configured one.
    fn tarball(&self, spec: &NpmSpec, published: &str) -> Result<Location> {
        let public = Npmrc::public_registry()?;
        Ok(match (&self.root, self.root.follow(published)) {
            (Location::Web(_), Some(Location::Web(url))) if url.host() != public.host() => {
                Location::Web(url)
            }
            _ => self.root.join(&spec.tarball_path()),
        })
    }
}

impl Sources<'_> {
    fn registry(&self, name: &str) -> Result<Registry<'_>> {
        let npmrc = self.npmrc.get_or_init(|| Npmrc::load(&self.project.resolve(".")));
        let npmrc = npmrc.as_ref().map_err(Error::clone)?;
        let root = self.mirrors.npm().cloned().map_or_else(|| npmrc.registry(name), Ok)?;
        Ok(Registry { root, npmrc })
    }

    pub fn npm_registry(&self, name: &str) -> Result<Location> {
        Ok(self.registry(name)?.root)
    }

    pub fn packument(&self, name: &str) -> Result<Packument> {
        let registry = self.registry(name)?;
        let mut paths = vec![name.replace('/', "%2f")];
        if let Location::Disk(_) = registry.root {
            paths.extend([name.to_owned(), format!("{name}/index.json")]);
        }
        let (bytes, location) = first_of(paths, |path| {
            let location = &registry.root.join(&path);
            let credentials = &|url: &Url| registry.authorization(url);
            self.http.document(&HttpRequest { location, credentials, accept: SHORT_FORM })
        })?;
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::unavailable(format!("{location}: the answer is not npm metadata ({error})"))
                .hint("check the registry's address")
        })
    }

    pub(super) fn npm(&self, spec: &NpmSpec, wanted: &Wanted) -> Result<Package> {
        let registry = self.registry(&spec.name)?;
        let credentials = &|url: &Url| registry.authorization(url);
        let mut usual = None;
        if spec.is_exact() && wanted.is_locked {
            // The lock's digest stands in for the metadata, which a plain mirror may lack.
            let locations = vec![registry.root.join(&spec.tarball_path())];
            match self
                .download(Download { credentials, ..Download::new(wanted, locations.clone()) })
            {
                Err(error) if error.kind == ErrorClass::Unavailable => {
                    usual = Some((locations, error))
                }
                done => return done,
            }
        }
        let packument = self.packument(&spec.name)?;
        let version = packument.tags.get(&spec.version).unwrap_or(&spec.version);
        let Some(release) = packument.versions.get(version) else {
            return Err(no_such_version(spec, &packument));
        };
        let exact: NpmSpec = format!("{}@{version}", spec.name).parse().map_err(Error::check)?;
        let integrity = release.dist.integrity().ok_or_else(|| {
            Error::check("the registry publishes no integrity for it").hint("use another registry")
        })?;
        let locations = vec![registry.tarball(&exact, &release.dist.tarball)?];
        if let Some((_, error)) = usual.filter(|(tried, _)| *tried == locations) {
            return Err(error);
        }
        let wanted = Wanted { source: Source::Npm(exact), ..wanted.clone() };
        self.download(Download {
            credentials,
            integrity: Some(integrity),
            ..Download::new(&wanted, locations)
        })
    }
}

fn no_such_version(spec: &NpmSpec, packument: &Packument) -> Error {
    let tags = packument.tags.iter().take(8).map(|(tag, version)| format!("{tag} is {version}"));
    let close = nearest(&spec.version, packument.versions.keys().map(String::as_str), 3);
    let known: Vec<_> = close.into_iter().map(str::to_owned).chain(tags).collect();
    let message = format!("the registry has no version or dist-tag `{}`", spec.version);
    (if spec.is_exact() { Error::gone(message) } else { Error::usage(message) })
        .hint(format!("choose another ({}), or run `jnipack update`", known.join(", ")))
}
