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
use super::{
    keys::{SigningKey, unshipped::require_unshipped},
    signing,
    verify::map_archive,
};
use crate::{
    android::{
        manifest::{AppManifest, PackageName},
        names::{Abi, LibName, RuntimeName},
        zip::{self, ZipBuilder},
    },
    bundle::{
        Bundle,
        edited::require_unedited,
        entry::BundleEntry,
        found::FoundFile,
        layout::{Layout, Place},
        package::AppPackage,
        resolve::Trust,
        staged::Staged,
        verify::{FoundArchives, REFETCH, require_clean},
    },
    context::Context,
    project::{
        Project,
        app::App,
        plan::RootArchive,
        record::{Record, Recorded},
    },
    support::{
        atomic,
        deflate::{Level, PIECE_SIZE},
        digest::{Content, Sha256},
        error::Result,
        files,
        finding::{Finding, Severity},
    },
};

pub struct AssembleOptions {
    /// Without one, the APK is the manifest's `[app]`, else a minimal app around the libraries.
    pub base: Option<PathBuf>,
    /// The name of a minimal app, which is then made even if there is an `[app]`.
    pub package: Option<PackageName>,
    pub libs: PathBuf,
    pub out: PathBuf,
    pub level: Level,
    pub purpose: Purpose,
}

impl AssembleOptions {
    /// The `[app]`, if that is what these options make.
    pub fn whole_app<'a>(&self, project: &'a Project) -> Option<&'a App> {
        project.manifest.app.as_ref().filter(|_| self.base.is_none() && self.package.is_none())
    }
}

/// What an APK without a base is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A minimal app is debuggable, since `run-as` enters no other.
    Pack,
    Release,
    /// The `[app]` is debuggable.
    Install,
    /// The app of `verify-device --as-app`, which `package` names.
    ProbeApp,
}

#[derive(Serialize)]
pub struct Assembled {
    pub size: u64,
    pub app: AppManifest,
    pub runtime: Option<RuntimeName>,
    pub libraries: Vec<Packed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub archives: Vec<PackedArchive>,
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
    /// The package or folder that it comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
}

/// The data files of one ABI's packages and folders.
#[derive(Serialize)]
pub struct PackedArchive {
    pub abi: Abi,
    pub asset: String,
    pub size: u64,
    pub compressed_size: u64,
    pub cached: bool,
}

/// A staged file, which is hashed and packed through one mapping.
struct StagedLibrary<'a> {
    entry: &'a BundleEntry,
    recorded: &'a Recorded,
    bytes: Mmap,
}

