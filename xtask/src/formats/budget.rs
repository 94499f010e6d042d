//! The manifest's `[budget]` and `[report]` tables.

use serde::Deserialize;

use super::{manifest::FileSpec, text::Mistake};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budgets {}

impl Budgets {
    pub fn check(&self, _files: &[FileSpec]) -> Result<(), Mistake> {
        Ok(())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportSettings {}
