//! Android packages: the zip container, its compression, the binary manifest and the signatures.

use crate::{
    android::{
        bundle_config,
        names::{Abi, LibName},
        zip::Archive,
    },
    project::record::Record,
    support::{
        archive::MAX_FILE,
        error::{Error, Result},
        text::{MAX_TEXT, decode},
        units::human_size,
    },
};

pub const MANIFEST_ENTRY: &str = "AndroidManifest.xml";
pub const RESOURCES_ENTRY: &str = "resources.arsc";
pub const RECORD_ENTRY: &str = "assets/jnipack.json";

/// In one package or folder.
pub const MAX_LIBRARIES: usize = 2000;

/// Takes the sizes that a package declares for its libraries, so that nothing is unpacked first.
pub fn require_library_limits(sizes: impl IntoIterator<Item = u64>) -> Result<()> {
    let (count, total) = (sizes.into_iter())
        .fold((0, 0u64), |(count, total), size| (count + 1, total.saturating_add(size)));
    if count <= MAX_LIBRARIES && total <= MAX_FILE {
        return Ok(());
    }
    let size = human_size(MAX_FILE);
    Err(Error::check(format!(
        "its libraries are over the limit of {MAX_LIBRARIES} files or {size}"
    ))
    .hint("check that this is the right file"))
}

pub fn library_entry(abi: Abi, name: &LibName) -> String {
    format!("lib/{abi}/{name}")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Apk,
    /// An app bundle, which has a folder for each module, laid out like an APK.
    Aab,
}

impl Container {
    pub fn of(archive: &Archive) -> Self {
        if archive.entry(bundle_config::ENTRY).is_some() { Container::Aab } else { Container::Apk }
    }

    /// The ABI's folder and the file name, if the entry lies where Android looks for libraries.
    pub fn library(self, entry: &str) -> Option<(&str, &str)> {
        let in_module = if self == Container::Aab { entry.split_once('/')?.1 } else { entry };
        let (folder, name) = in_module.strip_prefix("lib/")?.split_once('/')?;
        (!name.is_empty() && !name.contains('/')).then_some((folder, name))
    }
}

/// The record among the assets of an APK or AAB.
pub fn recorded(archive: &Archive) -> Result<Option<Record>> {
    let module = if Container::of(archive) == Container::Aab { "base/" } else { "" };
    let Some(entry) = archive.entry(&format!("{module}{RECORD_ENTRY}")) else { return Ok(None) };
    let text = decode(&entry.read(MAX_TEXT)?).map_err(Error::check)?;
    Record::parse(RECORD_ENTRY, &text).map(Some)
}

/// Whether an entry belongs to a v1 (JAR) signature, or to the source stamp that goes with one.
pub fn is_signature_entry(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let is_jar_signature = |file: &str| {
        !file.contains('/')
            && (file == "MANIFEST.MF"
                || file.starts_with("SIG-")
                || [".SF", ".RSA", ".DSA", ".EC"].iter().any(|suffix| file.ends_with(suffix)))
    };
    name == "stamp-cert-sha256" || upper.strip_prefix("META-INF/").is_some_and(is_jar_signature)
}

/// Bytes that deflate in every way: noise is stored, words get codes, and runs get long matches.
#[cfg(test)]
pub fn mixed_bytes(longest_run: usize) -> impl proptest::strategy::Strategy<Value = Vec<u8>> {
    use proptest::prelude::*;
    let run = (0..3u8, 0..longest_run, any::<u64>()).prop_map(|(kind, length, mut state)| {
        let mask = [0xff, 0x07, 0x00][usize::from(kind)];
        let mut next = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 56) as u8 & mask
        };
        (0..length).map(|_| next()).collect::<Vec<_>>()
    });
    proptest::collection::vec(run, 0..4).prop_map(|runs| runs.concat())
}
