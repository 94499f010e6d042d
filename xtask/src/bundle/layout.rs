//! Android packages: the zip container, its compression, the binary manifest and the signatures.

use crate::{
    android::{
        container::Container,
        names::{Abi, LibName},
        zip::ZipArchive,
    },
    project::record::Record,
    support::{
        archive::MAX_FILE,
        error::{Error, Result},
        text::{MAX_TEXT, decode},
        units::human_size,
    },
};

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

/// The record among the assets of an APK or AAB.
pub fn recorded(archive: &ZipArchive) -> Result<Option<Record>> {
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
