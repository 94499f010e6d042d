//! Checks a finished APK, set of splits or AAB: the bytes inside it, their links, its manifest and its signatures.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use memmap2::Mmap;
use rayon::prelude::*;

use super::{
    checks::{self, DAMAGED_ENTRY, MISSING_RECORD, SignerPolicy},
    play,
    signing::Signatures,
};
use crate::{
    android::{
        manifest::AppManifest,
        names::{Abi, RuntimeName},
        zip::ZipEntry,
    },
    bundle::{
        Bundle, analysis,
        app_files::AppFiles,
        edited,
        entry::{self, STALE_RECORD},
        found::FoundFile,
        layout::{Layout, Place},
        package::{AppPackage, LibraryEntry, extract_hashed},
        resolve::Trust,
        verify::{FoundArchives, Verification},
    },
    context::Context,
    project::{Project, record::Record, starter},
    support::{
        digest::Content,
        error::{Error, ErrorClass, Result},
        files,
        finding::{Finding, Severity},
        units::count,
    },
};

const REBUILD: &str =
    "run `jnipack fetch` and build again, with the staged folder among the app's jniLibs";
const KEEP_SYMBOLS: &str = "if Gradle stripped it, add it to `packaging.jniLibs.keepDebugSymbols`; else run `jnipack fetch` and build again";

#[derive(serde::Serialize)]
pub struct VerifiedApp {
    /// The files that were given.
    #[serde(skip)]
    pub label: String,
    /// What it is, unless it is a single APK.
    #[serde(skip)]
    pub kind: Option<String>,
    pub app: AppManifest,
    #[serde(flatten)]
    pub signatures: Signatures,
}

/// Maps a file or a pipe that the user named as an APK or AAB.
pub fn map_archive(path: &Path) -> Result<Mmap> {
    if path.is_dir() || !path.exists() {
        let why = if path.exists() { "is not a file" } else { "does not exist" };
        return Err(Error::usage(format!("{} {why}", path.display())).hint("check the path"));
    }
    files::map(path)
}

/// `paths` are one package, one `.apks`, or a base and its splits. They must serve `abis` or, if
/// that is empty, all of the manifest's.
pub fn archive(
    context: &Context,
    project: &Project,
    paths: &[PathBuf],
    abis: &[Abi],
    policy: SignerPolicy,
) -> Result<(Verification, VerifiedApp)> {
    let given = paths.iter().map(|path| Ok((path.clone(), map_archive(path)?)));
    let sorted = AppFiles::sort(given.collect::<Result<_>>()?)?;
    let [files] = &sorted[..] else {
        return Err(Error::usage("the files are not the base and the splits of one app")
            .hint("give one APK, AAB or .apks at a time, or the splits of one build"));
    };
    let sets = files.packages().map_err(|error| error.about(&files.label))?;
    let mut checked = sets.iter().map(|(name, package)| {
        check_package(context, project, package, [&files.label, name], abis, policy)
    });
    let (mut found, app) = checked.next().expect("there is a set")?;
    for other in checked {
        let mut new = other?.0.findings;
        new.retain(|finding| !found.findings.contains(finding));
        found.findings.extend(new);
    }
    Ok((found, app))
}

/// The signatures of the package, and of each split, which must be by the same keys.
fn check_signatures(
    package: &AppPackage,
    name: &str,
    app: &AppManifest,
    policy: SignerPolicy,
) -> (Signatures, Vec<Finding>) {
    if package.layout == Layout::Aab {
        return checks::check_upload_signature(&package.zip, name, policy);
    }
    let (signatures, mut findings) = checks::check_signatures(&package.zip, name, app, policy);
    let base_holds = !findings.iter().any(Finding::fails);
    for split in &package.splits {
        let (own, of_split) = checks::check_signatures(&split.zip, split.name, app, policy);
        if base_holds && !of_split.iter().any(Finding::fails) && own.signers != signatures.signers {
            findings.push(checks::splits::mismatch(split, "it is not signed as the base is"));
        }
        findings.extend(of_split.into_iter().filter(Finding::fails));
    }
    (signatures, findings)
}

