//! Hashes every staged byte against the pins, then runs every check.

use std::path::Path;

use rayon::prelude::*;

use super::{
    entry::{BundleEntry, STALE_RECORD},
    found::{self, FoundFile},
    model::Bundle,
    staged::Staged,
};
pub use super::{
    model::require_files,
    verdict::{require_clean, verdict},
};
use crate::{
    android::names::{Abi, RuntimeName},
    context::Context,
    project::{Project, record},
    support::{
        error::Result,
        files,
        finding::{Finding, Severity},
    },
};

pub const REFETCH: &str = "run `jnipack fetch`";

pub struct Verification {
    pub runtime: Option<RuntimeName>,
    pub entries: Vec<BundleEntry>,
    pub findings: Vec<Finding>,
}

pub fn folder(context: &Context, project: &Project, folder: &Path) -> Result<Verification> {
    let record = Staged::read(folder)?.map(|staged| staged.record);
    let bundle = Bundle::locked(context, project, record.as_ref())?;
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
    let mut findings: Vec<_> = hashed?.into_iter().flatten().collect();
    findings.extend(match &record {
        Some(record) => bundle.check_record(record, &analyses, REFETCH),
        None => {
            let cause = format!("{} has no record, so nothing was staged there", folder.display());
            Some(Finding::new(STALE_RECORD, Severity::Error, record::FILE_NAME, cause, REFETCH))
        }
    });
    findings.extend(analyses.into_iter().flat_map(|(_, analysis)| analysis.findings));
    Ok(Verification { runtime: bundle.runtime.cloned(), entries: bundle.entries, findings })
}
