//! `jnipack gradle`

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::Output;
use crate::{
    app::for_gradle,
    bundle::inputs::Inputs,
    context::Context,
    project::{manifest::FileSpec, plan::RootArchive},
    support::error::{Error, Result},
    tree::local_folders,
};

/// What jnipack.gradle needs to configure a build
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// Write the sources and assets of the manifest's [app] into this folder instead
    #[arg(long, value_name = "DIR")]
    app: Option<PathBuf>,
}

/// A stale lock is no error here: the build's `fetch` reports it, and other tasks need not fail.
pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let project = context.project()?;
    if let Some(folder) = args.app {
        return for_gradle::write(context, &project, &folder);
    }
    let runtime = project.manifest.runtime(context.runtime.as_ref())?;
    let describe = |&file: &&FileSpec| {
        let package = project.lock.valid(file).map_or(&file.source, |pin| &pin.source);
        json!({ "abi": file.abi, "name": file.name, "version": file.version_in(package) })
    };
    let absolute = |path: &Path| {
        std::path::absolute(path).map(|path| path.display().to_string()).map_err(Error::from)
    };
    let inputs = Inputs::of(&project);
    // Gradle watches a folder by itself, but not its links' targets or the ignore rules above it.
    let listed = local_folders(&project).flatten();
    let inputs = inputs.with_all(listed.flat_map(|folder| folder.outside.clone()));
    let files: Vec<_> = project.manifest.bundle(runtime).iter().map(describe).collect();
    let mut archives = Vec::new();
    for abi in project.manifest.root_abis() {
        let has_own = project
            .manifest
            .folders_of(abi)
            .any(|it| it.image.is_none() && it.source.local_path().is_some());
        for is_own in [false].into_iter().chain(has_own.then_some(true)) {
            let asset = RootArchive::file_name(abi, is_own, project.manifest.splits_archives());
            archives.push(json!({ "abi": abi, "asset": asset }));
        }
    }
    let mut result = json!({
        "out": absolute(&project.libs(None))?,
        "runtime": runtime,
        "files": files,
        "inputs": inputs.paths().map(absolute).collect::<Result<Vec<_>>>()?,
    });
    if !archives.is_empty() {
        result["archives"] = archives.into();
    }
    output.result(&result, || format!("{result:#}"));
    Ok(())
}