fn check_package(
    context: &Context,
    project: &Project,
    package: &AppPackage,
    [label, name]: [&str; 2],
    abis: &[Abi],
    policy: SignerPolicy,
) -> Result<(Verification, VerifiedApp)> {
    let about = |error: Error| error.about(label);
    let archive = &package.zip;
    let abis = chosen_abis(project, abis)?;
    let app = AppManifest::of_package(archive).map_err(about)?;
    checks::require_whole(package, &app).map_err(about)?;

    let record_path = Layout::Apk.path(Place::RECORD);
    let (record, mut findings) = match package.record() {
        Ok(Some(record)) => {
            let edits = edited::findings(context, project, &record)?;
            (Some(record), edits)
        }
        Ok(None) => {
            let cause = "the app has no record, so the launcher cannot start its programs";
            let fix = "apply jnipack.gradle or build with `jnipack apk`, unless the app has its own launcher";
            (None, vec![Finding::new(MISSING_RECORD, Severity::Warning, record_path, cause, fix)])
        }
        Err(error) if error.kind == ErrorClass::Check => {
            (None, vec![Finding::new(STALE_RECORD, Severity::Error, record_path, error, REBUILD)])
        }
        Err(error) => return Err(about(error)),
    };
    let mut bundle = expected_bundle(context, project, package, record.as_ref())?;
    bundle.app = Some(app.clone());
    findings.extend(check_archives(package, &abis, &mut bundle)?);

    let (inside, signed) = rayon::join(
        || check_content(package, &abis, &bundle, record.as_ref()),
        || check_signatures(package, name, &app, policy),
    );
    findings.extend(inside?);
    let is_own = |library: &LibraryEntry| {
        let abi = abis.iter().find(|abi| abi.as_str() == library.folder);
        abi.is_none_or(|abi| bundle.entry(*abi, library.name).is_none())
    };
    findings.extend(checks::check_abis(&abis, package.libraries().filter(is_own)));
    if package.layout == Layout::Aab {
        findings.extend(play::check(package, &app, &bundle)?);
    }
    let (runtime, mut archives, mut entries) = (bundle.runtime, bundle.archives(), bundle.entries);
    archives.retain(|(abi, _)| abis.contains(abi));
    entries.retain(|entry| abis.contains(&entry.abi));
    findings.extend(checks::check_app(&app, &project.manifest, package.layout));
    findings.extend(checks::splits::check_splits(&app, &package.splits));
    if package.layout != Layout::Aab {
        for zip in [archive].into_iter().chain(package.splits.iter().map(|split| &split.zip)) {
            findings.extend(checks::check_alignment(zip));
            findings.extend(checks::check_compression(zip));
        }
    }
    let (signatures, of_signatures) = signed;
    findings.extend(of_signatures);
    let kind = match package.splits.len() {
        0 => (package.layout == Layout::Aab).then(|| "an app bundle".to_owned()),
        splits => Some(format!("a base and {}", count(splits, "split"))),
    };
    let found = Verification { runtime: runtime.cloned(), entries, archives, findings };
    Ok((found, VerifiedApp { label: label.to_owned(), kind, app, signatures }))
}

fn chosen_abis(project: &Project, asked: &[Abi]) -> Result<Vec<Abi>> {
    let all = &project.manifest.abis;
    if let Some(abi) = asked.iter().find(|abi| !all.contains(abi)) {
        return Err(Error::usage(format!("{} has no files for {abi}", project.label()))
            .hint("leave out --abi"));
    }
    Ok(all.iter().copied().filter(|abi| asked.is_empty() || asked.contains(abi)).collect())
}

/// An archive with no record is taken to hold the runtime whose sizes it matches best.
fn expected_bundle<'a>(
    context: &Context,
    project: &'a Project,
    package: &AppPackage,
    record: Option<&Record>,
) -> Result<Bundle<'a>> {
    if let Some(record) = record {
        return Bundle::locked(context, project, Some(record), Trust::PinsOnly);
    }
    let name = starter::name();
    let holds_starter = |abi: &Abi| package.entry(Place::Library(*abi, &name)).is_some();
    let starter_abis = Abi::ALL.into_iter().filter(holds_starter);
    let is_held = |size| package.entries().any(|entry| Some(entry.size) == size);
    let matching_files = |name: &&RuntimeName| {
        let files = project.manifest.files_of(Some(name));
        files.filter(|file| is_held(project.upstream(file).0)).count()
    };
    // Reversed, since `max_by_key` gives a tie to the last.
    let likeliest = project.manifest.runtimes.iter().rev().max_by_key(matching_files);
    let runtime = project.manifest.runtime(context.runtime.as_ref().or(likeliest))?;
    Ok(Bundle::locked_for(context, project, runtime, None, Trust::PinsOnly)?
        .with_starter(starter_abis))
}

