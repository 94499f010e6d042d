//! What `add` is asked for.

use std::str::FromStr;

use url::Url;

use super::image_mistakes::{as_image_path, is_build_file, other_tools_form};
use crate::{
    sources::{
        npm::NpmRange,
        pypi::PythonRequirement,
        requirement::DebianName,
        source::{Source, SourceKind},
    },
    support::text::without_secrets,
};

pub enum AddRequest {
    Source(Source),
    Url(Url),
    /// An Alpine package without its branch and repository, perhaps with `=version`.
    AlpineName(String),
    Debian(DebianName),
    Pypi(PythonRequirement),
    Npm(NpmRange),
}

impl AddRequest {
    pub fn image(&self) -> Option<&Source> {
        match self {
            AddRequest::Source(source @ Source::Oci(_)) => Some(source),
            _ => None,
        }
    }
}

impl FromStr for AddRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(fix) = text.split_once(':').and_then(|(key, rest)| other_tools_form(key, rest))
        {
            return Err(fix);
        }
        let path = text.strip_prefix("oci:").unwrap_or(text).replace('\\', "/");
        if !path.contains(':') && is_build_file(&path) {
            return SourceKind::Oci.parse(&as_image_path(&path)).map(AddRequest::Source);
        }
        match text.split_once(':') {
            Some(("http" | "https", _)) => Url::parse(text)
                .map(AddRequest::Url)
                .map_err(|it| format!("not a valid address: {it}")),
            Some(("alpine", name)) if !name.contains('/') => {
                Ok(AddRequest::AlpineName(name.into()))
            }
            Some(("debian", name)) => name.parse().map(AddRequest::Debian),
            Some(("deb", name))
                if name.parse::<DebianName>().is_ok() && !name.ends_with(".deb") =>
            {
                Err(format!("`deb:` takes a file of Debian's pool: write `debian:{name}`"))
            }
            Some(("pypi", name)) if !name.ends_with(".whl") => name.parse().map(AddRequest::Pypi),
            Some(("npm", text)) => text.parse().map(AddRequest::Npm),
            Some((key, _))
                if SourceKind::named(key).is_some_and(|kind| !kind.takes_addresses()) =>
            {
                text.replace('\\', "/").parse().map(AddRequest::Source)
            }
            _ => Err(format!(
                "`{}` does not say where it comes from: write debian:PACKAGE, alpine:PACKAGE, npm:PACKAGE, pypi:PROJECT, oci:IMAGE, path:FILE or an https address",
                without_secrets(text)
            )),
        }
    }
}
