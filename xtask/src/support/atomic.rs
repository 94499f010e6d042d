//! Outputs that appear by rename, so that a reader sees the old file or the new one, whole.

use std::{
    collections::BTreeSet,
    fs::{File, Metadata},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use tempfile::{NamedTempFile, TempPath};

use super::{
    error::{Error, Result},
    files,
};

/// Starts the names of jnipack's temporary files. No build tool takes such a file for a library.
pub const TEMP_PREFIX: &str = ".jnipack-tmp-";
/// Marks temporary files that stay open until renamed, so that a killed run's can be recognised.
const OUTPUT_PREFIX: &str = ".jnipack-tmp-out-";
const RANDOM_LETTERS: usize = 6;
const WAIT_FOR_READER: Duration = Duration::from_secs(5);

fn create(folder: &Path, prefix: &str) -> Result<NamedTempFile> {
    fs_err::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix).rand_bytes(RANDOM_LETTERS);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    Ok(builder.tempfile_in(folder)?)
}

/// A file in `folder`, which is created if need be. It is deleted unless it is persisted.
/// After a kill, clearing it is the job of whoever holds the folder's lock.
pub fn temp_in(folder: &Path) -> Result<NamedTempFile> {
    create(folder, TEMP_PREFIX)
}

/// A file that `persist` can rename to `destination`. Clears what killed runs left beside it.
pub fn temp_beside(destination: &Path) -> Result<NamedTempFile> {
    let destination = replaceable(destination)?;
    let folder = destination.parent().unwrap_or(&destination);
    clear_abandoned(folder);
    loop {
        let temp = create(folder, OUTPUT_PREFIX)?;
        // Ignore errors: on a file system without locks, other runs just cannot clear the file.
        #[cfg(unix)]
        temp.as_file().lock().ok();
        // Another run may have cleared it just before the lock was taken.
        if temp.path().try_exists()? {
            return Ok(temp);
        }
    }
}

/// Deletes the outputs in `folder` that no running jnipack is writing, once for each run.
pub fn clear_abandoned(folder: &Path) {
    static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !CLEARED.lock().is_ok_and(|mut cleared| cleared.insert(folder.to_owned())) {
        return;
    }
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(OUTPUT_PREFIX));
        if random.is_some_and(|random| random.len() == RANDOM_LETTERS)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Some(_claim) = claim(&entry.path())
        {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}

/// Locks a temporary file for removal; None while its writer is still running.
#[cfg(unix)]
fn claim(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

#[cfg(windows)]
fn claim(path: &Path) -> Option<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_DELETE: u32 = 4;
    File::options().read(true).share_mode(FILE_SHARE_DELETE).open(path).ok()
}

/// The real path that a write to `destination` replaces. Fails for a folder, a pipe or a device.
pub fn replaceable(destination: &Path) -> Result<PathBuf> {
    match std::fs::metadata(destination) {
        Ok(found) if !found.is_file() => {
            Err(Error::usage(format!("the output {} is not a file", destination.display()))
                .hint("name a regular file, or a new one"))
        }
        _ => files::real_path(destination),
    }
}

/// Renames `temp` into place. An existing file keeps its owner and mode, and a link its target.
pub fn persist(temp: NamedTempFile, destination: &Path) -> Result<()> {
    let target = replaceable(destination)?;
    match fs_err::metadata(&target) {
        Ok(old) => copy_owner_and_mode(&old, temp.path(), destination)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    // The file stays open, and so locked, until it has its name.
    let (_file, path) = temp.into_parts();
    rename(path, &target).map_err(|error| Error::from(error).about(destination.display()))
}

/// Windows replaces no file that is open, so there this waits for a reader such as another run or a
/// virus scanner.
pub fn rename(mut temp: TempPath, destination: &Path) -> std::io::Result<()> {
    let started = Instant::now();
    while let Err(failure) = temp.persist(destination) {
        let may_be_open = cfg!(windows) && failure.error.kind() == ErrorKind::PermissionDenied;
        if !may_be_open || started.elapsed() > WAIT_FOR_READER {
            return Err(failure.error);
        }
        temp = failure.path;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Makes `new`, which will replace `destination`, look like what is there now.
pub fn copy_owner_and_mode(old: &Metadata, new: &Path, destination: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let made = fs_err::metadata(new)?;
        if (made.uid(), made.gid()) != (old.uid(), old.gid()) {
            chown(new, Some(old.uid()), Some(old.gid())).map_err(|error| {
                Error::environment(format!("its owner and group cannot be kept: {error}"))
                    .hint("run jnipack as its owner, or take it over with `chown`")
                    .about(destination.display())
            })?;
        }
    }
    let kept = std::fs::set_permissions(new, old.permissions());
    kept.map_err(|error| Error::from(error).about(destination.display()))
}

/// Replaces the file's content, as `persist` does.
pub fn write(destination: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut temp = temp_beside(destination)?;
    temp.write_all(bytes.as_ref())?;
    persist(temp, destination)
}

#[cfg(unix)]
pub fn make_executable(path: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = fs_err::metadata(path)?.permissions().mode();
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?)
}

#[cfg(not(unix))]
pub fn make_executable(_: &Path) -> Result<()> {
    Ok(())
}

#[test]
fn a_file_is_replaced_though_another_reads_it_just_then() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("manifest");
    write(&path, "old").unwrap();
    let reader = File::open(&path).unwrap();
    let closer = std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(200));
        drop(reader);
    });
    write(&path, "new").unwrap();
    closer.join().unwrap();
    assert_eq!(fs_err::read(&path).unwrap(), b"new");
}