impl StagedLibrary<'_> {
    fn named_bytes(&self) -> (&str, &[u8]) {
        (self.entry.name.as_str(), &self.bytes)
    }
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
    require_unedited(context, project, record)?;
    let mut bundle = Bundle::locked(context, project, Some(record), Trust::Store)?;
    let archives = FoundArchives::in_folder(&mut bundle, &staged.folder)?;
    let base_bytes = options.base.as_deref().map(map_archive).transpose()?;
    let base = match options.base.as_ref().zip(base_bytes.as_ref()) {
        Some((path, bytes)) => Base::read(bytes, &project.manifest, record, key.is_some())
            .map_err(|error| error.about(path.display()))?,
        None => Base::own(context, project, options, &staged)?,
    };
    bundle.app = Some(base.app.clone());
    let libraries = map_libraries(&staged, &bundle, archives.findings)?;
    require_unshipped(&staged, key.map_or(&[], |key| &key.files))?;

    let store = context.store()?;
    let compression = Compression { store: &store, events: &*context.events, level: options.level };
    // Hashing a file cannot be shared out, so it runs beside the rest, and nothing is kept until it agrees.
    let (checked, built) = rayon::join(
        || require_clean(&changed_libraries(&libraries)),
        || -> Result<_> {
            let deflated = deflate_libraries(&compression, &libraries)?;
            let deflate = |(_, archive, bytes): &(Abi, RootArchive, Mmap)| {
                compression.deflate_and_keep(&archive.asset, bytes, archive.sha256)
            };
            let assets = archives.files.iter().map(deflate).collect::<Result<Vec<_>>>()?;
            let mut builder = lay_out(&base, record, &libraries, &deflated)?;
            let mut packed = Vec::new();
            for ((abi, archive, _), deflated) in archives.files.iter().zip(&assets) {
                let RootArchive { asset, size, .. } = archive.clone();
                let name = Layout::Apk.path(Place::Archive(&asset));
                builder.deflated(&name, size, deflated.crc32, deflated.stream())?;
                let (compressed_size, cached) = (deflated.size(), deflated.was_cached);
                packed.push(PackedArchive { abi: *abi, asset, size, compressed_size, cached });
            }
            let apk = write(&builder, key, &options.out)?;
            Ok((deflated, packed, apk))
        },
    );
    checked?;
    let (deflated, archives, apk) = built?;
    let warnings = check_links(&bundle, record, &libraries, &apk)?;
    let packed = |(library, deflated): (&StagedLibrary, Deflated)| {
        let Recorded { abi, name, size, package, .. } = library.recorded.clone();
        let (compressed_size, cached) = (deflated.size(), deflated.was_cached);
        compression.keep(name.as_str(), deflated);
        Packed { abi, name, size, compressed_size, cached, package }
    };
    let libraries = libraries.iter().zip(deflated).map(packed).collect();
    let size = apk.as_file().metadata()?.len();
    let (app, mut findings) = (base.app, base.findings);
    // Windows replaces no mapped file, and the output may be a hard link to the base.
    drop(base_bytes);
    atomic::persist(apk, &options.out)?;
    findings.extend(warnings);
    let signer = key.map(SigningKey::fingerprint);
    let runtime = bundle.runtime.cloned();
    Ok(Assembled { size, app, runtime, libraries, archives, signer, findings })
}

/// In the order of `libraries`. A large file is shared out among the cores, and small ones take one each.
fn deflate_libraries(
    compression: &Compression,
    libraries: &[StagedLibrary],
) -> Result<Vec<Deflated>> {
    let deflate = |StagedLibrary { entry, recorded, bytes }: &StagedLibrary| match entry.path {
        Some(_) => compression.deflate_and_keep(entry.name.as_str(), bytes, recorded.sha256),
        None => compression.deflate(entry.name.as_str(), bytes, recorded.sha256),
    };
    let if_small =
        |library: &StagedLibrary| (library.bytes.len() <= PIECE_SIZE).then(|| deflate(library));
    let small: Vec<_> = libraries.par_iter().map(if_small).collect();
    libraries
        .iter()
        .zip(small)
        .map(|(library, done)| done.unwrap_or_else(|| deflate(library)))
        .collect()
}

/// The bytes that the file at `path`, which holds `content`, takes in an APK at the default level.
pub fn packed_size(context: &Context, path: &Path, content: Content) -> Result<u64> {
    let store = context.store()?;
    let bytes = files::map(path)?;
    let compression =
        Compression { store: &store, events: &*context.events, level: Level::Default };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(compression.deflate_and_keep(&name, &bytes, content.sha256)?.size())
}

