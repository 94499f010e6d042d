//! Checks that a package calls itself what the manifest and the lock call it.
//!
//! A pin alone cannot: after a version is replaced in both files, the old bytes still match it.

use std::io::Read;

use super::{Package, Sources, Unpacked, source::Source};
use crate::support::{
    digest::Sha256,
    error::{Error, Result},
    text::{MAX_TEXT, printable},
};

/// What a package's own metadata says. A field that it leaves out contradicts nothing.
#[derive(Default, serde::Deserialize)]
pub struct Identity {
    name: Option<String>,
    version: Option<String>,
}

pub(super) fn read_text(content: &mut dyn Read) -> Result<String> {
    let mut bytes = Vec::new();
    content.take(MAX_TEXT).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Identity {
    /// From the `Key: value` lines that open a deb's `control` and a wheel's `METADATA`.
    pub(super) fn from_fields(content: &mut dyn Read, name_key: &str) -> Result<Identity> {
        let text = read_text(content)?;
        let field = |key: &str| {
            let lines = text.lines().take_while(|line| !line.is_empty());
            let mut fields = lines.filter_map(|line| line.split_once(':'));
            let (_, value) = fields.find(|(found, _)| found.eq_ignore_ascii_case(key))?;
            Some(value.trim().to_owned())
        };
        Ok(Identity { name: field(name_key), version: field("Version") })
    }

    fn agrees_with(&self, source: &Source) -> bool {
        let provider = source.provider();
        let agrees = |stated: &Option<String>, expected: &str| {
            stated
                .as_ref()
                .is_none_or(|it| provider.normal_form(it) == provider.normal_form(expected))
        };
        agrees(&self.name, source.package_name())
            && agrees(&self.version, source.version().unwrap_or_default())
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
        let identity = source.provider().identity(package, package_json)?;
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
