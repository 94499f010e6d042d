//! Puts the staged libraries into an APK, aligns it and signs it.

mod base;
mod deflated;

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use memmap2::Mmap;
use rayon::prelude::*;
use serde::Serialize;
use tempfile::NamedTempFile;

use self::{
    base::Base,
    deflated::{Compression, Deflated},
};
use super::{keys::SigningKey, signing, verify::map_archive};
use crate::{
    android::{
        manifest::{AppManifest, PackageName},
        names::{Abi, LibName, RuntimeName},
        zip::{self, ZipBuilder},
    },
    bundle::{
        entry::Pin,
        layout::{RECORD_ENTRY, library_entry},
        model::Expected,
        package::{Extracted, parse_within_limits},
        staged::Staged,
        verify::{REFETCH, require_clean},
    },
    context::Context,
    project::{
        Project,
        record::{Record, Recorded},
    },
    support::{
        atomic,
        deflate::Level,
        digest::{Content, Sha256},
        error::{Error, Result},
        files,
        finding::{Finding, Severity},
    },
};

pub struct AssembleOptions {
    /// Without one, the APK is a minimal app around the libraries.
    pub base: Option<PathBuf>,
    /// The minimal app's name.
    pub package: Option<PackageName>,
    pub libs: PathBuf,
    pub out: PathBuf,
    pub level: Level,
    pub purpose: Purpose,
}

/// Only an APK for probing gets a debuggable minimal app, since `run-as` enters no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Probing,
    Release,
}

#[derive(Serialize)]
pub struct Assembled {
    pub size: u64,
    pub app: AppManifest,
    pub runtime: Option<RuntimeName>,
    pub libraries: Vec<Packed>,
    /// The SHA-256 of the signer's certificate.
    pub signer: Option<Sha256>,
    /// None of them fails.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Packed {
    pub abi: Abi,
    pub name: LibName,
    pub size: u64,
    pub compressed_size: u64,
    /// The store had it compressed already.
    pub cached: bool,
}

/// A staged file. The bytes that are hashed and the bytes that are packed are this one mapping.
struct Library<'a> {
    pin: &'a Pin,
    recorded: &'a Recorded,
    bytes: Mmap,
}

/// Without a key the APK is aligned and unsigned.
pub fn assemble(
    context: &Context,
    project: &Project,
    options: &AssembleOptions,
    key: Option<&SigningKey>,
) -> Result<Assembled> {
    let staged = Staged::open(&options.libs)?;
    let record = &staged.record;
    let expected = Expected::new(context, project, Some(record))?;
    let libraries = map_libraries(&staged, &expected)?;
    let base_bytes = options.base.as_deref().map(map_archive).transpose()?;
    let base = match options.base.as_ref().zip(base_bytes.as_ref()) {
        Some((path, bytes)) => {
            let about = |error: Error| error.about(path.display());
            parse_within_limits(bytes).map_err(about)?;
            Base::read(bytes, record, key.is_some()).map_err(about)?
        }
        None => Base::minimal(options, record),
    };

    let store = context.store()?;
    let compression = Compression { store: &store, events: &*context.events, level: options.level };
    // Hashing a file cannot be shared out, so it runs beside the rest, and nothing is kept until it agrees.
    let (checked, built) = rayon::join(
        || require_clean(&changed_libraries(&libraries)),
        || -> Result<_> {
            let deflate = |it: &Library| {
                compression.deflate(it.pin.name.as_str(), &it.bytes, it.recorded.sha256)
            };
            let deflated = libraries.iter().map(deflate).collect::<Result<Vec<_>>>()?;
            let apk = write(&lay_out(&base, record, &libraries, &deflated)?, key, &options.out)?;
            Ok((deflated, apk))
        },
    );
    checked?;
    let (deflated, apk) = built?;
    let warnings = check_links(&expected, record, &libraries, &apk)?;
    let packed = |(library, deflated): (&Library, Deflated)| {
        let Recorded { abi, ref name, size, .. } = *library.recorded;
        let (compressed_size, cached) = (deflated.size(), deflated.was_cached());
        compression.keep(name.as_str(), deflated);
        Packed { abi, name: name.clone(), size, compressed_size, cached }
    };
    let libraries = libraries.iter().zip(deflated).map(packed).collect();
    let size = apk.as_file().metadata()?.len();
    atomic::persist(apk, &options.out)?;
    let Base { app, mut findings, .. } = base;
    findings.extend(warnings);
    let signer = key.map(SigningKey::fingerprint);
    Ok(Assembled { size, app, runtime: expected.runtime.cloned(), libraries, signer, findings })
}

