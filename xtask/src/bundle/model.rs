//! What the manifest and the lock say a bundle holds, and whether a record says the same.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    entry::{Pin, STALE_RECORD},
    resolve::Resolver,
    verify::{require_clean, require_files},
};
use crate::{
    android::names::{Abi, RuntimeName},
    checks::{self, Analysis, CheckInput, Declared, FileAnalysis, InputFile, role::Role},
    context::Context,
    project::{
        Project,
        lock::Locked,
        manifest::FileSpec,
        record::{self, Record, Recorded},
    },
    support::{
        digest::Content,
        error::{Error, ErrorClass, Result},
        finding::{Finding, Severity},
    },
};

pub struct Expected<'a> {
    project: &'a Project,
    pub runtime: Option<&'a RuntimeName>,
    pub pins: Vec<Pin>,
    /// In the order of `pins`.
    entries: Vec<(&'a FileSpec, &'a Locked)>,
}

/// The analysis of each ABI's files, as they were found.
pub type Analyses = [(Abi, Analysis)];

impl<'a> Expected<'a> {
    /// For the runtime that was asked for, else the recorded one, else the first.
    pub fn new(context: &Context, project: &'a Project, record: Option<&Record>) -> Result<Self> {
        let recorded = record.and_then(|record| record.runtime.as_ref());
        let recorded = recorded.filter(|name| project.manifest.runtimes.contains(name));
        let runtime = project.manifest.runtime(context.runtime.as_ref().or(recorded))?;
        Expected::of_runtime(context, project, runtime)
    }

    pub fn of_runtime(
        context: &Context,
        project: &'a Project,
        runtime: Option<&'a RuntimeName>,
    ) -> Result<Self> {
        require_files(project)?;
        let mut expected = Expected { project, runtime, pins: Vec::new(), entries: Vec::new() };
        for file in project.manifest.bundle(runtime) {
            let locked = project.locked(file)?;
            let (size, sha256) = match locked.staged_sha256() {
                Some(sha256) => (locked.size, sha256),
                None => {
                    let content = content_in_archive(context, project, file)?;
                    (Some(content.size), content.sha256)
                }
            };
            let declared = Declared::from(file);
            expected.pins.push(Pin {
                abi: file.abi,
                name: file.name.clone(),
                size,
                sha256,
                declared,
            });
            expected.entries.push((file, locked));
        }
        Ok(expected)
    }

    pub fn pin(&self, abi: Abi, name: &str) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.abi == abi && pin.name.as_str() == name)
    }

    /// Runs the link checks on one ABI's files, pinned or not, each given by name.
    pub fn analyse<'b>(
        &self,
        abi: Abi,
        files: impl IntoIterator<Item = (&'b str, &'b [u8])>,
    ) -> (Abi, Analysis) {
        let mut files: Vec<_> = (files.into_iter())
            .map(|(name, bytes)| InputFile {
                name: name.to_owned(),
                bytes,
                declared: self.pin(abi, name).map(|pin| pin.declared.clone()),
            })
            .collect();
        files.sort_by_cached_key(|file| (file.declared.is_none(), file.name.clone()));
        (abi, checks::analyse_staged(&CheckInput { abi, files }))
    }

    /// The app launches by the record, so it must be the one that `fetch` would write now.
    ///
    /// A file's role and launch follow from its bytes, so they are compared only for the files in
    /// `analyses`. The caller fails any file that it could not analyse, through its pin.
    pub fn check_record(&self, record: &Record, analyses: &Analyses, fix: &str) -> Option<Finding> {
        let differences = differences(record, &self.record(record, analyses));
        if differences.is_empty() {
            return None;
        }
        let cause = format!(
            "it is not what the manifest and the lock give now; it differs in {}",
            checks::some_of(&differences, 5)
        );
        Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, fix))
    }

    pub fn require_record(&self, record: &Record, analyses: &Analyses, fix: &str) -> Result<()> {
        require_clean(self.check_record(record, analyses, fix).as_slice())
    }

    /// What `fetch` would write. `found` fills in for the bytes of a file that was not analysed.
    fn record(&self, found: &Record, analyses: &Analyses) -> Record {
        let files = self.pins.iter().zip(&self.entries).map(|(pin, (spec, locked))| {
            let found = found.file(pin.abi, &pin.name);
            let (size, role, launch) = match (analysis_of(pin, analyses), found) {
                (Some(file), _) => (file.size, file.role, file.launch),
                (None, Some(file)) => (file.size, file.role, file.launch),
                (None, None) => (0, Role::Data, None),
            };
            Recorded {
                name: pin.name.clone(),
                abi: pin.abi,
                origin: locked.package.clone(),
                version: spec.version_in(&locked.package),
                member: locked.member.clone(),
                archive_sha256: locked.archive_sha256,
                size: pin.size.unwrap_or(size),
                sha256: pin.sha256,
                upstream_sha256: locked.sha256.filter(|upstream| *upstream != pin.sha256),
                provides: spec.provides.clone(),
                role,
                launch,
            }
        });
        let Project { name, manifest, .. } = self.project;
        Record::new(
            name.clone(),
            self.runtime.cloned(),
            manifest.min_sdk,
            &manifest.env,
            files.collect(),
        )
    }
}

