//! Where a file comes from, as a manifest asks for it and as a lock or record names it.
//!
//! A source never names a host, so one lock serves every mirror of a registry.

use std::{fmt, str::FromStr};

use url::{Position, Url};

use crate::support::digest::Sha256;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    Npm(NpmSpec),
    Alpine(AlpineSpec),
    Url(UrlPath),
    /// Relative to the manifest's folder, with forward slashes.
    Path(String),
    Deb(DebFile),
    Pypi(Wheel),
}

impl Source {
    /// The manifest key that introduces it.
    pub fn kind(&self) -> &'static str {
        match self {
            Source::Npm(_) => "npm",
            Source::Alpine(_) => "alpine",
            Source::Url(_) => "url",
            Source::Path(_) => "path",
            Source::Deb(_) => "deb",
            Source::Pypi(_) => "pypi",
        }
    }

    /// The value of that key.
    pub fn spec(&self) -> String {
        match self {
            Source::Npm(spec) => spec.to_string(),
            Source::Alpine(spec) => spec.to_string(),
            Source::Url(UrlPath(path)) | Source::Path(path) => path.clone(),
            Source::Deb(deb) => deb.path.clone(),
            Source::Pypi(wheel) => wheel.file_name.clone(),
        }
    }

    pub fn package_name(&self) -> &str {
        match self {
            Source::Npm(spec) => &spec.name,
            Source::Alpine(spec) => &spec.name,
            Source::Url(path) => path.file_name(),
            Source::Path(path) => last_segment(path),
            Source::Deb(deb) => &deb.name,
            Source::Pypi(wheel) => &wheel.name,
        }
    }

    /// None for a dist-tag, an Alpine package without `=`, an address and a path.
    pub fn version(&self) -> Option<&str> {
        match self {
            Source::Npm(spec) => spec.is_exact().then_some(&spec.version),
            Source::Alpine(spec) => spec.version.as_deref(),
            Source::Url(_) | Source::Path(_) => None,
            Source::Deb(deb) => Some(&deb.version),
            Source::Pypi(wheel) => Some(&wheel.version),
        }
    }

    /// The form for anything that ships: without the folders of an address, which may hold a token,
    /// or of a path, which may describe the machine.
    pub fn public(&self) -> Source {
        match self {
            Source::Url(path) => Source::Url(UrlPath(format!("/{}", path.file_name()))),
            Source::Path(path) => Source::Path(last_segment(path).into()),
            other => other.clone(),
        }
    }

    /// Like `public`, for the project's own documents, in which a path inside it stays whole.
    pub fn public_in_project(&self) -> Source {
        match self {
            Source::Path(path) if !leaves_project(path) => self.clone(),
            _ => self.public(),
        }
    }

    /// The same package at another version; None for a source that has no versions.
    pub fn at_version(&self, version: &str) -> Option<Result<Source, String>> {
        let spec = match self {
            Source::Npm(spec) => match spec.platform().filter(|_| !version.contains('-')) {
                Some(platform) => format!("{}@{version}-{platform}", spec.name),
                None => format!("{}@{version}", spec.name),
            },
            Source::Alpine(spec) => {
                AlpineSpec { version: Some(version.to_owned()), ..spec.clone() }.to_string()
            }
            Source::Deb(deb) => {
                deb.path.replace(&format!("_{}_", deb.version), &format!("_{version}_"))
            }
            Source::Pypi(wheel) => wheel.file_name.replacen(
                &format!("-{}-", wheel.version),
                &format!("-{version}-"),
                1,
            ),
            Source::Url(_) | Source::Path(_) => return None,
        };
        Some(format!("{}:{spec}", self.kind()).parse())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.kind(), self.spec()))
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            // Not repeated, since it may hold a password.
            Some((kind @ ("npm" | "alpine" | "path" | "deb" | "pypi"), spec))
                if spec.contains("://") =>
            {
                Err(format!("`{kind}` takes no address: use `url` for one"))
            }
            Some(("npm", spec)) => spec.parse().map(Source::Npm),
            Some(("alpine", spec)) => spec.parse().map(Source::Alpine),
            Some(("url", path)) => Ok(Source::Url(UrlPath(path.to_owned()))),
            Some(("path", path)) => Ok(Source::Path(path.to_owned())),
            Some(("deb", spec)) => spec.parse().map(Source::Deb),
            Some(("pypi", spec)) => spec.parse().map(Source::Pypi),
            _ => Err(format!(
                "`{text}` is not a source: start it with npm:, alpine:, url:, path:, deb: or pypi:"
            )),
        }
    }
}

