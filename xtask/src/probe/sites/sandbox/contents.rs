//! Lays the plan over an unpacked root, without following the links that lie there.

use std::path::Path;

use fs_err::os::unix::fs::symlink;

use crate::support::{error::Result, files};

pub fn remove_any(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => Ok(files::remove_tree(path)?),
        Ok(_) => Ok(fs_err::remove_file(path)?),
        Err(_) => Ok(()),
    }
}

/// Creates a folder, replacing any file or link at `path`. Call it for the parent first.
pub fn make_folder(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        fs_err::remove_file(path)?;
    }
    Ok(fs_err::create_dir_all(path)?)
}

/// The files that the launcher writes for the phone's zone, here for UTC.
pub fn write_time_zone(root: &Path) -> Result<()> {
    // A TZif header that counts one type and four letters, then those. Version 2 has it twice.
    let block = [&b"TZif2"[..], &[0; 31], &[0, 0, 0, 1, 0, 0, 0, 4], &[0; 6], b"UTC\0"].concat();
    for folder in ["usr", "usr/share", "usr/share/zoneinfo"] {
        make_folder(&root.join(folder))?;
    }
    let paths = ["usr/share/zoneinfo/UTC", "etc/timezone", "etc/localtime"].map(|it| root.join(it));
    paths.iter().try_for_each(|path| remove_any(path))?;
    let [rules, name, link] = paths;
    fs_err::write(rules, [&block, &block, &b"\nUTC0\n"[..]].concat())?;
    fs_err::write(name, "UTC\n")?;
    Ok(symlink("../usr/share/zoneinfo/UTC", link)?)
}
