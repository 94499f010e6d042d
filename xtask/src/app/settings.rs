//! The asset that tells the app's classes what to run.

use std::path::Path;

use super::OwnFile;
use crate::{
    android::names::Abi,
    bundle::{root_programs::require_startable, staged::Staged},
    checks::role::Role,
    project::{Project, app::App, plan::LaunchPlan},
    support::{
        error::{Error, Result},
        text::nearest,
    },
};

const ASSET: &str = "jnipack-app.json";

fn require_known(program: &str, abi: Abi, plan: &LaunchPlan, libs: &Path) -> Result<()> {
    if program.starts_with('/') {
        return require_startable(plan, libs, abi, program);
    }
    let commands = plan.commands.keys().map(|command| command.as_str());
    let names: Vec<_> = plan.programs.keys().map(String::as_str).chain(commands).collect();
    if names.contains(&program) {
        return Ok(());
    }
    let fix = match nearest(program, names, 3).join(", ") {
        none if none.is_empty() => {
            format!("`jnipack add` it, or take {abi} out of the manifest's `abi`")
        }
        close => {
            format!("`jnipack add` it, or give a path or `sh`; the nearest are {close}")
        }
    };
    Err(Error::check(format!(
        "the app runs `{program}`, but the bundle has no such program for {abi}"
    ))
    .hint(fix))
}

/// What the launcher must be given for the starter to start `program`, since only the starter keeps
/// ports private. Refuses what the launcher would refuse on the phone.
fn through_starter(program: &str, project: &Project, staged: &Staged) -> Result<String> {
    let Staged { record, folder } = staged;
    record.plans.iter().try_for_each(|(abi, plan)| require_known(program, *abi, plan, folder))?;
    let files = project.manifest.bundle(record.runtime.as_ref());
    let Some(file) = files.into_iter().find(|file| file.is_called(program)) else {
        return Ok(program.to_owned());
    };
    if !file.starter {
        return Err(Error::usage(format!(
            "the app runs {} without the starter, so other apps could reach its ports",
            file.name
        ))
        .hint("remove the file's `starter = false` or `interpreter`"));
    }
    // A program that is built for Android goes through the starter only when it is named by its path.
    let recorded = record.file(file.abi, &file.name);
    Ok(match recorded.filter(|it| it.role == Role::Program && !it.starter) {
        Some(recorded) => format!("{{{{libs}}}}/{}", recorded.name),
        None => program.to_owned(),
    })
}

pub fn asset(project: &Project, app: &App, staged: &Staged) -> Result<OwnFile> {
    let mut settings = app.settings.clone();
    settings.run[0] = through_starter(&settings.run[0], project, staged)?;
    Ok(OwnFile::new(ASSET, serde_json::to_vec(&settings).expect("only texts and numbers")))
}
