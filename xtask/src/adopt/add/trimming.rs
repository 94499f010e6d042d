//! Keeps `[trim]` right through an `add`: the new installers go in, and what is now needed comes out.

use std::collections::BTreeSet;

use super::{added::Added, draft::Draft};
use crate::{
    bundle::resolve::{Ready, Resolver},
    project::{Project, manifest::trim::TrimEntry},
    support::error::Result,
    tree::Reason,
};

pub fn adjust(draft: &mut Draft, old: &Project, added: &mut Added) -> Result<()> {
    let is_new = |name: &str| old.lock.pins().iter().all(|pin| pin.name() != name);
    let pins = draft.project.lock.pins().iter();
    let new: BTreeSet<_> = pins
        .filter(|it| it.is_from_distribution() && is_new(it.name()))
        .map(|it| it.name().to_owned())
        .collect();
    let has_new_image = old.manifest.image().is_none() && draft.project.manifest.image().is_some();
    if !added.changed || new.is_empty() && !has_new_image && old.manifest.trim.is_empty() {
        return Ok(());
    }
    let surveys = draft.survey(&BTreeSet::new())?;

    added.untrimmed = old.manifest.trim.entries().filter(|entry| surveys.needs(entry)).collect();
    if !added.untrimmed.is_empty() {
        // What was reached before is listed by the user's own wish.
        let is_old =
            |it: &&Ready| old.manifest.files.iter().any(|file| file.key() == it.spec.key());
        let programs = Vec::from_iter(
            draft.ready.iter().filter(is_old).map(|it| (it.spec.abi, it.bytes.path())),
        );
        let before =
            Resolver { project: old, ..draft.resolver() }.survey(&programs, &BTreeSet::new())?;
        added.untrimmed.retain(|entry| !before.needs(entry));
    }
    added.trimmed = surveys.new_savings(&old.manifest.trim);
    added.trimmed.retain(|saving| {
        let is_new = matches!(&saving.entry, TrimEntry::Package(name) if has_new_image || new.contains(name));
        saving.reason == Reason::Installers && is_new
    });
    draft.edit(|editor| {
        added.untrimmed.iter().for_each(|entry| editor.remove_trimmed(entry));
        added.trimmed.iter().for_each(|saving| editor.add_trimmed(&saving.entry));
    })?;
    added.advice = surveys.advice(&draft.project.manifest.trim);
    Ok(())
}
