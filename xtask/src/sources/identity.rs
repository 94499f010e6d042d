//! Checks that a package calls itself what the manifest and the lock call it.
//!
//! A pin alone cannot: after a version is replaced in both files, the old bytes still match it.

use std::io::Read;

use super::{Package, Sources, Unpacked, source::Source};
use crate::support::{
    archive,
    digest::Sha256,
    error::{Error, Result},
    text::{MAX_TEXT, printable},
};

/// What a package's own metadata says. A field that it leaves out contradicts nothing.
#[derive(Default, serde::Deserialize)]
struct Identity {
    name: Option<String>,
    version: Option<String>,
}

fn read_text(content: &mut dyn Read) -> Result<String> {
    let mut bytes = Vec::new();
    content.take(MAX_TEXT).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Identity {
    fn from_json(content: &mut dyn Read) -> Result<Identity> {
        serde_json::from_str(&read_text(content)?).map_err(|error| {
            Error::check(format!("its package.json cannot be read: {error}"))
                .hint("check that the source names the right package")
        })
    }

    /// From the `Key: value` lines that open a deb's `control` and a wheel's `METADATA`.
    fn from_fields(content: &mut dyn Read, name_key: &str) -> Result<Identity> {
        let text = read_text(content)?;
        let field = |key: &str| {
            let lines = text.lines().take_while(|line| !line.is_empty());
            let mut fields = lines.filter_map(|line| line.split_once(':'));
            let (_, value) = fields.find(|(found, _)| found.eq_ignore_ascii_case(key))?;
            Some(value.trim().to_owned())
        };
        Ok(Identity { name: field(name_key), version: field("Version") })
    }

    fn of(package: &Package) -> Result<Option<Identity>> {
        let mut file = package.open()?;
        let found = match package.source {
            Source::Deb(_) => {
                return archive::deb_control(file, |it| Identity::from_fields(it, "Package"));
            }
            Source::Npm(_) => archive::scan(&mut file, |_, path, content| {
                let is_own = matches!(path.split_once('/'), Some((_, "package.json")));
                is_own.then(|| Identity::from_json(content)).transpose()
            })?,
            Source::Pypi(_) => archive::scan(&mut file, |_, path, content| {
                let is_own =
                    path.ends_with(".dist-info/METADATA") && path.matches('/').count() == 1;
                is_own.then(|| Identity::from_fields(content, "Name")).transpose()
            })?,
            // An Alpine package's name is checked with its signature.
            Source::Alpine(_) | Source::Url(_) | Source::Path(_) => return Ok(None),
        };
        Ok(found.members.into_values().next())
    }

    fn agrees_with(&self, source: &Source) -> bool {
        let agrees = |stated: &Option<String>, expected: &str| {
            stated
                .as_ref()
                .is_none_or(|it| normal_form(source, it) == normal_form(source, expected))
        };
        agrees(&self.name, source.package_name())
            && agrees(&self.version, source.version().unwrap_or_default())
    }
}

/// A name or version without what its registry drops or rewrites in a file's name.
fn normal_form(source: &Source, text: &str) -> String {
    match source {
        Source::Npm(_) => {
            let is_version = |rest: &&str| semver::Version::parse(rest).is_ok();
            let text = text.strip_prefix(['v', '=']).filter(is_version).unwrap_or(text);
            text.split('+').next().unwrap_or(text).to_owned()
        }
        Source::Deb(_) => text.split_once(':').map_or(text, |(_epoch, rest)| rest).to_owned(),
        _ => {
            let parts = text.split(['-', '_', '.', '+', '!']).filter(|part| !part.is_empty());
            parts.collect::<Vec<_>>().join("-").to_lowercase()
        }
    }
}

fn claim(source: &Source, archive: Sha256) -> String {
    format!("{archive} is {source}")
}

impl Sources<'_> {
    /// Whether `check_identity` has passed for this archive under this name.
    pub fn is_identified(&self, source: &Source, archive: Sha256) -> bool {
        self.store.alias(&claim(source, archive)) == Some(archive)
    }

    /// `package_json`, if it is already unpacked, saves reading an npm package again.
    pub fn check_identity(&self, package: &Package, package_json: Option<&Unpacked>) -> Result<()> {
        let source = &package.source;
        if source.version().is_none() || self.is_identified(source, package.sha256) {
            return Ok(());
        }
        let identity = match (source, package_json) {
            (Source::Npm(_), Some(json)) => {
                Some(Identity::from_json(&mut fs_err::File::open(json.path.to_path_buf())?)?)
            }
            _ => Identity::of(package)?,
        };
        if let Some(Identity { name, version }) = identity.filter(|it| !it.agrees_with(source)) {
            let stated = name.into_iter().chain(version).collect::<Vec<_>>().join(" ");
            return Err(Error::check(format!("it is another package: {}", printable(&stated))).hint(
                "if a version was edited in the lock, restore the lock and run `jnipack fetch`; otherwise try another mirror",
            ));
        }
        self.store.set_alias(&claim(source, package.sha256), package.sha256);
        Ok(())
    }
}
