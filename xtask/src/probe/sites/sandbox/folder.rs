//! The sandbox's temporary folder, and the process that clears up even after jnipack is killed.

use std::{
    io,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Instant,
};

use rustix::fs::StatVfsMountFlags;

use crate::{
    probe::sites::{GRACE, TICK},
    support::{
        error::{Error, Result},
        files,
    },
};

pub const CLEANER_NAME: &str = "jnipack-sandbox-cleaner";
/// Each keeper holds a shared lock on this file of the folder.
pub const LOCK_FILE: &str = "in-use";

pub struct SiteFolder {
    path: PathBuf,
    cleaner: Child,
}

/// A command that starts jnipack again, as the helper `name` of `run_own_process`.
pub fn own_process(name: &str, argument: &Path) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0(name).arg(argument).env_clear();
    command
}

pub fn is_noexec(path: &Path) -> Result<bool> {
    let flags = rustix::fs::statvfs(path).map_err(io::Error::from)?.f_flag;
    Ok(flags.contains(StatVfsMountFlags::NOEXEC))
}

impl SiteFolder {
    pub fn new() -> Result<SiteFolder> {
        let folder = tempfile::Builder::new()
            .prefix("jnipack-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let path = fs_err::canonicalize(folder.path())?;
        if is_noexec(&path)? {
            let parent = std::env::temp_dir();
            return Err(Error::environment(format!(
                "{} is mounted noexec, and the sandbox runs its programs from there",
                parent.display()
            ))
            .hint("set TMPDIR to a folder where programs can run"));
        }
        let mut command = own_process(CLEANER_NAME, &path);
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let cleaner = command.spawn()?;
        let _ = folder.keep();
        Ok(SiteFolder { path, cleaner })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for SiteFolder {
    fn drop(&mut self) {
        // `wait` closes the cleaner's stdin, which tells it to clean up.
        self.cleaner.wait().ok();
    }
}

/// The cleaner process. It waits until stdin closes, as it does however jnipack ends, and until the
/// keepers have stopped their programs. Then it removes `folder`.
pub fn run_cleaner(folder: &Path) -> Result<u8> {
    io::read_to_string(io::stdin())?;
    let began = Instant::now();
    if let Ok(in_use) = std::fs::File::open(folder.join(LOCK_FILE)) {
        while in_use.try_lock().is_err() && began.elapsed() < 3 * GRACE {
            thread::sleep(TICK);
        }
    }
    files::remove_tree(folder)?;
    Ok(0)
}
