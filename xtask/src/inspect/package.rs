//! Takes the libraries and the record out of an APK, AAR or AAB.

use std::io::{self, BufWriter, Cursor, Read};

use memmap2::Mmap;

use crate::{
    bundle::layout::require_library_limits,
    project::record::{self, Record},
    support::{
        archive::{Node, walk},
        error::{Error, Result},
        files,
        text::{MAX_TEXT, decode},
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
    pub fn read(bytes: &[u8]) -> Result<Package> {
        require_library_limits(declared_sizes(bytes)?)?;
        let mut package = Package { libraries: Vec::new(), record: None };
        walk(&mut Cursor::new(bytes), &mut |entry, node, mut content| {
            if let (Some((folder, name)), Node::File) = (folder_and_name(&entry), node) {
                let bytes = spill(&mut content)?;
                package.libraries.push(Library { folder: folder.into(), name: name.into(), bytes });
                // `walk` tidies names, so it may find libraries that were not counted.
                require_library_limits(package.libraries.iter().map(|it| it.bytes.len() as u64))?;
            } else if is_record(&entry) {
                let mut bytes = Vec::new();
                content.take(MAX_TEXT).read_to_end(&mut bytes)?;
                package.record = Some(Record::parse(&entry, &decode(&bytes)?)?);
            }
            Ok(())
        })?;
        Ok(package)
    }
}

fn declared_sizes(bytes: &[u8]) -> Result<Vec<u64>> {
    let damaged = |cause: zip::result::ZipError| {
        Error::check(format!("the archive is damaged: {cause}")).hint("build or download it again")
    };
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sizes = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        if !entry.is_dir() && folder_and_name(&String::from_utf8_lossy(entry.name_raw())).is_some()
        {
            sizes.push(entry.size());
        }
    }
    Ok(sizes)
}

fn spill(content: &mut impl Read) -> Result<Mmap> {
    let mut writer = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
    io::copy(content, &mut writer)?;
    let file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    files::map_file(&file)
}