/// Refuses at once what needs no hashing to be seen: a stale record, and files that are missing.
/// `findings` are those of the archives.
fn map_libraries<'a>(
    staged: &'a Staged,
    bundle: &'a Bundle,
    mut findings: Vec<Finding>,
) -> Result<Vec<StagedLibrary<'a>>> {
    let listed = staged.record.files_by_name();
    let mut libraries = Vec::new();
    for entry in &bundle.entries {
        let path = entry.place().in_folder(&staged.folder);
        match listed.get(&(entry.abi, &entry.name)).copied() {
            Some(recorded) if path.is_file() => {
                zip::field(recorded.size).map_err(|error| error.about(&entry.name))?;
                libraries.push(StagedLibrary { entry, recorded, bytes: files::map(&path)? });
            }
            _ => findings.extend(entry.compare(None, REFETCH)),
        }
    }
    if libraries.iter().any(|library| library.bytes.len() as u64 != library.recorded.size) {
        findings.extend(changed_libraries(&libraries));
    }
    libraries.sort_by_key(|library| (library.entry.abi, &library.entry.name));
    if bundle.check_record(&staged.record, &[], REFETCH).is_some() {
        // Only the files can tell which of its fields are the wrong ones.
        let analyse = |of_abi: &[StagedLibrary]| {
            bundle.analyse(of_abi[0].entry.abi, of_abi.iter().map(StagedLibrary::named_bytes))
        };
        let analyses: Vec<_> =
            libraries.chunk_by(|a, b| a.entry.abi == b.entry.abi).map(analyse).collect();
        findings.splice(..0, bundle.check_record(&staged.record, &analyses, REFETCH));
    }
    require_clean(&findings)?;
    Ok(libraries)
}

fn changed_libraries(libraries: &[StagedLibrary]) -> Vec<Finding> {
    let compare =
        |library: &StagedLibrary| library.entry.compare(Some(Content::of(&library.bytes)), REFETCH);
    libraries.par_iter().with_max_len(1).filter_map(compare).collect()
}

/// `fetch` checked these bytes, but without the base's libraries beside them, and perhaps by another
/// `allow` or an older jnipack's checks. Returns the warnings.
fn check_links(
    bundle: &Bundle,
    record: &Record,
    libraries: &[StagedLibrary],
    apk: &NamedTempFile,
) -> Result<Vec<Finding>> {
    let bytes = files::map_file(apk.as_file())?;
    let package = AppPackage::parse(&bytes)?;
    let mut analyses = Vec::new();
    for staged in libraries.chunk_by(|a, b| a.entry.abi == b.entry.abi) {
        let abi = staged[0].entry.abi;
        let from_base = package.extract(abi, |name| bundle.entry(abi, name).is_none())?;
        let staged = staged.iter().map(StagedLibrary::named_bytes);
        analyses
            .push(bundle.analyse(abi, staged.chain(from_base.iter().map(FoundFile::named_bytes))));
    }
    let mut findings = Vec::from_iter(bundle.check_record(record, &analyses, REFETCH));
    findings.extend(analyses.into_iter().flat_map(|(_, analysis)| analysis.findings));
    require_clean(&findings)?;
    findings.retain(|finding| finding.severity == Severity::Warning && !finding.allowed);
    Ok(findings)
}

fn lay_out<'a>(
    base: &'a Base,
    record: &Record,
    libraries: &[StagedLibrary],
    deflated: &'a [Deflated],
) -> Result<ZipBuilder<'a>> {
    let mut builder = base.zip_builder()?;
    builder.store(&Layout::Apk.path(Place::RECORD), record.to_json().into_bytes())?;
    for (StagedLibrary { entry, bytes, .. }, deflated) in libraries.iter().zip(deflated) {
        let name = Layout::Apk.path(entry.place());
        builder.deflated(&name, bytes.len() as u64, deflated.crc32, deflated.stream())?;
    }
    Ok(builder)
}

/// The body is written while it is digested, since the signing block comes after it.
fn write(builder: &ZipBuilder, key: Option<&SigningKey>, out: &Path) -> Result<NamedTempFile> {
    builder.end_record(0)?;
    let apk = atomic::temp_beside(out)?;
    let mut writer = BufWriter::with_capacity(64 << 10, &apk);
    let (written, block) = rayon::join(
        || builder.body().into_iter().try_for_each(|run| writer.write_all(run)),
        || key.map(|key| signing::block(builder, key)).transpose(),
    );
    written?;
    let block = block?.unwrap_or_default();
    writer.write_all(&[&block, builder.directory(), &builder.end_record(block.len())?].concat())?;
    writer.flush()?;
    drop(writer);
    Ok(apk)
}
