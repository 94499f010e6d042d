//! The files that the manifest and the lock give for one runtime, and the record that lists them.

use std::collections::{BTreeMap, HashMap};

use super::{
    analysis::{Scope, Target},
    differences::differences,
    entry::{BundleEntry, STALE_RECORD},
    expected::expected,
    owners::check_input,
    resolve::Trust,
    verdict::require_clean,
};
use crate::{
    android::{
        manifest::AppManifest,
        names::{Abi, RuntimeName},
    },
    checks::{Analysis, Declared, FileAnalysis, InputRoot, Platform, listing::RootListing},
    context::Context,
    project::{
        Project,
        plan::RootArchive,
        record::{self, Record, Recorded, Root},
    },
    support::{
        error::{Error, Result},
        finding::{Finding, Severity},
        text::some_of,
    },
};

pub struct Bundle<'a> {
    project: &'a Project,
    pub runtime: Option<&'a RuntimeName>,
    /// The files of the library folders, those of packages and folders included.
    pub entries: Vec<BundleEntry>,
    /// One for each ABI that has packages or folders.
    pub roots: Vec<Root>,
    /// The app that holds it, once that is known.
    pub app: Option<AppManifest>,
    /// The file list of each root whose archives were loaded so far.
    listings: BTreeMap<Abi, InputRoot>,
    /// Each entry's place in `entries`, by ABI and name.
    positions: BTreeMap<Abi, HashMap<String, usize>>,
}

/// The analysis of each ABI's files, as they were found.
pub type Analyses = [(Abi, Analysis)];

/// Staging or checking nothing is a failure.
pub fn require_files(project: &Project) -> Result<()> {
    if project.manifest.files.is_empty() && project.manifest.root_abis().next().is_none() {
        return Err(Error::usage(format!("{} lists no files", project.label()))
            .hint("add a program with `jnipack add`"));
    }
    Ok(())
}

impl<'a> Bundle<'a> {
    /// `entries` are the manifest's files.
    pub fn new(
        project: &'a Project,
        runtime: Option<&'a RuntimeName>,
        entries: Vec<BundleEntry>,
        roots: Vec<Root>,
    ) -> Self {
        let (listings, positions) = Default::default();
        let mut bundle = Bundle {
            project,
            runtime,
            entries: Vec::new(),
            roots: Vec::new(),
            app: None,
            listings,
            positions,
        };
        bundle.extend(entries);
        for root in &roots {
            bundle.extend(BundleEntry::of_root(&project.manifest, root));
            bundle.extend([BundleEntry::starter(root.abi)]);
        }
        Bundle { roots, ..bundle }
    }

    fn extend(&mut self, entries: impl IntoIterator<Item = BundleEntry>) {
        for entry in entries {
            let positions = self.positions.entry(entry.abi).or_default();
            positions.entry(entry.name.to_string()).or_insert(self.entries.len());
            self.entries.push(entry);
        }
    }

    /// As locked, for the runtime that was asked for, else the recorded one, else the first.
    ///
    /// Only the files tell whether the starter is needed, so it is expected where `record` lists it,
    /// and `check_record` tests that list.
    pub fn locked(
        context: &Context,
        project: &'a Project,
        record: Option<&Record>,
        trust: Trust,
    ) -> Result<Self> {
        let recorded = record.and_then(|record| record.runtime.as_ref());
        let recorded = recorded.filter(|name| project.manifest.runtimes.contains(name));
        let runtime = project.manifest.runtime(context.runtime.as_ref().or(recorded))?;
        let starter_abis = record.into_iter().flat_map(Record::starter_abis);
        Ok(Bundle::locked_for(context, project, runtime, record, trust)?.with_starter(starter_abis))
    }

    pub fn with_starter(mut self, abis: impl IntoIterator<Item = Abi>) -> Self {
        let abis: Vec<_> = abis.into_iter().filter(|abi| self.root(*abi).is_none()).collect();
        let served = self.project.manifest.abis.iter().copied().filter(|abi| abis.contains(abi));
        self.extend(served.map(BundleEntry::starter));
        self
    }

    pub fn locked_for(
        context: &Context,
        project: &'a Project,
        runtime: Option<&'a RuntimeName>,
        record: Option<&Record>,
        trust: Trust,
    ) -> Result<Self> {
        require_files(project)?;
        let (entries, roots) = expected(context, project, runtime, record, trust)?;
        Ok(Bundle::new(project, runtime, entries, roots))
    }

