//! Reads a root's archive back.

use std::{io::Write, os::unix::fs::PermissionsExt, path::Path, time::SystemTime};

use rayon::prelude::*;

use crate::{
    checks::listing::RootListing,
    support::{
        archive::{ArchiveEntry, PlainEntry, plain_entries},
        error::Result,
        files,
    },
};

/// Unpacks over what `folder` holds. The whole archive is checked first, and no write follows a link.
/// All files get one time, as in an app, so that no source is newer than its compiled file.
pub fn unpack(tar: &Path, folder: &Path) -> Result<()> {
    let bytes = files::map(tar)?;
    RootListing::of_tars([&bytes[..]]).map_err(|error| error.about(tar.display()))?;
    fs_err::create_dir_all(folder)?;
    write_entries(&Vec::from_iter(&plain_entries(&bytes)?), folder, SystemTime::now())
}

/// Writes some entries of a checked archive, in place of any file or link that stands there.
pub fn write_entries(entries: &[&PlainEntry], folder: &Path, time: SystemTime) -> Result<()> {
    let write = |entry: &&PlainEntry| {
        let path = folder.join(&entry.path);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() && is_folder(entry) => return Ok(()),
            Ok(_) => files::remove(&path)?,
            Err(_) => {}
        }
        match &entry.kind {
            ArchiveEntry::Folder => fs_err::create_dir(path)?,
            ArchiveEntry::File { is_executable } => {
                let mut file = fs_err::File::create_new(path)?;
                let mode = if *is_executable { 0o755 } else { 0o644 };
                file.set_permissions(PermissionsExt::from_mode(mode))?;
                file.write_all(entry.bytes)?;
                file.file().set_modified(time)?;
            }
            ArchiveEntry::Link(target) => fs_err::os::unix::fs::symlink(target, path)?,
            ArchiveEntry::HardLink(_) => unreachable!("the listing refuses hard links"),
        }
        Ok(())
    };
    entries.iter().filter(|entry| is_folder(entry)).try_for_each(write)?;
    entries.par_iter().filter(|entry| !is_folder(entry)).try_for_each(write)
}

fn is_folder(entry: &PlainEntry) -> bool {
    matches!(entry.kind, ArchiveEntry::Folder)
}
