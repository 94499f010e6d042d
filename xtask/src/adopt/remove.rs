//! Takes an entry out of the manifest, with what only it needed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    add::{
        NPM_FOLDER,
        draft::{Upcoming, with_draft},
        load_probes,
        probes::is_generated,
    },
    selection::Selection,
};
use crate::{
    bundle::{resolve::Resolver, verify::require_clean},
    context::Context,
    project::{
        Project,
        manifest::{Editor, Manifest, TablePlace, trim::TrimEntry},
        probes::Probe,
        record::Root,
    },
    support::{
        error::{Error, Result},
        finding::Finding,
    },
};

#[derive(Serialize)]
pub struct Removed {
    /// The names of the removed files.
    pub files: BTreeSet<String>,
    /// The packages that left the lock, dependencies included.
    pub packages: BTreeSet<String>,
    /// The paths of the removed folders.
    pub folders: BTreeSet<String>,
    /// The `oci` value of the removed image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    pub probes: BTreeSet<String>,
}

pub fn remove(context: &Context, name: &str, dry_run: bool) -> Result<Removed> {
    let mut project = context.project()?;
    let store = context.store()?;
    project.editable()?;
    let _editing = project.lock_for_editing(&store)?;
    let old_roots = Resolver::open(context, &project, |resolver| Ok(resolver.last_roots()))?;
    let mut selection = Selection::named(&project, &old_roots, name)?;
    selection.add_npm_without_node(&project.manifest, NPM_FOLDER);
    let named_packages: Vec<_> =
        selection.packages.iter().map(|it| it.request.package.clone()).collect();

    // A failure here is not fatal: an entry whose download is gone must still be removable.
    let before = with_draft(context, &project, &store, Upcoming::default(), |mut draft| {
        let checked = draft.check()?;
        selection.add_unneeded(&project.manifest, draft.runtime.as_ref(), &checked.files);
        Ok(checked.findings)
    });
    let old_findings = before.unwrap_or_else(|error| {
        context
            .events
            .notice(&format!("what only `{name}` needed is not known, and stays: {error}"));
        Vec::new()
    });

    let edited = without(context, &project, &selection)?;
    let edited = with_draft(context, &edited, &store, Upcoming::default(), |mut draft| {
        draft.drop_lost_working_dir(&project.manifest)?;
        // A package's dependencies may have served other files, which now need their own.
        let checked = if named_packages.is_empty() { draft.check()? } else { draft.complete()? };
        let mut packages = draft.project.manifest.packages.iter();
        if packages.any(|it| named_packages.contains(&it.request.package)) {
            return Err(Error::usage(format!("`{name}` holds libraries that other files need"))
                .hint("remove those files first"));
        }
        let is_new = |new: &&Finding| {
            !old_findings.iter().any(|old| (old.code, &old.file) == (new.code, &new.file))
        };
        let new: Vec<_> = checked.findings.iter().filter(is_new).cloned().collect();
        require_clean(&new).map_err(|error| {
            error.hint(format!("nothing was written: first remove what needs `{name}`"))
        })?;
        let is_gone = |probe: &Probe| {
            let has_it = |root: &Root| root.command(&probe.program).is_some();
            old_roots.iter().any(has_it)
                && !draft.roots.iter().flatten().any(|ready| has_it(&ready.root))
                && !has_file(&draft.project.manifest, &probe.program)
        };
        let probes = probe_tables(context, &draft.project.manifest, is_gone);
        draft.edit(|editor| editor.remove(&probes))?;
        let has_left = |entry: &TrimEntry| {
            let manifest = &draft.project.manifest;
            let is_locked = |project: &Project| {
                project.lock.pins().iter().any(|pin| pin.name() == entry.to_string())
            };
            let was_there = is_locked(&project)
                || project.manifest.image().is_some() && manifest.image().is_none();
            manifest.root_abis().next().is_none()
                || matches!(entry, TrimEntry::Package(_)) && was_there && !is_locked(&draft.project)
        };
        for entry in Vec::from_iter(draft.project.manifest.trim.entries().filter(has_left)) {
            draft.edit(|editor| editor.remove_trimmed(&entry))?;
        }
        Ok(draft.project)
    })?;
    let removed = Removed::between(&project, &edited);
    if !dry_run {
        project.save(edited)?;
    }
    Ok(removed)
}