    pub fn root(&self, abi: Abi) -> Option<&Root> {
        self.roots.iter().find(|root| root.abi == abi)
    }

    pub fn archives(&self) -> Vec<(Abi, RootArchive)> {
        let of_root =
            |root: &Root| Vec::from_iter(root.recorded.archives().map(|it| (root.abi, it.clone())));
        self.roots.iter().flat_map(of_root).collect()
    }

    pub fn entry(&self, abi: Abi, name: &str) -> Option<&BundleEntry> {
        self.entries.get(*self.positions.get(&abi)?.get(name)?)
    }

    /// Lets the checks see an ABI's root.
    pub fn set_listing(&mut self, abi: Abi, listing: RootListing) {
        let manifest = Some(&self.project.manifest);
        let input = self.root(abi).map(|root| (abi, check_input(manifest, root, listing)));
        self.listings.extend(input);
    }

    /// Runs the checks on one ABI's files, pinned or not, each given by name. Those of a root that
    /// was not read are left out, since they could not find each other.
    pub fn analyse<'b>(
        &self,
        abi: Abi,
        files: impl IntoIterator<Item = (&'b str, &'b [u8])>,
    ) -> (Abi, Analysis) {
        let manifest = &self.project.manifest;
        let platform = Platform { app: self.app.as_ref(), ..Platform::from_api(manifest.min_sdk) };
        let target = Target {
            abi,
            platform,
            scope: Scope::Declared,
            has_other_abis: manifest.abis.len() > 1,
        };
        let has_starter = self.entries.iter().any(|entry| entry.abi == abi && entry.is_starter());
        let declared = |name: &str| {
            let declared = self.entry(abi, name)?.declared.clone();
            Some(Declared { starter: declared.starter && has_starter, ..declared })
        };
        let root = self.listings.get(&abi);
        let is_in_root = |name| self.entry(abi, name).is_some_and(|it| it.path.is_some());
        let files = files.into_iter().filter(|(name, _)| root.is_some() || !is_in_root(name));
        (abi, target.analyse(files, declared, root))
    }

    /// The record that `fetch` writes, and that every other command expects. What follows from a
    /// file's bytes is taken from `analyses`, else from `old`.
    pub fn record(&self, analyses: &Analyses, old: Option<&Record>) -> Record {
        let analysed: HashMap<(Abi, &str), &FileAnalysis> = (analyses.iter())
            .flat_map(|(abi, it)| {
                it.files.iter().rev().map(|file| ((*abi, file.name.as_str()), file))
            })
            .collect();
        let old = old.map(Record::files_by_name).unwrap_or_default();
        let recorded = |entry: &BundleEntry| match analysed.get(&(entry.abi, entry.name.as_str())) {
            // A file of another size is not the pinned one, and says nothing of it.
            Some(found) if found.size == entry.size => entry.analysed(found),
            _ => entry.seen_as(old.get(&(entry.abi, &entry.name)).copied().unwrap_or(entry)),
        };
        let mut files: Vec<_> =
            self.entries.iter().filter(|entry| !entry.is_starter()).map(recorded).collect();
        let Project { name, manifest, .. } = self.project;
        for abi in Abi::ALL {
            // An app's private ports and its terminal are the starter's, whatever the programs are.
            let is_for_app = manifest.app.is_some() && manifest.abis.contains(&abi);
            let is_used = files.iter().any(|file| file.abi == abi && file.starter);
            if is_for_app || is_used || self.root(abi).is_some() {
                files.push(Recorded::clone(&BundleEntry::starter(abi)));
            }
        }
        files.sort_by_key(|file| file.abi);
        Record::new(name.clone(), self.runtime.cloned(), manifest, files, &self.roots)
    }

    /// The app launches by the record, so it must be the one that `fetch` would write now.
    ///
    /// A file's role and launch follow from its bytes, so they are compared only for the files in
    /// `analyses`. The caller fails any file that it could not analyse, through its pin.
    pub fn check_record(&self, record: &Record, analyses: &Analyses, fix: &str) -> Option<Finding> {
        let differing = differences(record, &self.record(analyses, Some(record)));
        if differing.is_empty() {
            return None;
        }
        let cause = format!(
            "it is not what the manifest and the lock give now; it differs in {}",
            some_of(&differing, 5)
        );
        Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, fix))
    }

    pub fn require_record(&self, record: &Record, analyses: &Analyses, fix: &str) -> Result<()> {
        require_clean(self.check_record(record, analyses, fix).as_slice())
    }
}
