//! What lies in the programs' root, by path.

use std::{borrow::Borrow, fmt, str::FromStr};

use super::starter::{ANDROID_FOLDERS, OWN_PREFIX, is_lent_to_image};
use crate::{
    android::names::LibName,
    elf::{self, Foreign},
    support::{
        archive::{ArchiveEntry, PlainEntry, each_plain_entry},
        error::{Error, Result},
        path_tree::{NodeKind, PathTree, TreeNode},
        paths::{folder_of, top_name},
    },
};

/// The root's link to the library folder. The starter shows a link through it as a regular file.
pub const LIBS_LINK: &str = ".jnipack-libs";
/// The most bytes of a script's first line that Linux reads.
const MAX_SHEBANG: usize = 256;

/// An absolute path as programs see it, with no empty, `.` or `..` part.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RootPath(String);

impl RootPath {
    /// The root itself, where an image lies. No entry of a listing has this path.
    pub fn top() -> RootPath {
        RootPath("/".to_owned())
    }

    /// Reads a path that may also be the top.
    pub fn or_top<'de, D: serde::Deserializer<'de>>(from: D) -> Result<RootPath, D::Error> {
        match <String as serde::Deserialize>::deserialize(from)?.as_str() {
            "/" => Ok(RootPath::top()),
            text => text.parse().map_err(serde::de::Error::custom),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The steps from its folder up to the root: `../../` for `/usr/bin/git`.
    pub fn way_up(&self) -> String {
        "../".repeat(self.0.matches('/').count() - 1)
    }
}

impl Borrow<str> for RootPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl FromStr for RootPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |rest: &str| rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        if !text.strip_prefix('/').is_some_and(is_plain) || text.contains('\0') {
            return Err(format!("{text:?} is not a plain absolute path, such as `/usr/lib/tool`"));
        }
        Ok(RootPath(text.to_owned()))
    }
}

impl fmt::Display for RootPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(RootPath);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RootEntry {
    Folder,
    File {
        size: u64,
        is_executable: bool,
        /// An ELF file that is not staged, such as another machine's.
        is_elf: bool,
        foreign: Option<ForeignBuild>,
        /// Its first line, without the line feed, if that starts with `#!`.
        shebang: Option<Vec<u8>>,
    },
    /// A symbolic link, with its relative target.
    Link(String),
    /// A file of the library folder.
    Elf(LibName),
}

/// What native code that is not staged was built for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ForeignBuild {
    Processor(String),
    /// macOS or Windows.
    System(Foreign),
}

impl ForeignBuild {
    pub fn of(bytes: &[u8]) -> Option<ForeignBuild> {
        if elf::is_elf(bytes) {
            return elf::architecture(bytes).map(ForeignBuild::Processor);
        }
        let kind = Foreign::of(bytes);
        kind.system().map(|_| ForeignBuild::System(kind))
    }
}

impl RootEntry {
    pub fn can_run(&self) -> bool {
        matches!(self, RootEntry::Elf(_) | RootEntry::File { is_executable: true, .. })
    }
}

impl TreeNode for RootEntry {
    fn kind(&self) -> NodeKind<'_> {
        match self {
            RootEntry::Folder => NodeKind::Folder,
            RootEntry::File { .. } | RootEntry::Elf(_) => NodeKind::File,
            RootEntry::Link(target) => NodeKind::Link(target),
        }
    }
}

pub type RootListing = PathTree<RootPath, RootEntry>;

/// Whether this absolute path lies in the root, under a name that a package or a folder may have.
pub fn is_mapped(path: &str) -> bool {
    let top = top_name(path);
    !matches!(top, "" | "." | "..")
        && !top.starts_with(OWN_PREFIX)
        && !ANDROID_FOLDERS.contains(&top)
}

/// Like `is_mapped`, for an image, to which the starter also lends /data and a few more.
pub fn is_mapped_for_image(path: &str) -> bool {
    is_mapped(path) || is_lent_to_image(path)
}

/// Classifies a link, and refuses one that could leave the root. A safe target goes up through the
/// link's own folders, and then only down.
fn link_entry(path: &RootPath, target: String) -> Result<RootEntry, String> {
    let way_up = path.way_up();
    if let Some(name) = target.strip_prefix(&format!("{way_up}{LIBS_LINK}/")) {
        return name.parse().map(RootEntry::Elf);
    }
    let parts: Vec<_> = target.split('/').collect();
    let (up, down) = parts.split_at(parts.iter().take_while(|part| **part == "..").count());
    let is_plain = target == "." || down.iter().all(|part| !matches!(*part, "" | "." | ".."));
    let steps_to_root = way_up.len() / "../".len();
    let stays_inside = up.len() < steps_to_root
        || up.len() == steps_to_root && is_mapped_for_image(&format!("/{}", down.join("/")));
    if !is_plain || !stays_inside {
        return Err(format!("{path} is a link to {target:?}, which may lead outside the root"));
    }
    Ok(RootEntry::Link(target))
}

pub fn shebang(bytes: &[u8]) -> Option<Vec<u8>> {
    let line = bytes.iter().take(MAX_SHEBANG).take_while(|byte| **byte != b'\n');
    bytes.starts_with(b"#!").then(|| line.copied().collect())
}

impl RootListing {
    /// Reads a root's archives, which may share nothing but folders. Refuses one whose entries or
    /// links could lead outside the root.
    pub fn of_tars<'a>(archives: impl IntoIterator<Item = &'a [u8]>) -> Result<RootListing> {
        let mut listing = RootListing::default();
        for archive in archives {
            listing.add_tar(archive, |_| {})?;
        }
        Ok(listing)
    }

    /// Adds one archive, and tells `passed` the size of each entry that it is done with.
    pub fn add_tar(&mut self, archive: &[u8], mut passed: impl FnMut(usize)) -> Result<()> {
        each_plain_entry(archive, |entry| {
            let size = entry.bytes.len();
            self.add(entry).map_err(|problem| {
                let message = "the root's archive is not one that jnipack wrote";
                Error::check(format!("{message}: {problem}"))
                    .hint("run `jnipack fetch` to write it again")
            })?;
            passed(size);
            Ok(())
        })
    }

    fn add(&mut self, entry: PlainEntry) -> Result<(), String> {
        let path: RootPath = format!("/{}", entry.path).parse()?;
        let parent = folder_of(&path.0);
        if !is_mapped_for_image(&path.0) {
            return Err(format!("{path} is outside the folders that programs see"));
        }
        if !parent.is_empty() && self.get(parent) != Some(&RootEntry::Folder) {
            return Err(format!("{path} does not lie in a folder"));
        }
        let is_shared = |old: &RootEntry| {
            *old == RootEntry::Folder && matches!(entry.kind, ArchiveEntry::Folder)
        };
        if self.entries.get(&path).is_some_and(|old| !is_shared(old)) {
            return Err(format!("it has {path} twice"));
        }
        let listed = match entry.kind {
            ArchiveEntry::Folder => RootEntry::Folder,
            ArchiveEntry::File { is_executable } => RootEntry::File {
                size: entry.bytes.len() as u64,
                is_executable,
                is_elf: elf::is_elf(entry.bytes),
                foreign: ForeignBuild::of(entry.bytes),
                shebang: shebang(entry.bytes),
            },
            ArchiveEntry::Link(target) => link_entry(&path, target)?,
            ArchiveEntry::HardLink(_) => return Err(format!("{path} is a hard link")),
        };
        self.entries.insert(path, listed);
        Ok(())
    }
}
