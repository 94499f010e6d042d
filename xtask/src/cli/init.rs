//! `jnipack init`

use super::output::Output;
use crate::{
    adopt::init::{init, update},
    android::names::Abi,
    context::Context,
    project::{embedded, shim},
    support::{error::Result, units::count},
};

/// Start a project here: a manifest with its lock, the Gradle shim and the ignore lines
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  jnipack init\n  jnipack init codex\n  jnipack init --empty\n  jnipack init --empty --abi x86_64\n  jnipack init --update"
)]
pub struct Args {
    /// The built-in manifest to start from [default: opencode]
    #[arg(value_name = "NAME", value_parser = names())]
    template: Option<String>,
    /// Start with no files, for `jnipack add`
    #[arg(long, conflicts_with = "template")]
    empty: bool,
    /// With --empty: an ABI that the manifest serves; repeat it for both [default: arm64-v8a]
    #[arg(long, requires = "empty", conflicts_with_all = ["template", "update"])]
    abi: Vec<Abi>,
    /// Bring the Gradle script and the launcher up to date; an edited copy is kept beside the new one
    #[arg(long, conflicts_with_all = ["template", "empty"])]
    update: bool,
}

fn names() -> clap::builder::PossibleValuesParser {
    embedded::MANIFESTS.iter().map(|manifest| manifest.name).into()
}

fn run_update(context: &Context, output: &Output) -> Result<()> {
    let updated = update(&context.project()?)?;
    output.result(&updated, || {
        if updated.written.is_empty() {
            return "the Gradle script and the launcher are up to date".to_owned();
        }
        let written = updated.written.iter().map(|path| format!("wrote {}\n", path.display()));
        let edited = updated.edited.iter().map(|path| {
            format!("kept your edited copy as {}: carry its changes over\n", path.display())
        });
        written.chain(edited).collect()
    });
    Ok(())
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    if args.update {
        return run_update(context, output);
    }
    let template = args.template.as_deref().or(context.manifest.as_deref());
    let started = init((!args.empty).then(|| template.unwrap_or(embedded::DEFAULT)), &args.abi)?;
    output.result(&started, || {
        let (shim, others): (Vec<_>, Vec<_>) = started.written.iter().partition(|path| {
            shim::FILES.iter().any(|file| path.ends_with(file.path))
        });
        let shim = (!shim.is_empty()).then(|| {
            format!("wrote {} of the Gradle script and the launcher in {}/\n", count(shim.len(), "file"), shim::FOLDER)
        });
        let written = others.iter().map(|path| format!("wrote {}\n", path.display())).chain(shim);
        let kept =
            started.kept.iter().map(|path| format!("kept  {}, which was there\n", path.display()));
        let script = started.build_script.as_ref().map(|path| path.display().to_string());
        let next = if started.is_whole_app {
            "Next:\n  jnipack install    builds the app and starts it on your phone\nOr, for an Android project of your own:"
        } else if args.empty && script.is_none() {
            "Next:\n  jnipack add path:.    takes the Python or Node project here; or add debian:PACKAGE, or add oci:IMAGE\n  jnipack install       builds the app, once the manifest has an [app], and starts it on your phone\nOr, for an Android project of your own:"
        } else {
            "Next:"
        };
        format!(
            "{}\n{next}\n  {}jnipack fetch    stages into {}\n  add to {}:\n    {}\n  and give the app a minSdk of at least {min_sdk}, as the manifest says: min-sdk = {min_sdk}",
            written.chain(kept).collect::<String>(),
            if args.empty && script.is_some() { "jnipack add debian:PACKAGE\n  " } else { "" },
            started.out.display(),
            script.as_deref().unwrap_or("the app's build.gradle.kts"),
            started.gradle_line,
            min_sdk = started.min_sdk,
        )
    });
    Ok(())
}