serde_as_text!(Source);

fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// By its text alone, so that every host gives the same answer.
fn leaves_project(path: &str) -> bool {
    let has_drive = path.get(1..2) == Some(":");
    path.starts_with('/') || has_drive || path.split('/').any(|part| part == "..")
}

/// Safe as one folder or file name, in an address and on disk.
pub fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+~!".contains(c))
}

/// `@scope/name@1.2.3`, or a dist-tag in place of the version.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NpmSpec {
    pub name: String,
    pub version: String,
}

impl NpmSpec {
    /// npm refuses dist-tags that could be read as versions.
    pub fn is_exact(&self) -> bool {
        self.version.starts_with(|c: char| c.is_ascii_digit())
    }

    /// `linux-arm64` in `0.177.3-linux-arm64`: some packages publish each platform as a version.
    pub fn platform(&self) -> Option<&str> {
        let (_, suffix) = self.version.split_once('-').filter(|_| self.is_exact())?;
        suffix.find("linux").map(|at| &suffix[at..])
    }

    /// Where registries keep the tarball, below their root.
    pub fn tarball_path(&self) -> String {
        format!("{}/-/{}-{}.tgz", self.name, last_segment(&self.name), self.version)
    }
}

impl FromStr for NpmSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, version) = match text.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => (name, version),
            _ => (text, "latest"),
        };
        let valid_name = match name.strip_prefix('@') {
            Some(scoped) => {
                scoped.split_once('/').is_some_and(|(a, b)| is_segment(a) && is_segment(b))
            }
            None => is_segment(name),
        };
        if !valid_name {
            return Err(format!(
                "`{name}` is not an npm package: write `name@1.2.3` or `@scope/name@1.2.3`"
            ));
        }
        let spec = NpmSpec { name: name.to_owned(), version: version.to_owned() };
        let core = version.split(['-', '+']).next().unwrap_or_default();
        let three_numbers = core.split('.').map(|part| part.parse::<u64>().is_ok()).eq([true; 3]);
        let is_tag = version.starts_with(|c: char| c.is_ascii_alphabetic());
        if !is_segment(version) || !(is_tag || three_numbers) {
            return Err(format!(
                "`{version}` is neither an exact version nor a dist-tag: write `{name}@1.2.3` or `{name}@latest`"
            ));
        }
        Ok(spec)
    }
}

impl fmt::Display for NpmSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

serde_as_text!(NpmSpec);

/// `v3.22/main/musl=1.2.5-r13`; without `=`, the version that the index lists.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AlpineSpec {
    pub branch: String,
    pub repository: String,
    pub name: String,
    pub version: Option<String>,
}

impl FromStr for AlpineSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, version) = text.split_once('=').map_or((text, None), |(p, v)| (p, Some(v)));
        match path.split('/').collect::<Vec<_>>()[..] {
            [branch, repository, name]
                if [branch, repository, name].into_iter().chain(version).all(is_segment) =>
            {
                Ok(AlpineSpec {
                    branch: branch.to_owned(),
                    repository: repository.to_owned(),
                    name: name.to_owned(),
                    version: version.map(str::to_owned),
                })
            }
            _ => Err(format!(
                "`{text}` is not an Alpine package: write `branch/repository/name=version`, such as `v3.22/main/musl=1.2.5-r13`"
            )),
        }
    }
}

impl fmt::Display for AlpineSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.branch, self.repository, self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "={version}"))
    }
}

serde_as_text!(AlpineSpec);

/// An address as its file's name and a digest of its host, path and query, which may hold a token.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UrlPath(String);

fn short_digest(text: &str) -> String {
    Sha256::of(text).to_string()[..12].to_owned()
}

impl UrlPath {
    pub fn of(url: &Url) -> Self {
        let address = &url[Position::BeforeHost..Position::AfterQuery];
        UrlPath(format!("/{}#{}", file_name(url.path()), short_digest(address)))
    }

