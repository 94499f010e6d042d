//! Takes the libraries and the record out of an APK, AAR or AAB.

use std::{
    io::{self, BufReader, BufWriter, Read},
    path::Path,
};

use memmap2::Mmap;

use super::MAX_FILES;
use crate::{
    error::{Error, Result},
    formats::{
        archive::{MAX_FILE, Node, walk},
        record::{self, Record},
        text::{MAX_TEXT, decode},
        units::human_size,
    },
};

pub struct Package {
    pub libraries: Vec<Library>,
    pub record: Option<Record>,
}

pub struct Library {
    /// The ABI's folder, which may be one that jnipack does not support.
    pub folder: String,
    pub name: String,
    /// In a temporary file with no name, so that it takes no heap and leaves nothing behind.
    pub bytes: Mmap,
}

/// `lib/ABI/NAME` in an APK, `jni/ABI/NAME` in an AAR, `MODULE/lib/ABI/NAME` in an AAB.
fn folder_and_name(path: &str) -> Option<(&str, &str)> {
    let below = match path.split_once('/')? {
        ("lib" | "jni", below) => below,
        ("assets" | "res" | "META-INF" | "BUNDLE-METADATA", _) => return None,
        (_module, rest) => rest.strip_prefix("lib/")?,
    };
    let is_abi = |it: &str| ["arm", "x86", "mips", "riscv"].iter().any(|cpu| it.starts_with(cpu));
    below.split_once('/').filter(|(folder, _)| is_abi(folder))
}

fn is_record(path: &str) -> bool {
    path.strip_prefix("base/").unwrap_or(path).strip_prefix("assets/") == Some(record::FILE_NAME)
}

impl Package {
    pub fn open(path: &Path) -> Result<Package> {
        let mut package = Package { libraries: Vec::new(), record: None };
        let mut room = MAX_FILE;
        let mut archive = BufReader::new(fs_err::File::open(path)?);
        walk(&mut archive, &mut |entry, node, content| {
            if let (Some((folder, name)), Node::File) = (folder_and_name(&entry), node) {
                let bytes = spill(&mut content.take(room + 1))?;
                room = room.checked_sub(bytes.len() as u64).ok_or_else(too_much)?;
                package.libraries.push(Library { folder: folder.into(), name: name.into(), bytes });
            } else if is_record(&entry) {
                let mut bytes = Vec::new();
                content.take(MAX_TEXT).read_to_end(&mut bytes)?;
                package.record = Some(Record::parse(&entry, &decode(&bytes)?)?);
            }
            if package.libraries.len() > MAX_FILES { Err(too_much()) } else { Ok(()) }
        })
        .map_err(|error| error.about(path.display()))?;
        Ok(package)
    }
}

fn too_much() -> Error {
    let size = human_size(MAX_FILE);
    Error::check(format!("its libraries are over the limit of {MAX_FILES} files or {size}"))
        .hint("check that this is the right file")
}

fn spill(content: &mut impl Read) -> Result<Mmap> {
    let mut writer = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
    io::copy(content, &mut writer)?;
    let file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    // SAFETY: the file has no name, so nothing else can write to it.
    Ok(unsafe { Mmap::map(&file) }?)
}
