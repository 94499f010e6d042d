//! From the `[image]` table to each ABI's bottom folder.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::{
    CommandName, FileSpec,
    patterns::{Pattern, Patterns},
    root::{Folder, FolderSpec, ImageSettings},
    values::{self, OneOrMany},
};
use crate::{
    android::names::Abi,
    checks::listing::RootPath,
    sources::source::{Source, SourceKind},
    support::{finding::Code, text::Mistake},
};

/// An app may not listen below this port.
pub const FIRST_FREE_PORT: u16 = 1024;
/// The starter's limit.
const MAX_MOVED_PORTS: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ImageTable {
    oci: Spanned<String>,
    abi: Option<Spanned<OneOrMany>>,
    command: Option<Spanned<CommandName>>,
    #[serde(default)]
    ports: BTreeMap<String, Spanned<u16>>,
    #[serde(default)]
    exclude: Vec<Pattern>,
    #[serde(default)]
    allow: Vec<Spanned<String>>,
    version: Option<String>,
    license: Option<String>,
    source_code: Option<String>,
    notice: Option<String>,
}

impl ImageTable {
    fn ports(&self) -> Result<BTreeMap<u16, u16>, Mistake> {
        let mut ports = BTreeMap::new();
        for (key, value) in &self.ports {
            let mistake = |message, fix| Err(Mistake::new(value.span(), message, fix));
            let real = *value.get_ref();
            let Some(low) = key.parse().ok().filter(|it| (1..FIRST_FREE_PORT).contains(it)) else {
                let message = format!("{key:?} is not a port below {FIRST_FREE_PORT}");
                return mistake(
                    message,
                    "list only those, such as `80 = 8080`: others work as they are",
                );
            };
            if ports.len() == MAX_MOVED_PORTS {
                let message = format!("more than {MAX_MOVED_PORTS} ports are moved");
                return mistake(message, "list only those that the image listens on");
            }
            if real < FIRST_FREE_PORT {
                let message = format!("an app cannot listen on port {real}");
                return mistake(message, "give one from 1024 up, such as 8080");
            }
            if ports.values().any(|other| *other == real) || ports.insert(low, real).is_some() {
                let message = format!("`{low} = {real}` repeats a port");
                return mistake(message, "give each port one of its own");
            }
        }
        Ok(ports)
    }

    fn command(&self, source: &Source) -> Result<Spanned<CommandName>, Mistake> {
        if let Some(command) = &self.command {
            return Ok(command.clone());
        }
        let name = source.package_name().parse().map_err(|_| {
            let message = "the image's name cannot name its command";
            Mistake::new(self.oci.span(), message, "add `command = \"NAME\"`")
        })?;
        Ok(Spanned::new(self.oci.span(), name))
    }

    /// `files` and `folders` lie over the image.
    pub fn specs(
        &self,
        files: &[FileSpec],
        folders: &[FolderSpec],
        all_abis: &[Abi],
        codes: &[Code],
    ) -> Result<Vec<FolderSpec>, Mistake> {
        let text = self.oci.get_ref().trim().replace('\\', "/");
        let source = SourceKind::Oci.parse(&text).map_err(values::at(self.oci.span()))?;
        let command = self.command(&source)?;
        let name = command.get_ref();
        let folder = Folder {
            patterns: Patterns { include: Vec::new(), exclude: self.exclude.clone() },
            image: Some(ImageSettings { command: name.clone(), ports: self.ports()? }),
            ..Folder::at(RootPath::top())
        };
        let mut specs = Vec::new();
        for abi in values::own_abis(self.abi.as_ref(), all_abis)? {
            if let Some(owner) = super::root_tables::command_owner(name, abi, files, folders) {
                let message = format!("{owner} already has the image's command, `{name}`");
                let fix = "give the image another, with `command = \"NAME\"`";
                return Err(Mistake::new(command.span(), message, fix));
            }
            specs.push(FolderSpec {
                allow: values::allowed(&self.allow, codes)?,
                version: self.version.clone(),
                license: self.license.clone(),
                source_code: self.source_code.clone(),
                notice: self.notice.clone(),
                ..FolderSpec::new(abi, source.clone(), Vec::new(), None, folder.clone())
            });
        }
        Ok(specs)
    }
}
