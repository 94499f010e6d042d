//! What a manifest puts into the programs' root: whole packages, and folders of any source.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{CommandName, Placed, Request, patterns::Patterns};
use crate::{
    android::names::Abi,
    checks::listing::RootPath,
    sources::{
        pin::Placement,
        requirement::PackageRequest,
        source::{Source, SourceKind},
    },
    support::finding::Allowance,
};

/// What a package leaves out unless it is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extra {
    Man,
    Doc,
    Locale,
}

/// A `[[package]]` table, for one ABI.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageSpec {
    pub abi: Abi,
    pub request: PackageRequest,
    pub include: BTreeSet<Extra>,
    pub allow: Vec<Allowance>,
    /// The table's index among the `[[package]]` tables.
    pub position: usize,
}

/// A `[[folder]]` table, for one ABI.
pub type FolderSpec = Request<Folder>;

/// A folder's place in the root, and what is taken of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    pub at: RootPath,
    pub patterns: Patterns,
    /// Each command, and the path that it runs.
    pub commands: BTreeMap<CommandName, RootPath>,
    /// The files that declare a project's dependencies, from the folder.
    pub dependencies: Vec<String>,
    /// The dependencies to leave out.
    pub without: Vec<String>,
    /// Set for the `[image]` table, which lies at the top.
    pub image: Option<ImageSettings>,
}

/// The keys that only an `[image]` has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImageSettings {
    /// The entry point's name as a command.
    pub command: CommandName,
    /// Where each port below 1024 really listens.
    pub ports: BTreeMap<u16, u16>,
}

impl Folder {
    pub fn at(at: RootPath) -> Folder {
        let (patterns, commands, dependencies, without) = Default::default();
        Folder { at, patterns, commands, dependencies, without, image: None }
    }

    /// Whether its table names this command, in `commands` or as an image's.
    pub fn names_command(&self, name: &str) -> bool {
        let of_image = self.image.iter().map(|image| &image.command);
        self.commands.keys().chain(of_image).any(|command| command.as_str() == name)
    }
}

impl Placed for Folder {
    fn placement(&self) -> Placement {
        Placement::Folder(self.at.clone())
    }
}

/// The `member` that asks for all of an archive whose name does not show that it is one.
pub const WHOLE_ARCHIVE: &str = ".";

const ARCHIVE_ENDINGS: [&str; 24] = [
    "7z", "aar", "apk", "bz2", "deb", "egg", "gz", "jar", "lz", "lz4", "lzma", "pyz", "rar", "rpm",
    "tar", "tbz2", "tgz", "txz", "tzst", "war", "whl", "xz", "zip", "zst",
];

fn is_archive_name(name: &str) -> bool {
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending).to_lowercase();
    ARCHIVE_ENDINGS.contains(&ending.as_str())
}

/// Whether a source's kind or name makes it an archive. Content is ignored: a model or a document
/// may be a zip inside, and must not be unpacked.
pub fn is_archive_source(source: &Source) -> bool {
    !matches!(source.kind(), SourceKind::Path | SourceKind::Url)
        || is_archive_name(source.package_name())
}

impl FolderSpec {
    /// Whether a source that is one file is unpacked. An archive stays packed if `at` is an
    /// archive's name too, unless there is a `member`.
    pub fn is_unpacked(&self) -> bool {
        self.member.is_some()
            || is_archive_source(&self.source) && !is_archive_name(self.at.as_str())
    }
}
