//! The files that a command reads, none of which it may write over.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    layout::Place,
    staged::{Staged, StagedFile},
};
use crate::{
    project::{MANIFEST_FILE, Project},
    sources::oci,
    support::{
        atomic,
        error::{Error, Result},
        files,
    },
    tree::{LocalFolder, local_part, local_source},
};

#[derive(Clone)]
pub struct Inputs {
    files: Vec<PathBuf>,
    /// Folders in which every file is an input.
    folders: Vec<PathBuf>,
    /// Folders that hold the manifest, and so outputs too. Only what ships of them is an input.
    around_manifest: Vec<(PathBuf, Arc<LocalFolder>)>,
}

impl Inputs {
    /// The manifest, its lock, and the files that it takes from the project.
    pub fn of(project: &Project) -> Inputs {
        let manifest = &project.manifest;
        let sources = manifest.files.iter().filter_map(|file| file.source.local_path());
        let sources = sources.map(|path| project.resolve(path));
        let keys = manifest.alpine.keys.iter().chain(&manifest.debian.keys);
        let keys = keys.map(|key| project.resolve(key));
        let own = project.path.clone().into_iter().chain(project.lock_path());
        let icon = manifest.app.iter().flat_map(|app| &app.icon).map(|it| project.resolve(it));
        let declaring = project.declaring_files();
        let wheels = project
            .lock
            .pins()
            .iter()
            .filter(|pin| pin.is_package())
            .filter_map(|pin| pin.source.local_path());
        let wheels = wheels.map(|path| project.resolve(path));
        let local = manifest.folders.iter().filter_map(|spec| local_part(project, spec));
        let images = manifest.folders.iter().filter(|spec| spec.image.is_some());
        let images = images.filter_map(|spec| Some(project.resolve(spec.source.local_path()?)));
        // An edit of a layout changes its list of images, and may leave its own folder as it is.
        let lists = images.clone().flat_map(|path| oci::LISTS.map(|name| path.join(name)));
        let local = local.chain(images).chain(lists.filter(|list| list.is_file()));
        let (mut folders, single): (Vec<_>, Vec<_>) = local.partition(|path| path.is_dir());
        let on_disk = manifest.folders.iter().filter_map(|spec| local_source(project, spec));
        let around_manifest = Vec::from_iter(
            on_disk
                .filter(|it| it.own_files.is_some())
                .filter_map(|it| Some((it.path.clone(), it.list().ok()?))),
        );
        folders.retain(|folder| around_manifest.iter().all(|(other, _)| other != folder));
        Inputs {
            files: own
                .chain(sources)
                .chain(keys)
                .chain(single)
                .chain(declaring)
                .chain(wheels)
                .chain(icon)
                .collect(),
            folders,
            around_manifest,
        }
    }

    /// The manifest and its lock alone, for a project whose manifest cannot be read.
    pub fn of_manifest(asked: Option<&str>) -> Inputs {
        let manifest = Path::new(asked.unwrap_or(MANIFEST_FILE));
        Inputs {
            files: vec![manifest.to_owned(), manifest.with_extension("lock")],
            folders: Vec::new(),
            around_manifest: Vec::new(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let around_manifest = self.around_manifest.iter().map(|(folder, _)| folder);
        self.files.iter().chain(&self.folders).chain(around_manifest).map(PathBuf::as_path)
    }

    pub fn with(mut self, path: impl AsRef<Path>) -> Inputs {
        self.files.push(path.as_ref().to_owned());
        self
    }

    pub fn with_all(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Inputs {
        paths.into_iter().fold(self, Inputs::with)
    }

    /// Adds what `fetch` stages in `folder`.
    pub fn with_staged(self, project: &Project, folder: &Path) -> Inputs {
        let files = project.manifest.files.iter();
        let staged = Staged::read(folder).ok().flatten();
        let listed = staged.iter().flat_map(|staged| StagedFile::all(&staged.record));
        self.with_all(listed.map(|file| file.place.in_folder(folder)))
            .with(Place::RECORD.in_folder(folder))
            .with_all(files.map(|file| Place::from(file).in_folder(folder)))
    }

    /// Refuses an output file that is an input, by any name, or that is no regular file.
    pub fn require_distinct(&self, output: &Path) -> Result<()> {
        let target = atomic::replaceable(output)?;
        let holds_it = |folder: &PathBuf| {
            target.exists() && files::real_path(folder).is_ok_and(|real| target.starts_with(real))
        };
        let ships_it = |(folder, listed): &(PathBuf, Arc<LocalFolder>)| {
            let below =
                files::real_path(folder).ok().and_then(|real| target.strip_prefix(real).ok());
            below.is_some_and(|below| listed.has(below))
        };
        if self.folders.iter().any(holds_it) || self.around_manifest.iter().any(ships_it) {
            return Err(clash(output, &target).hint("name a new file for the output"));
        }
        let Some(input) = self.find(|input| input == target) else { return Ok(()) };
        Err(clash(output, input).hint("name a new file for the output"))
    }

    /// Refuses an output folder, to be replaced whole, that holds an input.
    pub fn require_outside(&self, output: &Path) -> Result<()> {
        let folder = files::real_path(output)?;
        let Some(input) = self.find(|input| input.starts_with(&folder)) else { return Ok(()) };
        Err(clash(output, input).hint("give --out a new folder of its own"))
    }

    fn find(&self, is_hit: impl Fn(&Path) -> bool) -> Option<&Path> {
        self.paths().find(|input| files::real_path(input).is_ok_and(|real| is_hit(&real)))
    }
}

fn clash(output: &Path, input: &Path) -> Error {
    Error::usage(format!(
        "the output {} would replace {}, which this command reads",
        output.display(),
        input.display()
    ))
}
