//! Judges a set of resolved files together, before any of them is staged.

use crate::{
    android::names::Abi,
    bundle::{resolve::Ready, verify::prefix_abi},
    checks::{self, CheckInput, Declared, FileAnalysis, InputFile},
    support::{error::Result, files, finding::Finding},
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
        let maps = group.iter().map(|file| files::map(file.path())).collect::<Result<Vec<_>>>()?;
        let files = group.iter().zip(&maps).map(|(file, bytes)| InputFile {
            name: file.spec.name.to_string(),
            bytes,
            declared: Some(Declared::from(&file.spec)),
        });
        let mut analysis = checks::analyse(&CheckInput { abi, files: files.collect() });
        if group.len() < ready.len() {
            prefix_abi(abi, &mut analysis.findings);
        }
        judged.files.extend(group.iter().copied().zip(analysis.files));
        judged.findings.extend(analysis.findings);
    }
    Ok(judged)
}
