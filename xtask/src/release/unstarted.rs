//! The user's commands that no probe started: those of the manifest's programs, folders and
//! packages, but not of the packages' dependencies.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use super::documents::probed::{ProbeRun, UnstartedCommand};
use crate::{
    android::names::Abi,
    bundle::{Bundle, owners::check_input, root_programs::staged_listing},
    checks::{requested_commands, role::Role},
    project::{Project, record::Record},
    support::{error::Result, text::base_name},
};

/// The unstarted commands of `[[file]]` programs. `started` holds the probes' programs: file names,
/// commands and paths.
fn of_files(record: &Record, abi: Abi, started: &BTreeSet<&str>) -> Vec<String> {
    let mut names = Vec::new();
    for file in record.files.iter().filter(|it| it.abi == abi && it.path.is_none()) {
        if file.role != Role::Program || started.contains(file.name.as_str()) {
            continue;
        }
        names.extend(file.commands.is_empty().then(|| file.name.to_string()));
        let is_started = |name: &String| {
            ["", "/usr/bin/", "/bin/"].iter().any(|it| started.contains(&*format!("{it}{name}")))
        };
        names.extend(file.commands.iter().map(ToString::to_string).filter(|it| !is_started(it)));
    }
    names
}

fn of_root(
    project: &Project,
    bundle: &Bundle,
    libs: &Path,
    abi: Abi,
    started: &BTreeSet<&str>,
) -> Result<Vec<String>> {
    let Some(root) = bundle.root(abi) else { return Ok(Vec::new()) };
    let listing = staged_listing(libs, root.recorded.archives())?;
    let input = check_input(Some(&project.manifest), root, listing);
    let entries = bundle.entries.iter().filter(|entry| entry.abi == abi);
    let by_file: HashMap<_, _> = entries
        .filter_map(|it| Some((it.name.as_str(), &it.declared.in_root.as_ref()?.1)))
        .collect();
    let mut names = Vec::new();
    for command in requested_commands(&input, &input.listing, &by_file) {
        let name = base_name(command.path.as_str());
        // A program may act differently under each of its names, so each name counts separately.
        let is_this = |program: &&str| {
            let target = input.listing.open(program).map(|(target, _)| target);
            *program == name
                || *program == command.target.as_str()
                || (base_name(program) == name && target == Some(command.target))
        };
        if command.entry.can_run() && !started.iter().any(is_this) {
            names.push(name.to_owned());
        }
    }
    let entry_point = root.recorded.image.as_ref().map(|image| image.command.to_string());
    names.extend(entry_point.filter(|name| !started.contains(name.as_str())));
    Ok(names)
}

/// The commands that no passing probe started. `libs` is the verified staging folder.
pub fn commands(
    project: &Project,
    bundle: &Bundle,
    record: &Record,
    libs: &Path,
    runs: &[ProbeRun],
) -> Result<Vec<UnstartedCommand>> {
    let mut unstarted = BTreeSet::new();
    for &abi in &project.manifest.abis {
        let has_passed = |name| runs.iter().any(|run| run.abi == abi && run.passed.contains(name));
        let probes = project.manifest.all_probes().into_iter();
        let started = probes.filter(|probe| probe.starts_program() && has_passed(&probe.name));
        let started = started.map(|probe| probe.program.as_str()).collect();
        let names =
            [of_files(record, abi, &started), of_root(project, bundle, libs, abi, &started)?];
        unstarted
            .extend(names.into_iter().flatten().map(|command| UnstartedCommand { abi, command }));
    }
    Ok(unstarted.into_iter().collect())
}
