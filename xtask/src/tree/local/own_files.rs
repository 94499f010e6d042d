//! What jnipack itself keeps beside a manifest. None of it ships with a folder that holds the manifest.

use std::path::{Path, PathBuf};

use super::local_source;
use crate::{
    project::{Project, shim},
    release::folder::{SUMMARY, SUMS},
    support::{
        error::{Error, Result},
        files, git,
    },
};

/// Starts the names of temporary files and of work folders.
const WORK_PREFIX: &str = ".jnipack-";
const PACKAGE_EXTENSIONS: [&str; 4] = ["apk", "apks", "aab", "idsig"];
/// Together they mark a release's folder.
const RELEASE_FILES: [&str; 2] = [SUMMARY, SUMS];
/// An empty file that marks a folder which `vendor` filled.
const MIRROR_MARK: &str = ".jnipack-mirror";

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
            || if is_folder {
                is_release() || path.join(MIRROR_MARK).is_file()
            } else {
                is_package()
            }
    }
}

/// Keeps a mirror from shipping, if it lies in a folder that holds the manifest.
pub fn mark_mirror(mirror: &Path, project: &Project) -> Result<()> {
    let mirror = files::real_path(mirror)?;
    for source in project.manifest.folders.iter().filter_map(|spec| local_source(project, spec)) {
        if source.own_files.is_some() && mirror.starts_with(files::real_path(&source.path)?) {
            // A folder that holds anything of the user's goes on shipping.
            if fs_err::read_dir(&mirror)?.next().is_none() {
                fs_err::write(mirror.join(MIRROR_MARK), "")?;
            } else if !mirror.join(MIRROR_MARK).is_file() {
                return Err(Error::usage(format!(
                    "{} lies in a folder that ships, and is not empty",
                    mirror.display()
                ))
                .hint("give the mirror a new folder of its own"));
            }
        }
    }
    Ok(())
}