/// A file of another size is not the pinned one, and says nothing of it.
fn analysis_of<'a>(pin: &Pin, analyses: &'a Analyses) -> Option<&'a FileAnalysis> {
    let (_, analysis) = analyses.iter().find(|(abi, _)| *abi == pin.abi)?;
    let file = analysis.files.iter().find(|file| file.name == pin.name.as_str())?;
    pin.size.is_none_or(|size| size == file.size).then_some(file)
}

/// A member that the lock pins only through its archive is taken from that archive again. A record
/// cannot stand in for it, since whoever changes the file can change the record.
fn content_in_archive(context: &Context, project: &Project, file: &FileSpec) -> Result<Content> {
    let offline = Context { offline: true, ..context.clone() };
    let store = offline.store()?;
    let scratch = store.scratch()?;
    let sources = offline.sources(project, &store);
    let resolver = Resolver { sources: &sources, lock: &project.lock, scratch: scratch.path() };
    match resolver.gather(&[file]) {
        Ok(ready) => Ok(ready[0].content),
        Err(error) if error.kind == ErrorClass::Unavailable => {
            let runtime = file.runtime.as_ref().map(|name| format!(" --runtime {name}"));
            Err(Error::environment(format!(
                "{} cannot be checked: the lock pins only its archive, which is not in the cache",
                file.name
            ))
            .hint(format!(
                "run `jnipack fetch{}` into an empty folder (--out) with this cache, or give the file a `sha256` in the manifest",
                runtime.unwrap_or_default()
            )))
        }
        Err(error) => Err(error),
    }
}

/// Where two records differ, by name alone: an old record's values may hold a secret.
fn differences(found: &Record, expected: &Record) -> Vec<String> {
    let mut differences = differing_keys(found, expected);
    differences.retain(|key| key != "`files`");
    let mut seen = BTreeSet::new();
    for file in &found.files {
        let label = format!("{}/{}", file.abi, file.name);
        match expected.file(file.abi, &file.name) {
            None => differences.push(format!("{label} (not pinned)")),
            Some(_) if !seen.insert((file.abi, &file.name)) => {
                differences.push(format!("{label} (listed twice)"));
            }
            Some(wanted) => {
                let keys = differing_keys(file, wanted);
                if !keys.is_empty() {
                    differences.push(format!("{label} ({})", keys.join(", ")));
                }
            }
        }
    }
    let absent = expected.files.iter().filter(|file| !seen.contains(&(file.abi, &file.name)));
    differences.extend(absent.map(|file| format!("{}/{} (not listed)", file.abi, file.name)));
    differences
}

/// Compared as JSON, so that no field can be forgotten.
fn differing_keys<T: serde::Serialize>(found: &T, expected: &T) -> Vec<String> {
    let [found, expected] = [found, expected].map(|value| match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("a record holds only strings and sizes"),
    });
    let keys: BTreeSet<_> = found.keys().chain(expected.keys()).collect();
    let differing = keys.into_iter().filter(|key| found.get(*key) != expected.get(*key));
    differing.map(|key| format!("`{key}`")).collect()
}