fn has_file(manifest: &Manifest, program: &str) -> bool {
    manifest.files.iter().any(|file| file.is_called(program))
}

/// The probe tables to remove. A probe that `add` did not write is kept as a comment.
fn probe_tables(
    context: &Context,
    manifest: &Manifest,
    is_gone: impl Fn(&Probe) -> bool,
) -> BTreeSet<TablePlace> {
    let gone = manifest.probes.iter().enumerate().filter(|(_, probe)| is_gone(probe));
    gone.map(|(at, probe)| {
        let keep_as_comment = !is_generated(probe);
        if keep_as_comment {
            let notice =
                format!("probe `{}` has lost its program, and becomes a comment", probe.name);
            context.events.notice(&notice);
        }
        TablePlace::Probe { at, keep_as_comment }
    })
    .collect()
}

/// The project without the selected entries, and without the probes whose program they held.
fn without(context: &Context, project: &Project, selection: &Selection) -> Result<Project> {
    let manifest = &project.manifest;
    let keeps_root = selection.packages.len() < manifest.packages.len()
        || selection.folders.len() < manifest.folders.len();
    let folders = selection.folders.iter().filter_map(|spec| project.project_folder(spec));
    let packages = selection.packages.iter().map(|spec| spec.request.package.clone());
    let applications =
        packages.chain(folders.flat_map(|folder| Vec::from_iter(folder.requirements())));
    let load_probes: Vec<_> = applications.map(|package| load_probes::name_for(&package)).collect();
    let is_removed = |program: &str| {
        if program.starts_with('/') {
            let mut folders = selection.folders.iter();
            return folders.any(|it| format!("{program}/").starts_with(&format!("{}/", it.at)));
        }
        let mut images = selection.folders.iter().filter_map(|folder| folder.image.as_ref());
        if images.any(|image| image.command.as_str() == program) {
            return true;
        }
        let mut files = manifest.files.iter().filter(|file| file.is_called(program));
        files.all(|file| selection.files.contains(&file))
            && (has_file(manifest, program) || !keeps_root)
    };
    let is_gone = |probe: &Probe| load_probes.contains(&probe.name) || is_removed(&probe.program);
    let mut tables = selection.tables(manifest);
    tables.extend(probe_tables(context, manifest, is_gone));
    let mut editor = Editor::new(&project.text);
    editor.remove(&tables);
    if manifest.app.as_ref().is_some_and(|app| is_removed(&app.settings.run[0])) {
        context.events.notice("the `[app]` has lost its program, and becomes a comment");
        editor.turn_app_into_comment();
    }
    // Remove emptied runtimes in a second step, which keeps the comments above their files.
    let mut editor = Editor::new(&editor.text());
    editor.remove(&selection.emptied_runtimes(manifest));
    project.with_text(editor.text()).map_err(|error| {
        error.hint("nothing was written: first delete the line that names what is being removed")
    })
}

impl Removed {
    fn between(old: &Project, new: &Project) -> Removed {
        let lost = |names: fn(&Project) -> BTreeSet<String>| &names(old) - &names(new);
        Removed {
            files: lost(|it| it.manifest.files.iter().map(|file| file.name.to_string()).collect()),
            packages: lost(|project| {
                let locked = project.lock.pins().iter().filter(|pin| pin.is_package());
                let asked = project.manifest.packages.iter().map(|it| it.request.package.name());
                locked.map(|it| it.name()).chain(asked).map(Into::into).collect()
            }),
            folders: lost(|project| {
                let folders = project.manifest.folders.iter().filter(|it| it.image.is_none());
                folders.map(|it| it.at.to_string()).collect()
            }),
            image: lost(|it| it.manifest.image().iter().map(|(it, _)| it.source.spec()).collect())
                .pop_first(),
            probes: lost(|it| it.manifest.probes.iter().map(|probe| probe.name.clone()).collect()),
        }
    }
}
