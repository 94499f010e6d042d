//! The lock: which package and which bytes answer each file of a manifest.

use serde::{Deserialize, Serialize};

use super::{
    digest::Sha256,
    manifest::{FileSpec, Interpreter},
    names::{Abi, LibName, RuntimeName},
    source::Source,
    text::Mistake,
};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;
const HEADER: &str = "# Written by jnipack. Commit it; change it with `jnipack update`.\n";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u32,
    #[serde(rename = "file", default)]
    pub files: Vec<Locked>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Locked {
    pub name: LibName,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    /// What the manifest asked for, where that was not an exact package.
    pub request: Option<Source>,
    pub package: Source,
    pub member: Option<String>,
    pub license: Option<String>,
    pub archive_sha256: Option<Sha256>,
    pub size: Option<u64>,
    /// Of upstream's bytes. Absent only where `archive_sha256` pins them instead.
    pub sha256: Option<Sha256>,
    pub interpreter: Option<Interpreter>,
    /// Of the staged bytes, where `interpreter` changes them.
    pub patched_sha256: Option<Sha256>,
}

impl Locked {
    pub fn staged_sha256(&self) -> Option<Sha256> {
        if self.interpreter.is_some() { self.patched_sha256 } else { self.sha256 }
    }

    pub fn is_for(&self, file: &FileSpec) -> bool {
        (&self.name, self.abi, &self.runtime) == (&file.name, file.abi, &file.runtime)
    }

    /// Whether the manifest still asks for this package.
    pub fn answers(&self, file: &FileSpec) -> bool {
        file.asks_for(self.request.as_ref().unwrap_or(&self.package))
    }

    /// Whether the manifest still asks for exactly these bytes.
    pub fn satisfies(&self, file: &FileSpec) -> bool {
        fn agrees<T: PartialEq>(pin: Option<T>, locked: Option<T>) -> bool {
            pin.is_none() || pin == locked
        }
        self.is_for(file)
            && self.answers(file)
            && self.member == file.member
            && self.interpreter == file.interpreter
            && self.interpreter.is_some() == self.patched_sha256.is_some()
            && (self.sha256.is_some() || self.archive_sha256.is_some())
            && agrees(file.size, self.size)
            && agrees(file.sha256, self.sha256)
            && agrees(file.archive_sha256, self.archive_sha256)
    }
}

impl Default for Lock {
    fn default() -> Self {
        Lock::new(Vec::new())
    }
}

impl Lock {
    pub fn new(mut files: Vec<Locked>) -> Self {
        files.sort_by(|a, b| (&a.runtime, a.abi, &a.name).cmp(&(&b.runtime, b.abi, &b.name)));
        Lock { format: FORMAT, files }
    }

    /// The entry for `file`, if it is still valid.
    pub fn entry(&self, file: &FileSpec) -> Option<&Locked> {
        self.files.iter().find(|locked| locked.satisfies(file))
    }

    pub fn parse(label: &str, text: &str) -> Result<Lock> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error| {
            Mistake::from(error)
                .show(label, text)
                .hint("restore the lock from version control, or delete it and run `jnipack fetch`")
        };
        match toml::from_str::<Version>(text).map_err(damaged)?.format {
            FORMAT => Ok(Lock::new(toml::from_str::<Lock>(text).map_err(damaged)?.files)),
            format => Err(newer_format(label, format)),
        }
    }

    pub fn to_toml(&self) -> String {
        HEADER.to_owned() + &toml::to_string(self).expect("a lock holds only strings and sizes")
    }
}

pub fn newer_format(label: &str, format: u32) -> Error {
    Error::usage(format!("{label} has format {format}, which this release does not know"))
        .hint("upgrade jnipack")
}
