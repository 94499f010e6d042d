//! Packages from an npm registry.

mod closure;
mod lockfile;
pub mod metadata;
mod npmrc;
mod platform;
mod project;
mod range;
mod scripts;
mod spec;
mod tool;

use std::{io::Read, sync::Arc};

use url::Url;

pub use self::{
    closure::{closure, node_version},
    project::NodeProject,
    range::{GLOBAL_MODULES, NpmRange, path_of},
    spec::NpmSpec,
};
use self::{
    metadata::{PackageJson, Packument},
    npmrc::Npmrc,
};
use crate::{
    android::names::Abi,
    sources::{
        Offer, Package, Sources, Unpacked, Wanted,
        download::{Download, first_of},
        identity::{Identity, read_text},
        provider::{Properties, Provider, Purl},
        source::{Source, SourceKind},
        survey::unless_gone,
    },
    support::{
        archive,
        digest::Sha256,
        error::{Error, Result},
        http::{HttpRequest, Location},
        text::nearest,
    },
};

const SHORT_FORM: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";

struct Registry {
    root: Location,
    npmrc: Arc<Npmrc>,
}

impl Registry {
    /// The Authorization header for `url`. Only the registry's own origin inherits its credentials.
    fn authorization(&self, url: &Url) -> Option<String> {
        self.npmrc.authorization(url).or_else(|| match &self.root {
            Location::Web(root) if root.origin() == url.origin() => self.npmrc.authorization(root),
            _ => None,
        })
    }

    /// The tarball's location. As in npm, a public registry address means the configured registry.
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

fn registry(sources: &Sources, name: &str) -> Result<Registry> {
    let npmrc = sources.once("npmrc", || Npmrc::load(&sources.settings))?;
    let root =
        sources.mirrors.of(SourceKind::Npm).cloned().map_or_else(|| npmrc.registry(name), Ok)?;
    Ok(Registry { root, npmrc })
}

fn packument(sources: &Sources, name: &str) -> Result<Packument> {
    let registry = registry(sources, name)?;
    let mut paths = vec![name.replace('/', "%2f")];
    if let Location::Disk(_) = registry.root {
        paths.extend([name.to_owned(), format!("{name}/index.json")]);
    }
    let (bytes, location) = first_of(paths, |path| {
        let location = &registry.root.join(&path);
        let credentials = &|url: &Url| registry.authorization(url);
        sources.http.document(&HttpRequest {
            credentials,
            accept: SHORT_FORM,
            ..HttpRequest::new(location)
        })
    })?;
    serde_json::from_slice(&bytes).map_err(|error| {
        Error::unavailable(format!("{location}: the answer is not npm metadata ({error})"))
            .hint("check the registry's address")
    })
}

/// The newest npm that runs on this version of Node.
pub fn npm_for_node(sources: &Sources, node: &str) -> Result<Option<Source>> {
    let Ok(node) = nodejs_semver::Version::parse(node) else { return Ok(None) };
    let packument = unless_gone(packument(sources, "npm"))?;
    let latest = packument
        .as_ref()
        .and_then(|it| nodejs_semver::Version::parse(it.tags.get("latest")?).ok());
    let version = packument.and_then(|packument| {
        packument.highest(|version, release| {
            let is_released =
                !version.is_prerelease() && latest.as_ref().is_none_or(|it| version <= it);
            is_released && release.node_range().is_some_and(|range| range.satisfies(&node))
        })
    });
    Ok(version.map(|version| Source::Npm(NpmSpec { name: "npm".into(), version })))
}

/// The release that npm would take for `range`, and the versions of Node that it runs on.
pub fn choose(
    sources: &Sources,
    range: &NpmRange,
) -> Result<(NpmSpec, Option<nodejs_semver::Range>)> {
    let about = |error: Error| error.about(format!("npm:{range}"));
    let packument = packument(sources, &range.name).map_err(|error| {
        about(if error.hint.is_some() {
            error
        } else {
            error.hint("check the package's name, and the network (`jnipack doctor`)")
        })
    })?;
    let spec = |version| NpmSpec { name: range.name.clone(), version };
    let Some(version) = range.choose(&packument).filter(|it| packument.versions.contains_key(it))
    else {
        let error = no_such_version(&spec(range.range.clone().unwrap_or_default()), &packument);
        return Err(about(Error { kind: crate::support::error::ErrorClass::Usage, ..error }));
    };
    let node = packument.versions[&version].node_range();
    Ok((spec(version).to_string().parse().map_err(Error::check)?, node))
}

fn read_identity(content: &mut dyn Read) -> Result<Identity> {
    serde_json::from_str(&read_text(content)?).map_err(|error| {
        Error::check(format!("its package.json cannot be read: {error}"))
            .hint("check that the source names the right package")
    })
}

impl Provider for NpmSpec {
    fn properties(&self) -> Properties {
        Properties::package("--npm-mirror")
    }

    fn package_name(&self) -> &str {
        &self.name
    }

