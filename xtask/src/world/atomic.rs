//! Outputs that appear by rename, so that a reader sees the old file or the new one, whole.

use std::{io::Write, path::Path};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// No build tool takes such a file for a library, and only jnipack makes them.
pub const TEMP_PREFIX: &str = ".jnipack-tmp-";

/// A file in `folder`, which is created if need be. It is deleted unless it is persisted.
pub fn temp_in(folder: &Path) -> Result<NamedTempFile> {
    fs_err::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMP_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    Ok(builder.tempfile_in(folder)?)
}

/// A file that `persist` can rename to `destination`.
pub fn temp_beside(destination: &Path) -> Result<NamedTempFile> {
    let destination = std::path::absolute(destination)?;
    temp_in(destination.parent().unwrap_or(&destination))
}

pub fn persist(temp: NamedTempFile, destination: &Path) -> Result<()> {
    let renamed = temp.into_temp_path().persist(destination);
    renamed.map_err(|failure| Error::from(failure.error).about(destination.display()))
}

/// Replaces the file's content. An existing file keeps its permissions, and a link stays a link.
pub fn write(destination: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let destination = fs_err::canonicalize(destination).unwrap_or_else(|_| destination.to_owned());
    let mut temp = temp_beside(&destination)?;
    temp.write_all(bytes.as_ref())?;
    if let Ok(old) = fs_err::metadata(&destination) {
        temp.as_file().set_permissions(old.permissions())?;
    }
    persist(temp, &destination)
}
