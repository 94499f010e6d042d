//! Checks a set of resolved files together, before any of them is staged.

use std::collections::BTreeSet;

use super::{
    Bundle,
    entry::BundleEntry,
    limits::require_stageable,
    resolve::{Ready, ReadyRoot},
};
use crate::{
    android::names::{Abi, RuntimeName},
    checks::{FileAnalysis, listing::RootEntry},
    project::{Project, record::Record},
    support::{
        error::{Error, Result},
        files,
        finding::Finding,
    },
};

pub struct Checked {
    /// The record to write for these files.
    pub record: Record,
    /// The analysis of every file, by ABI: the manifest's, then the root's.
    pub files: Vec<(Abi, FileAnalysis)>,
    /// The findings, which may include failures.
    pub findings: Vec<Finding>,
}

fn require_working_dir(project: &Project, roots: &[ReadyRoot]) -> Result<()> {
    let Some(path) = &project.manifest.launch.working_dir else { return Ok(()) };
    let has_it = |abi: &&Abi| {
        let root = roots.iter().find(|it| it.root.abi == **abi);
        matches!(root.and_then(|it| it.listing.open(path.as_str())), Some((_, RootEntry::Folder)))
    };
    project.manifest.abis.iter().find(|abi| !has_it(abi)).map_or(Ok(()), |abi| {
        Err(Error::usage(format!(
            "`working-dir` is {path}, which is no folder of the bundle for {abi}"
        ))
        .hint("give the `at` of a [[folder]], or remove the key to start in the home folder"))
    })
}

pub fn check<'a>(
    project: &Project,
    runtime: Option<&RuntimeName>,
    ready: impl IntoIterator<Item = &'a Ready>,
    roots: &[ReadyRoot],
) -> Result<Checked> {
    require_working_dir(project, roots)?;
    let mut ready: Vec<_> = ready.into_iter().collect();
    ready.sort_by_key(|Ready { spec, .. }| (spec.abi, spec.runtime.is_some(), spec.position));
    let entries = ready.iter().map(|it| BundleEntry::of_file(&it.spec, it.pin.clone(), it.content));
    let of_roots = roots.iter().map(|it| it.root.clone()).collect();
    let mut bundle =
        Bundle::new(project, runtime, entries.collect(), of_roots).with_starter(Abi::ALL);
    let mut paths: Vec<_> =
        ready.iter().map(|it| (it.spec.abi, it.spec.name.as_str(), it.bytes.path())).collect();
    for ReadyRoot { root, listing, bytes, .. } in roots {
        bundle.set_listing(root.abi, listing.clone());
        let is_taken =
            |it: &&&Ready| it.spec.abi == root.abi && bytes.contains_key(it.spec.name.as_str());
        if let Some(Ready { spec, .. }) = ready.iter().find(is_taken) {
            return Err(Error::usage(format!(
                "{} is also the name of a file of the root",
                spec.name
            ))
            .hint("give the `[[file]]` another name"));
        }
        let names = root.files.iter().map(|file| file.name.as_str());
        paths.extend(names.map(|name| (root.abi, name, bytes[name].path())));
    }
    let abis: BTreeSet<_> =
        paths.iter().map(|it| it.0).chain(roots.iter().map(|it| it.root.abi)).collect();
    let of_abi = |abi| paths.iter().filter(move |it| it.0 == abi);
    let libraries = bundle.entries.iter().filter(|it| !it.is_starter()).map(|it| it.size);
    let size = libraries.chain(bundle.archives().iter().map(|(_, it)| it.size)).sum();
    require_stageable(abis.iter().map(|abi| (*abi, of_abi(*abi).count())), size)?;
    let mut analyses = Vec::new();
    for &abi in &abis {
        let maps = of_abi(abi).map(|(_, name, path)| Ok((*name, files::map(path)?)));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        analyses.push(bundle.analyse(abi, maps.iter().map(|(name, bytes)| (*name, &bytes[..]))));
    }
    let mut checked =
        Checked { record: bundle.record(&analyses, None), files: Vec::new(), findings: Vec::new() };
    for (abi, analysis) in analyses {
        checked.files.extend(analysis.files.into_iter().map(|file| (abi, file)));
        checked.findings.extend(analysis.findings);
    }
    Ok(checked)
}
