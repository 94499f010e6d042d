//! The `[trim]` table: what is left out of the root.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::patterns::Pattern;

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trim {
    pub packages: BTreeSet<String>,
    pub paths: Vec<Pattern>,
    /// Packages and paths that stay, whatever the other two say. `trim` starts its search from them too.
    pub keep: Vec<Pattern>,
}

/// One item of `packages` or of `paths`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrimEntry {
    Package(String),
    Path(Pattern),
}

impl Trim {
    pub fn entries(&self) -> impl Iterator<Item = TrimEntry> {
        let packages = self.packages.iter().cloned().map(TrimEntry::Package);
        packages.chain(self.paths.iter().cloned().map(TrimEntry::Path))
    }

    pub fn is_empty(&self) -> bool {
        self.packages.is_empty() && self.paths.is_empty()
    }

    pub fn has(&self, entry: &TrimEntry) -> bool {
        match entry {
            TrimEntry::Package(name) => self.packages.contains(name),
            TrimEntry::Path(pattern) => self.paths.contains(pattern),
        }
    }

    pub fn keeps_package(&self, name: &str) -> bool {
        self.keep.iter().any(|kept| kept.as_str() == name)
    }
}

impl fmt::Display for TrimEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TrimEntry::Package(name) => f.pad(name),
            TrimEntry::Path(pattern) => f.pad(pattern.as_str()),
        }
    }
}
