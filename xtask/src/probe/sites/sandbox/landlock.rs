//! Landlock, which can refuse to execute a file and still let it be mapped, as SELinux does.

use std::{
    io,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    path::PathBuf,
    ptr,
};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

const EXECUTE: u64 = 1;
/// Moving a file to another folder, which every ruleset refuses unless it grants this.
const REFER: u64 = 1 << 13;
/// Reading, writing, making and removing.
const USE: u64 = (REFER - 1) & !EXECUTE;

const ASK_VERSION: u32 = 1;
const PATH_BENEATH: u32 = 1;

#[repr(C, packed)]
struct PathBeneath {
    access: u64,
    folder: i32,
}

#[derive(Serialize, Deserialize)]
pub struct FileRules {
    /// The only folders whose files can be executed.
    pub executable: Vec<PathBuf>,
    /// The only folders that can be opened at all.
    pub usable: Vec<PathBuf>,
}

/// Version 2, of Linux 5.19, is the first that knows REFER.
pub fn is_available() -> bool {
    // SAFETY: with this flag the kernel reads no memory.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION)
            >= 2
    }
}

fn checked(result: libc::c_long) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}

impl FileRules {
    /// Binds this thread, and all that it starts.
    pub fn enforce(&self) -> io::Result<()> {
        let handled = EXECUTE | USE | REFER;
        // SAFETY: the kernel reads the eight bytes of `handled`, and returns a new descriptor.
        let ruleset = unsafe {
            let made = libc::syscall(libc::SYS_landlock_create_ruleset, &handled, 8usize, 0);
            OwnedFd::from_raw_fd(checked(made)?)
        };
        let executable = self.executable.iter().map(|path| (path, EXECUTE));
        for (path, access) in executable.chain(self.usable.iter().map(|path| (path, USE | REFER))) {
            let folder = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let rule = PathBeneath { access, folder: folder.as_raw_fd() };
            // SAFETY: `rule` has the kernel's layout, and both descriptors are open.
            checked(unsafe {
                libc::syscall(
                    libc::SYS_landlock_add_rule,
                    ruleset.as_raw_fd(),
                    PATH_BENEATH,
                    &rule,
                    0,
                )
            })?;
        }
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: it takes only numbers.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
            .map(drop)
    }
}
