//! The manifest's `[[probe]]` tables.

use serde::Deserialize;
use toml::Spanned;

use super::{manifest::FileSpec, text::Mistake};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {}

impl Probe {
    pub fn check_all(_probes: &[Spanned<Probe>], _files: &[FileSpec]) -> Result<(), Mistake> {
        Ok(())
    }
}