    /// As locks of release 0.1.0 name it. Two servers' files can share this form.
    pub fn without_host(url: &Url) -> Self {
        UrlPath(match url.query() {
            Some(query) => format!("{}#{}", url.path(), short_digest(query)),
            None => url.path().to_owned(),
        })
    }

    pub fn file_name(&self) -> &str {
        file_name(self.0.split('#').next().unwrap_or_default())
    }
}

/// The end of an address's path, without `;name=value` parameters.
fn file_name(path: &str) -> &str {
    last_segment(path).split(';').next().unwrap_or_default()
}

/// A package's path below a Debian mirror: `pool/main/m/musl/musl_1.2.5-3_arm64.deb`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DebFile {
    pub path: String,
    pub name: String,
    pub version: String,
    pub architecture: String,
}

impl FromStr for DebFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let stem = last_segment(text).strip_suffix(".deb").unwrap_or_default();
        match stem.split('_').collect::<Vec<_>>()[..] {
            [name, version, architecture] if text.split('/').all(is_segment) => Ok(DebFile {
                path: text.to_owned(),
                name: name.to_owned(),
                version: version.to_owned(),
                architecture: architecture.to_owned(),
            }),
            _ => Err(format!(
                "`{text}` is not a Debian package: write its path below the mirror, such as `pool/main/m/musl/musl_1.2.5-3_arm64.deb`"
            )),
        }
    }
}

/// A wheel's file name: `numpy-2.5.5-cp312-cp312-musllinux_1_2_aarch64.whl`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wheel {
    pub file_name: String,
    /// Normalised, as an index's folders are.
    pub name: String,
    pub version: String,
    /// Python, ABI and platform.
    pub tags: String,
}

impl FromStr for Wheel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let stem = text.strip_suffix(".whl").filter(|_| is_segment(text)).unwrap_or_default();
        match stem.split('-').collect::<Vec<_>>()[..] {
            [name, version, python, abi, platform] | [name, version, _, python, abi, platform] => {
                Ok(Wheel {
                    file_name: text.to_owned(),
                    name: name.to_lowercase().replace(['_', '.'], "-"),
                    version: version.to_owned(),
                    tags: format!("{python}-{abi}-{platform}"),
                })
            }
            _ => Err(format!(
                "`{text}` is not a wheel: write its file name, such as `numpy-2.5.5-cp312-cp312-musllinux_1_2_aarch64.whl`"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions() {
        for (text, version) in [
            ("npm:@openai/codex@0.177.3-linux-arm64", Some("0.177.3-linux-arm64")),
            ("npm:bun@latest", None),
            ("alpine:v3.22/main/libstdc++=14.2.0-r6", Some("14.2.0-r6")),
            ("deb:pool/main/m/musl/musl_1.2.5-3.1~deb13u1_arm64.deb", Some("1.2.5-3.1~deb13u1")),
            ("pypi:numpy-2.5.5-cp312-cp312-musllinux_1_2_aarch64.whl", Some("2.5.5")),
        ] {
            let source: Source = text.parse().unwrap();
            assert_eq!((source.version(), source.to_string().as_str()), (version, text));
        }
    }

    #[test]
    fn the_public_form_has_no_token_and_no_path_of_the_machine() {
        for (text, public) in [
            ("url:/token/tool.tgz;session=1#0123456789ab", "url:/tool.tgz"),
            ("path:/home/me/tool", "path:tool"),
            ("path:C:/Users/me/tool", "path:tool"),
            ("path:a/../../me/tool", "path:tool"),
            ("path:input/tool", "path:input/tool"),
        ] {
            assert_eq!(text.parse::<Source>().unwrap().public_in_project().to_string(), public);
        }
    }

    #[test]
    fn ranges_and_escapes_are_refused() {
        for text in
            ["npm:a@^1.2.3", "npm:a@1.2", "npm:../a@1.0.0", "alpine:v3/../x", "deb:../a_1_all.deb"]
        {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::support::seeded())]
        #[test]
        fn what_parses_round_trips(text in "(npm|alpine|deb|pypi|url|path):[a-c0-2@/=._-]{0,24}(.deb|.whl)?") {
            if let Ok(source) = text.parse::<Source>() {
                assert_eq!(source.to_string().parse(), Ok(source));
            }
        }
    }
}
