//! Checks a finished APK or AAB: the bytes inside it, their links, its manifest and its signatures.

use std::{io::Write, path::Path};

use memmap2::Mmap;
use rayon::prelude::*;

use super::{
    context::Context,
    verify::{self, check_record, expected_runtime},
};
use crate::{
    checks::{
        self, Bundle, BundleFile,
        apk::{self, DAMAGED_ENTRY, MISSING_RECORD, SignerPolicy},
        pins::{Pin, STALE_RECORD},
    },
    error::{Error, Kind, Result},
    formats::{
        apk::{
            Container, RECORD_ENTRY, bundle_config,
            manifest::App,
            recorded,
            signing::Signatures,
            zip::{Archive, Entry},
        },
        digest::{Content, Hasher, Sha256},
        finding::{Finding, Severity},
        names::{Abi, RuntimeName},
        record::Record,
        text::MAX_TEXT,
    },
    world::{files, project::Project, staged::Staged},
};

const REBUILD: &str =
    "run `jnipack fetch` and build again, with the staged folder among the app's jniLibs";
const KEEP_SYMBOLS: &str = "if Gradle stripped it, add it to `packaging.jniLibs.keepDebugSymbols`; else run `jnipack fetch` and build again";

#[derive(Default)]
pub struct Options {
    pub cert_sha256: Option<Sha256>,
    pub allow_unsigned: bool,
    /// The ABIs that it must serve, if not all of the manifest's.
    pub abis: Vec<Abi>,
}

pub struct Verified {
    /// None for an AAB.
    pub app: Option<App>,
    pub signatures: Signatures,
    pub runtime: Option<RuntimeName>,
    pub pins: Vec<Pin>,
    pub findings: Vec<Finding>,
}

/// A library taken out of the archive, into a temporary file so that it is not heap.
struct Library<'a> {
    abi: Abi,
    name: &'a str,
    content: Content,
    bytes: Mmap,
}

/// Maps a file that the user named as an APK or AAB.
pub fn map_archive(path: &Path) -> Result<Mmap> {
    if !path.is_file() {
        let why = if path.exists() { "is not a file" } else { "does not exist" };
        return Err(Error::usage(format!("{} {why}", path.display())).hint("check the path"));
    }
    files::map(path)
}

pub fn archive(
    context: &Context,
    project: &Project,
    path: &Path,
    options: &Options,
) -> Result<Verified> {
    let about = |error: Error| error.about(path.display());
    let bytes = map_archive(path)?;
    let archive = Archive::parse(&bytes).map_err(about)?;
    let container = Container::of(&archive);
    let abis = chosen_abis(project, &options.abis)?;
    let policy = match (options.cert_sha256, container) {
        (Some(_), Container::Aab) => {
            return Err(Error::usage(
                "--cert-sha256 applies to an APK: the store signs those that it makes from an AAB",
            )
            .hint("leave it out; `keytool -printcert -jarfile` shows an AAB's upload key"));
        }
        (Some(expected), _) => SignerPolicy::Only(expected),
        (None, _) if options.allow_unsigned => SignerPolicy::AnyoneOrNobody,
        (None, _) => SignerPolicy::Anyone,
    };
    let app =
        (container == Container::Apk).then(|| App::read(&archive)).transpose().map_err(about)?;

    let (record, mut findings) = match recorded(&archive) {
        Ok(Some(record)) => (Some(record), Vec::new()),
        Ok(None) => {
            let cause = "the app has no record, so the launcher cannot start its programs";
            let fix = "apply jnipack.gradle or build with `jnipack apk`, unless the app has its own launcher";
            (None, vec![Finding::new(MISSING_RECORD, Severity::Warning, RECORD_ENTRY, cause, fix)])
        }
        Err(error) if error.kind == Kind::Check => {
            (None, vec![Finding::new(STALE_RECORD, Severity::Error, RECORD_ENTRY, error, REBUILD)])
        }
        Err(error) => return Err(about(error)),
    };
    let (runtime, mut pins) = expectations(context, project, &archive, record.as_ref())?;
    findings.extend(record.and_then(|record| check_record(&record, &pins, REBUILD)));
    pins.retain(|pin| abis.contains(&pin.abi));

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (inside, signed) = rayon::join(
        || check_content(&archive, &abis, &pins),
        || app.as_ref().map(|app| apk::check_signatures(&archive, &name, app, policy)),
    );
    findings.extend(inside?);
    let is_own = |(folder, name): &(&str, &str)| {
        !pins.iter().any(|pin| pin.abi.as_str() == *folder && pin.name.as_str() == *name)
    };
    let libraries = archive.entries.iter().filter_map(|entry| container.library(&entry.name));
    findings.extend(apk::check_abis(&abis, libraries.filter(is_own)));
    if let Some(app) = &app {
        findings.extend(apk::check_app(app, project.manifest.min_sdk));
        findings.extend(apk::check_alignment(&archive));
    } else if let Some(config) = archive.entry(bundle_config::ENTRY) {
        findings.extend(apk::check_bundle_config(&config.read(MAX_TEXT).map_err(about)?));
    }
    let (signatures, of_signatures) = signed.unwrap_or_default();
    findings.extend(of_signatures);
    Ok(Verified { app, signatures, runtime, pins, findings })
}

