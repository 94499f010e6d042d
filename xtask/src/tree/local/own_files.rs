//! What jnipack itself keeps beside a manifest. None of it ships with a folder that holds the manifest.

use std::path::{Path, PathBuf};

use crate::{
    project::{Project, shim},
    support::{error::Result, files, git},
};

/// Starts the names of temporary files and of work folders.
const WORK_PREFIX: &str = ".jnipack-";
const PACKAGE_EXTENSIONS: [&str; 4] = ["apk", "apks", "aab", "idsig"];
/// Together they mark a release's folder.
const RELEASE_FILES: [&str; 2] = ["release.json", "SHA256SUMS"];

#[derive(Debug)]
pub struct OwnFiles {
    paths: Vec<PathBuf>,
    pub staging_folder: PathBuf,
}

impl OwnFiles {
    /// None if `folder` does not hold the manifest.
    pub fn within(folder: &Path, project: &Project) -> Result<Option<OwnFiles>> {
        let home = files::real_path(&project.resolve("."))?;
        let Some(manifest) = project.path.as_deref().and_then(Path::file_name) else {
            return Ok(None);
        };
        if !home.starts_with(files::real_path(folder)?) {
            return Ok(None);
        }
        let manifest = home.join(manifest);
        let mut paths =
            vec![manifest.with_extension("lock"), manifest, home.join(git::IGNORE_FILE)];
        if let Some(root) = shim::find_root(project) {
            paths.push(files::real_path(&root.join(shim::FOLDER))?);
        }
        Ok(Some(OwnFiles { paths, staging_folder: files::real_path(&project.libs(None))? }))
    }

    /// `path` has no links in it.
    pub fn has(&self, path: &Path, is_folder: bool) -> bool {
        let is_package = || {
            path.extension().is_some_and(|it| PACKAGE_EXTENSIONS.iter().any(|known| it == *known))
        };
        let is_release = || RELEASE_FILES.iter().all(|name| path.join(name).is_file());
        self.paths.iter().chain([&self.staging_folder]).any(|own| own == path)
            || path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(WORK_PREFIX))
            || if is_folder { is_release() } else { is_package() }
    }
}
