//! What `report` says beside its figures: that `trim` would save much, or that Google Play would object.

use std::collections::BTreeSet;

use super::model::SizeReport;
use crate::{
    apk::play,
    bundle::{resolve::Resolver, staged::Staged},
    context::Context,
    project::Project,
    support::{digest::Sha256, error::Result, store::Snapshot},
};

/// The answer is noted in the store, since it takes a search of every file.
pub fn to_trim(context: &Context, project: &Project, staged: &Staged) -> Result<Option<String>> {
    if staged.record.roots.is_empty() {
        return Ok(None);
    }
    // Advice is not worth a download.
    let context = &Context { offline: true, ..context.clone() };
    Resolver::open(context, project, |resolver| {
        let store = resolver.sources.store;
        let key = format!("advice for {:?}", std::path::absolute(&staged.folder)?);
        let state = Sha256::of(staged.record.to_json() + &project.text);
        if let Some((_, advice)) = store.receipt::<(Sha256, _)>(&key).filter(|it| it.0 == state) {
            return Ok(advice);
        }
        let files = staged.record.files.iter().filter(|file| file.path.is_none());
        let paths: Vec<_> =
            files.map(|file| (file.abi, staged.path(file.abi, &file.name))).collect();
        let programs = Vec::from_iter(paths.iter().map(|(abi, path)| (*abi, path.as_path())));
        let advice = resolver.survey(&programs, &BTreeSet::new())?.advice(&project.manifest.trim);
        store.set_receipt(
            &key,
            &Snapshot::take(Vec::from_iter(std::env::current_exe())),
            &(state, &advice),
        );
        Ok(advice)
    })
}

/// Play gives a device one ABI, so the others' files do not count.
pub fn about_play(report: &SizeReport) -> Option<String> {
    let files = report.files.iter().map(|file| (file.abi, file.apk_size));
    let parts: Vec<_> =
        files.chain(report.roots.iter().map(|root| (root.abi, root.apk_size()))).collect();
    let of_abi = |abi| parts.iter().filter(|it| it.0 == abi).map(|it| it.1).sum::<u64>();
    let others =
        parts.iter().map(|it| it.1).sum::<u64>() - parts.iter().map(|it| of_abi(it.0)).max()?;
    let estimate = || report.totals.download.saturating_sub(others);
    play::large_download(
        report.apk.as_ref().and_then(|apk| apk.play_download).unwrap_or_else(estimate),
    )
}