/// Compares the roots' archives with their pins, and gives `bundle` their listings.
fn check_archives(package: &AppPackage, abis: &[Abi], bundle: &mut Bundle) -> Result<Vec<Finding>> {
    let fix = "run `jnipack fetch` and build again, with jnipack.gradle or `jnipack apk`";
    let mut found = FoundArchives::default();
    for (abi, pinned) in bundle.archives().into_iter().filter(|(abi, _)| abis.contains(abi)) {
        let place = Place::Archive(&pinned.asset);
        match package.entry(place) {
            // It may be of any size, so it is not unpacked.
            Some(entry) if entry.size != pinned.size => {
                let content = Content { size: entry.size, ..pinned.content() };
                found.findings.extend(entry::compare(place, pinned.content(), Some(content), fix));
            }
            entry => match entry.map(extract_hashed).transpose() {
                // `check_content` reports a damaged entry.
                Err(error) if error.kind == ErrorClass::Check => {}
                extracted => found.add(abi, pinned, extracted?, fix),
            },
        }
    }
    found.list(bundle)?;
    Ok(found.findings)
}

/// Inflates every entry, compares the libraries and the record with the pins, and runs the link checks.
fn check_content(
    package: &AppPackage,
    abis: &[Abi],
    bundle: &Bundle,
    record: Option<&Record>,
) -> Result<Vec<Finding>> {
    let mut entries: Vec<_> = package.entries().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.size));
    let inflate = |entry: &&ZipEntry| {
        let library = package.layout.library(&entry.name).and_then(|(folder, name)| {
            Some((*abis.iter().find(|abi| abi.as_str() == folder)?, name.to_owned()))
        });
        let Some((abi, name)) = library else {
            // Such an entry has a finding of its own.
            return if entry.has_odd_method { Ok(None) } else { entry.check().map(|()| None) };
        };
        let (bytes, content) = extract_hashed(entry)?;
        Ok(Some((abi, FoundFile { name, bytes }, content)))
    };
    let inflated: Vec<_> = entries.par_iter().with_max_len(1).map(inflate).collect();
    let mut libraries = Vec::new();
    let mut damaged = Vec::new();
    let mut findings = Vec::new();
    for (entry, inflated) in entries.into_iter().zip(inflated) {
        match inflated {
            Err(error) if error.kind == ErrorClass::Check => {
                let cause = "it does not match its checksum";
                let fix = "build or download the file again";
                findings.push(Finding::new(
                    DAMAGED_ENTRY,
                    Severity::Error,
                    &entry.name,
                    cause,
                    fix,
                ));
                damaged.extend(package.layout.library(&entry.name));
            }
            inflated => libraries.extend(inflated?),
        }
    }
    let of_abi = |abi: Abi| libraries.iter().filter(move |(other, ..)| *other == abi);
    let analyse =
        |&abi: &Abi| bundle.analyse(abi, of_abi(abi).map(|(_, file, _)| file.named_bytes()));
    let analyses: Vec<_> = abis.iter().map(analyse).collect();
    let stale = record.and_then(|record| bundle.check_record(record, &analyses, REBUILD));
    let is_stale = stale.is_some();
    findings.extend(stale);
    // Several modules of an AAB may each hold a file of one name.
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (abi, file, content) in &libraries {
        by_name.entry((*abi, file.name.as_str())).or_default().push(*content);
    }
    for entry in bundle.entries.iter().filter(|entry| abis.contains(&entry.abi)) {
        if damaged.contains(&(entry.abi.as_str(), entry.name.as_str())) {
            continue;
        }
        match by_name.get(&(entry.abi, entry.name.as_str())) {
            None => findings.extend(entry.compare(None, REBUILD)),
            Some(copies) => findings
                .extend(copies.iter().filter_map(|copy| entry.compare(Some(*copy), KEEP_SYMBOLS))),
        }
    }
    findings.extend(analysis::findings(analyses, is_stale));
    Ok(findings)
}
