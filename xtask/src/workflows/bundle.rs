//! Judges a set of resolved files together, before any of them is staged.

use super::{resolve::Ready, verify::analyse_files};
use crate::{
    checks::{Declared, FileAnalysis},
    error::Result,
    formats::{finding::Finding, names::Abi},
};

pub struct Judged<'a> {
    pub files: Vec<(&'a Ready, FileAnalysis)>,
    pub findings: Vec<Finding>,
}

/// Files come back by ABI, then in the manifest's order.
pub fn judge<'a>(ready: impl IntoIterator<Item = &'a Ready>) -> Result<Judged<'a>> {
    let mut ready: Vec<_> = ready.into_iter().collect();
    ready.sort_by_key(|it| (it.spec.abi, it.spec.runtime.is_some(), it.spec.position));
    let mut judged = Judged { files: Vec::new(), findings: Vec::new() };
    for group in ready.chunk_by(|a, b| a.spec.abi == b.spec.abi) {
        let abi: Abi = group[0].spec.abi;
        let file = |it: &&Ready| {
            (it.spec.name.to_string(), it.path().into(), Some(Declared::from(&it.spec)))
        };
        let analysis =
            analyse_files(abi, group.len() < ready.len(), group.iter().map(file).collect())?;
        judged.files.extend(group.iter().copied().zip(analysis.files));
        judged.findings.extend(analysis.findings);
    }
    Ok(judged)
}
