//! Turns an absolute `path:` into one that holds on every checkout.

use std::path::{Component, Path};

use crate::{
    project::Project,
    support::{error::Result, files},
};

/// `path` from the manifest's folder. None if the two share no more than the root or the drive,
/// since a relative path would then name as much of the machine, and break when the project moves.
pub fn from_manifest(project: &Project, path: &Path) -> Result<Option<String>> {
    let folder = project.resolve(".");
    if let Ok(below) = path.strip_prefix(std::path::absolute(&folder)?) {
        return Ok(with_slashes(below.components()));
    }
    // The file's own name stays, even if it is a link.
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(None) };
    let file = files::real_path(parent)?.join(name);
    let folder = files::real_path(&folder)?;
    let climb = folder.ancestors().enumerate().find_map(|(levels, ancestor)| {
        let is_enough = levels == 0 || ancestor.parent().is_some();
        Some((levels, file.strip_prefix(ancestor).ok().filter(|_| is_enough)?))
    });
    Ok(climb.and_then(|(levels, below)| {
        with_slashes(std::iter::repeat_n(Component::ParentDir, levels).chain(below.components()))
    }))
}

fn with_slashes<'a>(components: impl Iterator<Item = Component<'a>>) -> Option<String> {
    let names: Option<Vec<_>> = components.map(|part| part.as_os_str().to_str()).collect();
    Some(names?.join("/"))
}