fn chosen_abis(project: &Project, asked: &[Abi]) -> Result<Vec<Abi>> {
    let all = &project.manifest.abis;
    match asked.iter().find(|abi| !all.contains(abi)) {
        Some(abi) => Err(Error::usage(format!("{} has no files for {abi}", project.label()))
            .hint("leave out --abi")),
        None => {
            Ok(all.iter().copied().filter(|abi| asked.is_empty() || asked.contains(abi)).collect())
        }
    }
}

/// The runtime to judge by, and its pins. An archive with no record is taken to hold the runtime
/// whose sizes it matches best.
fn expectations(
    context: &Context,
    project: &Project,
    archive: &Archive,
    record: Option<&Record>,
) -> Result<(Option<RuntimeName>, Vec<Pin>)> {
    let mut runtime = expected_runtime(context, project, record)?;
    if record.is_none() && context.runtime.is_none() {
        let is_held = |size| archive.entries.iter().any(|entry| Some(entry.size) == size);
        let likeness = |name: &&RuntimeName| {
            let files = project.manifest.files_of(Some(name));
            files.filter_map(|file| project.lock.entry(file)).filter(|it| is_held(it.size)).count()
        };
        // Of equals the last wins, and that must be the manifest's first.
        runtime = project.manifest.runtimes.iter().rev().max_by_key(likeness);
    }
    // Where the lock pins only an archive, our own record knows the file better than the app's does.
    let staged = Staged::read(&project.libs(None)).ok().flatten().map(|staged| staged.record);
    let mut pins = verify::pins(project, runtime, staged.as_ref())?;
    for (pin, by_app) in pins.iter_mut().zip(verify::pins(project, runtime, record)?) {
        pin.sha256 = pin.sha256.or(by_app.sha256);
    }
    Ok((runtime.cloned(), pins))
}

/// Inflates every entry, compares the libraries with their pins, and runs the link checks on them.
fn check_content(archive: &Archive, abis: &[Abi], pins: &[Pin]) -> Result<Vec<Finding>> {
    let container = Container::of(archive);
    let mut entries: Vec<_> = archive.entries.iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.size));
    let inflated: Vec<_> = (entries.par_iter().with_max_len(1))
        .map(|entry| {
            let place = container.library(&entry.name).and_then(|(folder, name)| {
                Some((*abis.iter().find(|abi| abi.as_str() == folder)?, name))
            });
            match place {
                Some((abi, name)) => Library::extract(entry, abi, name).map(Some),
                None => entry.check().map(|()| None),
            }
        })
        .collect();
    let (mut libraries, mut damaged, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    for (entry, inflated) in entries.into_iter().zip(inflated) {
        match inflated {
            Err(error) if error.kind == Kind::Check => {
                let (cause, fix) =
                    ("it does not match its checksum", "build or download the file again");
                findings.push(Finding::new(
                    DAMAGED_ENTRY,
                    Severity::Error,
                    &entry.name,
                    cause,
                    fix,
                ));
                damaged.extend(container.library(&entry.name));
            }
            inflated => libraries.extend(inflated?),
        }
    }
    libraries.sort_by_key(|library| library.name);
    let is_for = |pin: &Pin, it: &Library| it.abi == pin.abi && it.name == pin.name.as_str();
    for pin in pins.iter().filter(|pin| !damaged.contains(&(pin.abi.as_str(), pin.name.as_str()))) {
        let found = libraries.iter().find(|it| is_for(pin, it)).map(|it| it.content);
        findings.extend(pin.compare(found, if found.is_some() { KEEP_SYMBOLS } else { REBUILD }));
    }
    for &abi in abis {
        let mut files: Vec<_> = (libraries.iter().filter(|it| it.abi == abi))
            .map(|it| BundleFile {
                name: it.name.to_owned(),
                bytes: &it.bytes,
                declared: pins.iter().find(|pin| is_for(pin, it)).map(|pin| pin.declared.clone()),
            })
            .collect();
        files.sort_by_key(|file| file.declared.is_none());
        findings.extend(checks::analyse(&Bundle { abi, files }).findings);
    }
    Ok(findings)
}

impl<'a> Library<'a> {
    fn extract(entry: &Entry, abi: Abi, name: &'a str) -> Result<Self> {
        let (mut file, mut hasher) = (tempfile::tempfile()?, Hasher::default());
        entry.extract(|bytes| {
            hasher.update(bytes);
            file.write_all(bytes)
        })?;
        // SAFETY: the file has no name, so nothing else can write to it.
        Ok(Library { abi, name, content: hasher.finish(), bytes: unsafe { Mmap::map(&file) }? })
    }
}
