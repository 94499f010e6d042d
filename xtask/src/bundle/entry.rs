//! Whether the bytes that were found are the bytes that were pinned.

use crate::{
    android::names::{Abi, LibName},
    checks::Declared,
    project::manifest::FileSpec,
    support::{
        digest::{Content, Sha256},
        finding::{Code, Finding, Severity},
    },
};

pub const MISSING_FILE: Code = Code("missing-file");
pub const CHANGED_FILE: Code = Code("changed-file");
pub const STALE_RECORD: Code = Code("stale-record");

/// A file that must be there, and what is known of its bytes.
#[derive(Debug, Clone)]
pub struct Pin {
    pub abi: Abi,
    pub name: LibName,
    pub size: Option<u64>,
    pub sha256: Sha256,
    pub declared: Declared,
}

impl From<&FileSpec> for Declared {
    fn from(file: &FileSpec) -> Self {
        Declared { provides: file.provides.clone(), data: file.data, allow: file.allow.clone() }
    }
}

impl Pin {
    /// `fix` says how the right bytes get to where they were looked for.
    pub fn compare(&self, found: Option<Content>, fix: &str) -> Option<Finding> {
        let (code, cause) = match (found, self.size) {
            (None, _) => (MISSING_FILE, "the file is missing".to_owned()),
            (Some(found), Some(size)) if found.size != size => {
                (CHANGED_FILE, format!("it has {} bytes, but {size} are pinned", found.size))
            }
            (Some(Content { sha256, .. }), _) if sha256 != self.sha256 => {
                (CHANGED_FILE, format!("its SHA-256 is {sha256}, but {} is pinned", self.sha256))
            }
            (Some(_), _) => return None,
        };
        Some(Finding::new(code, Severity::Error, format!("{}/{}", self.abi, self.name), cause, fix))
    }
}
