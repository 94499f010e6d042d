//! The files that really lie in a library folder, on disk or in a package, whether pinned or not.

use std::path::Path;

use memmap2::Mmap;

use super::limits::MAX_LIBRARIES;
use crate::{
    project::plan::RootArchive,
    support::{
        error::{Error, Result},
        files,
    },
};

pub struct FoundFile {
    /// Its path from the library folder, with `/` between parts.
    pub name: String,
    pub bytes: Mmap,
}

impl FoundFile {
    pub fn named_bytes(&self) -> (&str, &[u8]) {
        (&self.name, &self.bytes)
    }
}

/// Maps a file that was found in a folder. A FIFO is refused, since it would never have a writer.
pub fn map_found(path: &Path) -> Result<Mmap> {
    let file = files::open(path)?.ok_or_else(|| {
        Error::environment(format!("{} is a link to nothing", path.display()))
            .hint("restore its target, or remove it")
    })?;
    files::map_file(file.file()).map_err(|error| error.about(path.display()))
}

/// Visits what lies below `root`, except hidden names and a root's archives, with its path from `root`. `visit` returns
/// whether to enter it, if it is a folder. A link to a folder is never entered.
pub fn walk(root: &Path, mut visit: impl FnMut(&str, &Path) -> Result<bool>) -> Result<()> {
    let mut pending = vec![(root.to_owned(), String::new())];
    while let Some((folder, prefix)) = pending.pop() {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let own_name = entry.file_name().display().to_string();
            if own_name.starts_with('.') || RootArchive::library_abi(&own_name).is_some() {
                continue;
            }
            let name = format!("{prefix}{own_name}");
            if visit(&name, &entry.path())? && entry.file_type()?.is_dir() {
                pending.push((entry.path(), name + "/"));
            }
        }
    }
    Ok(())
}

/// Every file below one ABI's folder: the app's own libraries go into the APK with ours.
pub fn in_abi_folder(folder: &Path) -> Result<Vec<FoundFile>> {
    let mut found = Vec::new();
    if !folder.try_exists()? {
        return Ok(found);
    }
    walk(folder, |name, path| {
        if !path.is_dir() {
            found.push(FoundFile { name: name.to_owned(), bytes: map_found(path)? });
        }
        if found.len() > MAX_LIBRARIES {
            let message =
                format!("{} is over the limit of {MAX_LIBRARIES} files", folder.display());
            return Err(Error::check(message).hint("check that this is the right folder"));
        }
        Ok(true)
    })?;
    Ok(found)
}
