//! Finds what a `[[folder]]` table names: a download, or a file or a folder on disk.

use std::path::{Path, PathBuf};

use super::Resolver;
use crate::{
    android::names::Abi,
    project::manifest::root::FolderSpec,
    sources::{npm::metadata::PackageJson, package_json, pin::Pin},
    support::{
        error::{Error, Result},
        files,
        parallel::in_parallel,
    },
    tree::{InputKind, LocalSource, LocalState, Shape, TreeInput, local_source},
};

impl Resolver<'_> {
    /// The ABI's folders on disk, or those that are downloads.
    pub(super) fn folders(&self, abi: Abi, are_own: bool) -> Result<Vec<(Pin, TreeInput)>> {
        let specs = self.project.manifest.folders_of(abi);
        let specs: Vec<_> =
            specs.filter(|it| it.source.local_path().is_some() == are_own).collect();
        in_parallel(&specs, |spec| {
            if spec.image.is_some() {
                return self.image(spec);
            }
            let resolved = match local_source(self.project, spec) {
                Some(source) => self.on_disk(spec, source),
                None => self.download_folder(spec),
            };
            resolved.map_err(|error| error.about(&spec.at))
        })
    }

    fn on_disk(&self, spec: &FolderSpec, source: LocalSource) -> Result<(Pin, TreeInput)> {
        let part = source.path.clone();
        let staging_folder = source.own_files.as_ref().map(|own| &own.staging_folder);
        require_outside(&part, self.scratch, staging_folder)?;
        let state = LocalState::read(self.project, spec, &source, self.sources.store)?;
        let LocalState { digest, folder } = state.ok_or_else(|| {
            Error::unavailable(format!("there is no file or folder {}", part.display()))
                .hint("a `path` starts at the manifest's folder")
        })?;
        if let Some(pin) = spec.archive_sha256.filter(|pin| *pin != digest) {
            let message = format!("{} hashes to {digest}, but {pin} is pinned", part.display());
            return Err(Error::check(message).hint("restore it, or change `archive-sha256`"));
        }
        // `member` applies only to an archive: for a folder on disk, the path includes it already.
        let is_archive =
            spec.source.local_path().is_some_and(|it| self.project.resolve(it).is_file());
        let member = spec.member.as_deref().filter(|_| is_archive);
        let shape = match folder {
            Some(folder) => Shape::Listed { notices: source.notices(&folder), folder },
            None if !is_archive || !spec.is_unpacked() => Shape::File,
            None => Shape::Archive,
        };
        // `include` may name a single file, to say that it is no secret.
        let is_unused = match shape {
            Shape::Listed { .. } => false,
            Shape::File => !spec.patterns.exclude.is_empty(),
            Shape::Archive => !spec.patterns.is_empty(),
        };
        if is_unused {
            return Err(Error::usage(
                "`include` and `exclude` are for a whole package or a folder on disk",
            )
            .hint("remove them; `member` takes a part of an archive"));
        }
        let pin = Pin { archive_sha256: Some(digest), ..spec.pin(spec.source.clone()) };
        Ok((pin, input(spec, part, shape, member)))
    }

    fn download_folder(&self, spec: &FolderSpec) -> Result<(Pin, TreeInput)> {
        let wanted = self.project.lock.wanted(spec);
        let package = self.sources.obtain(&wanted)?;
        let pin = match self.project.lock.kept(spec) {
            Some(pin) => pin,
            None => {
                let mut pin = self.new_pin(spec, &package);
                if pin.license.is_none() && spec.is_unpacked() && package.is_archive()? {
                    let taken = package.unpack(&[PackageJson::PATH], self.scratch)?;
                    pin.license = package_json(&taken).and_then(|json| json.license());
                }
                pin
            }
        };
        self.sources.remember(&wanted, &package);
        let shape = if spec.is_unpacked() { Shape::Archive } else { Shape::File };
        let input = TreeInput {
            sha256: Some(package.sha256),
            offset: package.offset,
            ..input(spec, package.path, shape, spec.member.as_deref())
        };
        Ok((pin, input))
    }
}

/// Fails if `folder` holds `output`, since the folder would then change with every `fetch`. A
/// folder that is `left_out` of it does no harm.
fn require_outside(folder: &Path, output: &Path, left_out: Option<&PathBuf>) -> Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    let (folder, real) = (files::real_path(folder)?, files::real_path(output)?);
    if real.starts_with(&folder) && (left_out != Some(&real) || real == folder) {
        let message = format!("its `path` holds jnipack's own files, {}", output.display());
        return Err(Error::usage(message)
            .hint("choose another place for them, or keep its files in a folder of their own"));
    }
    Ok(())
}

fn input(spec: &FolderSpec, path: PathBuf, shape: Shape, member: Option<&str>) -> TreeInput {
    let kind = InputKind::Folder {
        shape,
        member: member.map(str::to_owned),
        at: spec.at.clone(),
        commands: spec.commands.clone(),
    };
    let is_own = spec.source.local_path().is_some();
    TreeInput { is_own, ..TreeInput::new(spec.at.to_string(), path, kind) }
}
