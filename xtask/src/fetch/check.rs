//! Checks a set of resolved files together, before any of them is staged.

use crate::{
    bundle::{
        analysis::{Scope, Target},
        resolve::Ready,
    },
    checks::{Declared, FileAnalysis},
    support::{error::Result, files, finding::Finding},
};

pub struct CheckedFiles<'a> {
    pub files: Vec<(&'a Ready, FileAnalysis)>,
    pub findings: Vec<Finding>,
}

/// Files come back by ABI, then in the manifest's order.
pub fn check_files<'a>(ready: impl IntoIterator<Item = &'a Ready>) -> Result<CheckedFiles<'a>> {
    let mut ready: Vec<_> = ready.into_iter().collect();
    ready.sort_by_key(|Ready { spec, .. }| (spec.abi, spec.runtime.is_some(), spec.position));
    let mut checked = CheckedFiles { files: Vec::new(), findings: Vec::new() };
    for group in ready.chunk_by(|a, b| a.spec.abi == b.spec.abi) {
        let abi = group[0].spec.abi;
        let maps = group.iter().map(|file| files::map(file.path())).collect::<Result<Vec<_>>>()?;
        let files =
            group.iter().zip(&maps).map(|(file, bytes)| (file.spec.name.as_str(), &bytes[..]));
        let declared = |name: &str| {
            let file = group.iter().find(|file| file.spec.name.as_str() == name)?;
            Some(Declared::from(&file.spec))
        };
        let target =
            Target { abi, scope: Scope::Declared, has_other_abis: group.len() < ready.len() };
        let analysis = target.analyse(files, declared);
        checked.files.extend(group.iter().copied().zip(analysis.files));
        checked.findings.extend(analysis.findings);
    }
    Ok(checked)
}
