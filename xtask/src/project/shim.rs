//! The Gradle script and the launcher that `init` copies into a project, and how old a copy is.

use std::path::{Path, PathBuf};

use super::{Project, record::ShimVersion};
use crate::support::{
    digest::Sha256,
    error::{Error, Result},
    files,
    text::decode,
};

/// The folder of the copy, in Gradle's root folder.
pub const FOLDER: &str = "jnipack";

pub struct ShimFile {
    /// From Gradle's root folder.
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! shim_files {
    ($($path:literal),* $(,)?) => {
        &[$(ShimFile {
            path: concat!("jnipack/", $path),
            text: include_str!(concat!("../../../gradle-shim/", $path)),
        }),*]
    };
}

pub const FILES: &[ShimFile] = shim_files![
    "jnipack.gradle",
    "java/dev/jnipack/AndroidResolver.java",
    "java/dev/jnipack/AndroidZones.java",
    "java/dev/jnipack/Archive.java",
    "java/dev/jnipack/Certificates.java",
    "java/dev/jnipack/Conflict.java",
    "java/dev/jnipack/Content.java",
    "java/dev/jnipack/Disk.java",
    "java/dev/jnipack/DnsForwarder.java",
    "java/dev/jnipack/DnsLookups.java",
    "java/dev/jnipack/DnsQuery.java",
    "java/dev/jnipack/FileWrites.java",
    "java/dev/jnipack/HttpBody.java",
    "java/dev/jnipack/HttpHead.java",
    "java/dev/jnipack/Inventory.java",
    "java/dev/jnipack/Json.java",
    "java/dev/jnipack/Launcher.java",
    "java/dev/jnipack/Place.java",
    "java/dev/jnipack/Placeholders.java",
    "java/dev/jnipack/Plan.java",
    "java/dev/jnipack/PrivatePorts.java",
    "java/dev/jnipack/ProcessFamily.java",
    "java/dev/jnipack/ProcessOutput.java",
    "java/dev/jnipack/Relay.java",
    "java/dev/jnipack/RelayAddress.java",
    "java/dev/jnipack/RelayClient.java",
    "java/dev/jnipack/RelayRules.java",
    "java/dev/jnipack/Root.java",
    "java/dev/jnipack/RootChanges.java",
    "java/dev/jnipack/RootHistory.java",
    "java/dev/jnipack/RootUpdate.java",
    "java/dev/jnipack/Supervisor.java",
    "java/dev/jnipack/TarReader.java",
    "java/dev/jnipack/Terminal.java",
    "java/dev/jnipack/Terminfo.java",
    "java/dev/jnipack/Unpacked.java",
    "java/dev/jnipack/VersionTime.java",
    "java/dev/jnipack/Volumes.java",
    "java/dev/jnipack/ZoneFile.java",
];
pub const SCRIPT: &ShimFile = &FILES[0];

/// The hashes of earlier releases' files, which `init --update` may replace without keeping a copy.
const RELEASED: &str = include_str!("shim-released.txt");
/// Each file has it, with the version after it. The first shim had none.
const MARKER: &str = "jnipack shim version ";

/// Gradle's root folder is the project's, or `android/` as Flutter and React Native have it.
const GRADLE_ROOTS: [&str; 2] = ["", "android"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyState {
    Current,
    /// As an earlier release wrote it.
    Released,
    Edited,
}

impl ShimFile {
    /// Line ends do not count, since git may change them.
    pub fn state_of(&self, bytes: &[u8]) -> CopyState {
        match decode(bytes).map(|text| text.replace("\r\n", "\n")) {
            Ok(text) if text == self.text => CopyState::Current,
            Ok(text) if RELEASED.contains(&Sha256::of(&text).to_string()) => CopyState::Released,
            _ => CopyState::Edited,
        }
    }
}

fn version_of(bytes: &[u8]) -> Option<ShimVersion> {
    let text = String::from_utf8_lossy(bytes);
    let digits = text.split_once(MARKER).and_then(|(_, rest)| rest.split_whitespace().next());
    digits.and_then(|digits| digits.parse().ok()).map(ShimVersion)
}

/// The Gradle root below `project` that has a copy of the shim.
pub fn find_root(project: &Project) -> Option<PathBuf> {
    project.path.as_ref()?;
    let has_copy = |root: &PathBuf| FILES.iter().any(|file| root.join(file.path).exists());
    GRADLE_ROOTS.into_iter().map(|root| project.resolve(root)).find(has_copy)
}

/// Every path at which a file of the project's copy is looked for.
pub fn possible_copies(project: &Project) -> impl Iterator<Item = PathBuf> {
    let roots = GRADLE_ROOTS.into_iter().map(|root| project.resolve(root));
    roots.flat_map(|root| FILES.iter().map(move |file| root.join(file.path)))
}

/// A file of the project's copy that is older than this jnipack's.
fn old_copy(project: &Project) -> Result<Option<PathBuf>> {
    let Some(root) = find_root(project) else { return Ok(None) };
    for path in FILES.iter().map(|file| root.join(file.path)) {
        if read(&path)?.is_some_and(|bytes| version_of(&bytes) < Some(ShimVersion::CURRENT)) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// None if the file does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    files::open(path)?.map(|_| Ok(fs_err::read(path)?)).transpose()
}

/// Refuses a project whose copy is from an older jnipack.
pub fn require_current(project: &Project) -> Result<()> {
    let manifest = &project.manifest;
    if manifest.image().is_some() || manifest.splits_archives() {
        require_this_release(project)?;
    }
    old_copy(project)?.map_or(Ok(()), |path| Err(outdated(&path)))
}

/// Also refuses a copy that can start the programs, but lacks what this release's app classes call.
pub fn require_this_release(project: &Project) -> Result<()> {
    let Some(root) = find_root(project) else { return Ok(()) };
    for file in FILES {
        let path = root.join(file.path);
        if read(&path)?.is_none_or(|bytes| file.state_of(&bytes) == CopyState::Released) {
            return Err(outdated(&path));
        }
    }
    Ok(())
}

fn outdated(path: &Path) -> Error {
    Error::usage(format!("{} is from an older jnipack", path.display()))
        .hint("run `jnipack init --update`")
}

#[test]
fn every_file_has_the_current_version() {
    for file in FILES {
        assert_eq!(version_of(file.text.as_bytes()), Some(ShimVersion::CURRENT), "{}", file.path);
    }
}
