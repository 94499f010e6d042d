//! Lists in `[trim]` what no command can reach, once the probes pass without it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::add::draft::{Draft, Upcoming, with_draft};
use crate::{
    context::Context,
    fetch::{FetchOptions, fetch},
    probe::{self, ProbeOptions, coverage::Coverage, report::ProbeReport},
    project::{Project, manifest::Editor},
    support::error::{Error, Result},
    tree::Saving,
};

/// Each round may show one more file that a probe opens.
const MAX_ROUNDS: usize = 10;

#[derive(Default, Serialize)]
pub struct Trimmed {
    /// The new entries of `[trim]`.
    pub savings: Vec<Saving>,
    /// The paths that stay only because a probe opened them.
    pub opened: BTreeSet<String>,
    /// The runs of the probes on the result, one for each ABI.
    pub probes: Vec<ProbeReport>,
}

/// Stages `project` apart from the user's own staging folder, and probes each ABI that can be run.
fn probe(context: &Context, project: &Project, options: &ProbeOptions) -> Result<Vec<ProbeReport>> {
    let store = context.store()?;
    let scratch = store.scratch()?;
    let staging = FetchOptions { out: scratch.path().to_owned(), locked: true };
    let record = fetch(context, &mut project.clone(), &staging)?.staged.record;
    let Coverage { mut runs, unprobed } = Coverage::plan(project, Some(&record), options)?;
    for left in unprobed {
        context.events.notice(&format!("{} is not probed: {}", left.abi, left.why));
    }
    // Which files a program opens does not depend on Android's release.
    runs.dedup_by_key(|run| run.abi);
    let run = |run| {
        probe::run(context, project, &staging.out, &ProbeOptions { clean: options.clean, ..run })
    };
    runs.into_iter().map(run).collect()
}

fn verdict(reports: &[ProbeReport]) -> Result<()> {
    reports.iter().try_for_each(|report| report.verdict().map_err(|error| error.about(report.abi)))
}

/// Returns the project with the new entries. A file that a probe misses stays, and the search starts again.
fn search(
    context: &Context,
    draft: &Draft,
    options: &ProbeOptions,
    trimmed: &mut Trimmed,
) -> Result<Project> {
    let project = &draft.project;
    let mut edited = project.clone();
    for _ in 0..MAX_ROUNDS {
        trimmed.savings = draft.survey(&trimmed.opened)?.new_savings(&project.manifest.trim);
        let mut editor = Editor::new(&project.text);
        trimmed.savings.iter().for_each(|saving| editor.add_trimmed(&saving.entry));
        let next = project.with_text(editor.text())?;
        // A probe may go on missing what the user's own lines leave out.
        if next.text == edited.text || trimmed.savings.is_empty() {
            return Ok(next);
        }
        edited = next;
        trimmed.probes = probe(context, &edited, options)?;
        let results = trimmed.probes.iter().flat_map(|report| &report.probes);
        let missed: BTreeSet<_> = results.flat_map(|result| result.missed.clone()).collect();
        if missed.is_subset(&trimmed.opened) {
            return Ok(edited);
        }
        trimmed.opened.extend(missed);
    }
    Err(Error::check(format!("the probes still miss files after {MAX_ROUNDS} rounds"))
        .hint("name the packages that they need in `keep` of [trim]"))
}

/// Fills `trimmed` as it goes, so that a failure can still be shown with its probes.
pub fn trim(
    context: &Context,
    options: &ProbeOptions,
    dry_run: bool,
    trimmed: &mut Trimmed,
) -> Result<()> {
    let mut project = context.project()?;
    let store = context.store()?;
    project.editable()?;
    let _editing = project.lock_for_editing(&store)?;
    if project.manifest.all_probes().iter().all(|probe| probe.optional)
        && options.with.is_empty()
        && options.only.is_empty()
    {
        return Err(Error::usage(format!(
            "{} has no probe to show that the result works",
            project.label()
        ))
        .hint("add a `[[probe]]` that has the program do its work"));
    }
    let edited = with_draft(context, &project, &store, Upcoming::default(), |draft| {
        let context = &Context { runtime: draft.runtime.clone(), ..context.clone() };
        project.require_current_lock(draft.runtime.as_ref())?;
        let edited = search(context, &draft, options, trimmed)?;
        if trimmed.savings.is_empty() {
            trimmed.probes.clear();
        }
        verdict(&trimmed.probes).map_err(|error| {
            let fails_anyway = probe(context, &project, options).and_then(|it| verdict(&it)).is_err();
            error.hint(if fails_anyway {
                "nothing was written. The probes fail without any trimming too: see `jnipack verify-device`"
            } else {
                "nothing was written. Name what the probes need in `keep` of [trim], and run this again"
            })
        })?;
        Ok(edited)
    })?;
    if dry_run { Ok(()) } else { project.save(edited) }
}