    fn version(&self) -> Option<&str> {
        self.is_exact().then_some(&self.version)
    }

    fn at_version(&self, version: &str) -> Option<Result<Source, String>> {
        let text = match self.platform().filter(|_| !version.contains('-')) {
            Some(platform) => format!("{}@{version}-{platform}", self.name),
            None => format!("{}@{version}", self.name),
        };
        Some(SourceKind::Npm.parse(&text))
    }

    fn mirror_path(&self, _: Abi, _: Option<Sha256>) -> Option<String> {
        Some(self.tarball_path())
    }

    fn locate(&self, sources: &Sources, _: &Wanted) -> Result<Vec<Location>> {
        Ok(vec![registry(sources, &self.name)?.root])
    }

    fn resolve(&self, sources: &Sources, wanted: &Wanted) -> Result<Package> {
        let registry = registry(sources, &self.name)?;
        let credentials = &|url: &Url| registry.authorization(url);
        let mut usual = None;
        let integrity = wanted.integrity.clone();
        if self.is_exact() && (wanted.is_locked || integrity.is_some()) {
            // The lock's digest stands in for the metadata, which a plain mirror may lack.
            let locations = vec![registry.root.join(&self.tarball_path())];
            match sources.download(Download {
                credentials,
                integrity: integrity.clone(),
                ..Download::new(wanted, locations.clone())
            }) {
                Err(error) if error.is_unavailable() => usual = Some((locations, error)),
                done => return done,
            }
        }
        let packument = packument(sources, &self.name)?;
        let version = packument.tags.get(&self.version).unwrap_or(&self.version);
        let Some(release) = packument.versions.get(version) else {
            return Err(no_such_version(self, &packument));
        };
        let exact: NpmSpec = format!("{}@{version}", self.name).parse().map_err(Error::check)?;
        let integrity = integrity.or(release.dist.integrity()).ok_or_else(|| {
            Error::check("the registry publishes no integrity for it").hint("use another registry")
        })?;
        let locations = vec![registry.tarball(&exact, &release.dist.tarball)?];
        if let Some((_, error)) = usual.filter(|(tried, _)| *tried == locations) {
            return Err(error);
        }
        let wanted = Wanted { source: Source::Npm(exact), ..wanted.clone() };
        sources.download(Download {
            credentials,
            integrity: Some(integrity),
            ..Download::new(&wanted, locations)
        })
    }

    fn identity(
        &self,
        package: &Package,
        package_json: Option<&Unpacked>,
    ) -> Result<Option<Identity>> {
        if let Some(json) = package_json {
            return read_identity(&mut fs_err::File::open(json.path.to_path_buf())?).map(Some);
        }
        let found = archive::scan(&mut package.open()?, |_, path, content| {
            let is_own = matches!(path.split_once('/'), Some((_, "package.json")));
            is_own.then(|| read_identity(content)).transpose()
        })?;
        Ok(found.members.into_values().next())
    }

    fn normal_form(&self, text: &str) -> String {
        let is_version = |rest: &&str| semver::Version::parse(rest).is_ok();
        let text = text.strip_prefix(['v', '=']).filter(is_version).unwrap_or(text);
        text.split('+').next().unwrap_or(text).to_owned()
    }

    fn is_at(&self, sources: &Sources, place: &Location, wanted: &Wanted) -> Result<bool> {
        Ok(self.newest(sources, wanted, &wanted.source)?.is_served
            || sources.has_file(place, wanted)?)
    }

    fn newest(&self, sources: &Sources, _: &Wanted, request: &Source) -> Result<Offer> {
        let Some(packument) = unless_gone(packument(sources, &self.name))? else {
            return Ok(Offer::new(false, None));
        };
        let at = |version: String| format!("npm:{}@{version}", self.name).parse::<Source>().ok();
        let newest = match request {
            Source::Npm(asked) if !asked.is_exact() => packument.tags.get(&asked.version).cloned(),
            _ => packument.newest(self),
        };
        let newest = newest.and_then(|version| {
            let [new, old] = [&version, &self.version].map(|it| semver::Version::parse(it).ok());
            Some((at(version)?, new.cmp(&old)))
        });
        let version = packument.tags.get(&self.version).unwrap_or(&self.version);
        Ok(Offer::new(packument.versions.contains_key(version), newest))
    }

    fn relatives(&self, json: &PackageJson, abi: Abi) -> Vec<Source> {
        let all = [platform::dependencies(self, json, abi), platform::siblings(self, abi)];
        all.into_iter().flatten().map(Source::Npm).collect()
    }

    fn purl(&self, _: Abi, _: Option<Sha256>) -> Purl {
        Purl { prefix: "npm", name: self.name.clone(), qualifiers: Vec::new() }
    }

    /// Strips the top folder in which npm wraps every package.
    fn subpath<'a>(&self, member: &'a str) -> &'a str {
        member.split_once('/').map_or(member, |(_, inner)| inner)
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
