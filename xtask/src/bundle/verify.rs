//! Hashes every staged byte against the pins, then runs every check.

use std::path::Path;

use memmap2::Mmap;
use rayon::prelude::*;

use super::{
    analysis, edited,
    entry::{self, BundleEntry, STALE_RECORD},
    found::{self, FoundFile},
    layout::Place,
    model::Bundle,
    resolve::Trust,
    staged::Staged,
};
pub use super::{
    model::require_files,
    verdict::{require_clean, verdict},
};
use crate::{
    android::names::{Abi, RuntimeName},
    checks::listing::RootListing,
    context::Context,
    project::{Project, plan::RootArchive, record},
    support::{
        digest::Content,
        error::Result,
        files,
        finding::{Finding, Severity},
    },
};

pub const REFETCH: &str = "run `jnipack fetch`";

pub struct Verification {
    pub runtime: Option<RuntimeName>,
    pub entries: Vec<BundleEntry>,
    pub archives: Vec<(Abi, RootArchive)>,
    pub findings: Vec<Finding>,
}

/// The roots' archives, as they were found.
#[derive(Default)]
pub struct FoundArchives {
    /// Those that are as pinned.
    pub files: Vec<(Abi, RootArchive, Mmap)>,
    /// How the others differ.
    pub findings: Vec<Finding>,
}

impl FoundArchives {
    /// Compares an archive with what the pins give, and keeps its bytes if they agree.
    pub fn add(
        &mut self,
        abi: Abi,
        pinned: RootArchive,
        found: Option<(Mmap, Content)>,
        fix: &str,
    ) {
        let content = found.as_ref().map(|(_, content)| *content);
        match entry::compare(Place::Archive(&pinned.asset), pinned.content(), content, fix) {
            Some(finding) => self.findings.push(finding),
            None => self.files.extend(found.map(|(bytes, _)| (abi, pinned, bytes))),
        }
    }

    /// Gives `bundle` the listing of each root whose archives were all found.
    pub fn list(&self, bundle: &mut Bundle) -> Result<()> {
        for found in self.files.chunk_by(|a, b| a.0 == b.0) {
            let abi = found[0].0;
            if bundle.root(abi).is_some_and(|it| it.recorded.archives().count() == found.len()) {
                bundle.set_listing(abi, RootListing::of_tars(found.iter().map(|it| &it.2[..]))?);
            }
        }
        Ok(())
    }

    pub fn in_folder(bundle: &mut Bundle, folder: &Path) -> Result<FoundArchives> {
        let mut found = FoundArchives::default();
        for (abi, archive) in bundle.archives() {
            let file = files::open(&Place::Archive(&archive.asset).in_folder(folder))?;
            let bytes = file.map(|file| files::map_file(file.file())).transpose()?;
            let content = bytes.as_deref().map(Content::of);
            found.add(abi, archive, bytes.zip(content), REFETCH);
        }
        found.list(bundle).map(|()| found)
    }
}

pub fn folder(
    context: &Context,
    project: &Project,
    folder: &Path,
    trust: Trust,
) -> Result<Verification> {
    let record = Staged::read(folder)?.map(|staged| staged.record);
    let mut bundle = Bundle::locked(context, project, record.as_ref(), trust)?;
    let edits = record.as_ref().map(|record| edited::findings(context, project, record));
    let mut findings = edits.transpose()?.unwrap_or_default();
    findings.extend(FoundArchives::in_folder(&mut bundle, folder)?.findings);
    let hash = |entry: &BundleEntry| {
        Ok(entry.compare(files::content(&entry.place().in_folder(folder))?, REFETCH))
    };
    let analyse = |abi: Abi| {
        let files = found::in_abi_folder(&folder.join(abi.as_str()))?;
        Ok(bundle.analyse(abi, files.iter().map(FoundFile::named_bytes)))
    };
    let (hashed, analyses) = rayon::join(
        || bundle.entries.par_iter().with_max_len(1).map(hash).collect::<Result<Vec<_>>>(),
        || project.manifest.abis.iter().copied().map(analyse).collect::<Result<Vec<_>>>(),
    );
    let analyses = analyses?;
    findings.extend(hashed?.into_iter().flatten());
    let stale = record.as_ref().map(|record| bundle.check_record(record, &analyses, REFETCH));
    let is_stale = matches!(stale, Some(Some(_)));
    findings.extend(match stale {
        Some(stale) => stale,
        None => {
            let cause = format!("{} has no record, so nothing was staged there", folder.display());
            Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, REFETCH))
        }
    });
    findings.extend(analysis::findings(analyses, is_stale));
    let (runtime, archives) = (bundle.runtime.cloned(), bundle.archives());
    Ok(Verification { runtime, entries: bundle.entries, archives, findings })
}