/// The bytes that the file at `path`, which holds `content`, takes in an APK at the default level.
pub fn packed_size(context: &Context, path: &Path, content: Content) -> Result<u64> {
    let (store, bytes) = (context.store()?, files::map(path)?);
    let compression =
        Compression { store: &store, events: &*context.events, level: Level::Default };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let deflated = compression.deflate(&name, &bytes, content.sha256)?;
    let size = deflated.size();
    if !deflated.was_cached() && Content::of(&bytes) == content {
        compression.keep(&name, deflated);
    }
    Ok(size)
}

/// Refuses at once what needs no hashing to be seen: a stale record, and files that are missing.
fn map_libraries<'a>(staged: &'a Staged, expected: &'a Expected) -> Result<Vec<Library<'a>>> {
    let mut findings = Vec::from_iter(expected.check_record(&staged.record, &[], REFETCH));
    let mut libraries = Vec::new();
    for pin in &expected.pins {
        let path = staged.path(pin.abi, &pin.name);
        match staged.record.file(pin.abi, &pin.name) {
            Some(recorded) if path.is_file() => {
                zip::field(recorded.size).map_err(|error| error.about(&pin.name))?;
                libraries.push(Library { pin, recorded, bytes: files::map(&path)? });
            }
            _ => findings.extend(pin.compare(None, REFETCH)),
        }
    }
    if libraries.iter().any(|it| it.bytes.len() as u64 != it.recorded.size) {
        findings.extend(changed_libraries(&libraries));
    }
    require_clean(&findings)?;
    libraries.sort_by_key(|it| (it.pin.abi, &it.pin.name));
    Ok(libraries)
}

fn changed_libraries(libraries: &[Library]) -> Vec<Finding> {
    let compare = |it: &Library| it.pin.compare(Some(Content::of(&it.bytes)), REFETCH);
    libraries.par_iter().with_max_len(1).filter_map(compare).collect()
}

/// `fetch` judged these bytes, but without the base's libraries beside them, and perhaps by another
/// `allow` or an older jnipack's checks. Returns the warnings.
fn check_links(
    expected: &Expected,
    record: &Record,
    libraries: &[Library],
    apk: &NamedTempFile,
) -> Result<Vec<Finding>> {
    let bytes = files::map_file(apk.as_file())?;
    let archive = parse_within_limits(&bytes)?;
    let mut analyses = Vec::new();
    for staged in libraries.chunk_by(|a, b| a.pin.abi == b.pin.abi) {
        let abi = staged[0].pin.abi;
        let from_base =
            Extracted::from_apk(&archive, abi, |name| expected.pin(abi, name).is_none())?;
        let staged = staged.iter().map(|library| (library.pin.name.as_str(), &library.bytes[..]));
        analyses.push(
            expected.analyse(abi, staged.chain(from_base.iter().map(Extracted::named_bytes))),
        );
    }
    let mut findings = Vec::from_iter(expected.check_record(record, &analyses, REFETCH));
    findings.extend(analyses.into_iter().flat_map(|(_, analysis)| analysis.findings));
    require_clean(&findings)?;
    findings.retain(|finding| finding.severity == Severity::Warning && !finding.allowed);
    Ok(findings)
}

fn lay_out<'a>(
    base: &'a Base,
    record: &Record,
    libraries: &[Library],
    deflated: &'a [Deflated],
) -> Result<ZipBuilder<'a>> {
    let mut layout = base.layout()?;
    layout.store(RECORD_ENTRY, record.to_json().into_bytes())?;
    for (Library { pin, bytes, .. }, deflated) in libraries.iter().zip(deflated) {
        let name = library_entry(pin.abi, &pin.name);
        layout.deflated(&name, bytes.len() as u64, deflated.crc32, deflated.stream())?;
    }
    Ok(layout)
}

/// The body is written while it is digested, since the signing block comes after it.
fn write(layout: &ZipBuilder, key: Option<&SigningKey>, out: &Path) -> Result<NamedTempFile> {
    layout.end_record(0)?;
    let apk = atomic::temp_beside(out)?;
    let mut writer = BufWriter::with_capacity(64 << 10, &apk);
    let (written, block) = rayon::join(
        || layout.body().into_iter().try_for_each(|run| writer.write_all(run)),
        || key.map(|key| signing::block(layout, key)).transpose(),
    );
    written?;
    let block = block?.unwrap_or_default();
    writer.write_all(&[&block, layout.directory(), &layout.end_record(block.len())?].concat())?;
    writer.flush()?;
    drop(writer);
    Ok(apk)
}
