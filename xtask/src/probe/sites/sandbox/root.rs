//! The Android-shaped root, built in namespaces of its own.

use std::{
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use fs_err::os::unix::fs::symlink;
use rustix::{
    fs::StatVfsMountFlags,
    mount::{
        MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind, mount_change,
        mount_remount, unmount,
    },
    process::{getegid, geteuid, pivot_root},
    thread::{UnshareFlags, unshare_unsafe},
};
use serde::{Deserialize, Serialize};

use super::binfmt;
use crate::{
    android::names::Abi,
    support::error::{Error, Result},
};

pub const APP_ID: u32 = 10123;
pub const DATA_FOLDER: &str = "/data/data/jnipack.probe";
const QEMU: &str = "/system/bin/qemu";

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const UNLISTABLE: [&str; 4] = ["/", "/data", "/data/app", "/data/data"];
const LINKS: [(&str, &str); 7] = [
    ("/bin", "/system/bin"),
    ("/etc", "/system/etc"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

pub fn library_dir(abi: Abi) -> String {
    let arch = match abi {
        Abi::Arm64 => "arm64",
        Abi::X86_64 => "x86_64",
    };
    format!("/data/app/~~jnipack==/jnipack.probe-1==/lib/{arch}")
}

/// The paths are this machine's, unless said otherwise.
#[derive(Clone, Serialize, Deserialize)]
pub struct AndroidRoot {
    /// An empty folder.
    pub mount_point: PathBuf,
    pub data: PathBuf,
    /// Each file or folder, and its path in the root. A folder comes before what goes into it.
    pub read_only: Vec<(PathBuf, String)>,
    /// The ABI that the kernel should run through `QEMU`.
    pub foreign: Option<Abi>,
}

fn step<T>(what: &str, outcome: Result<T, impl Into<io::Error>>) -> Result<T> {
    outcome.map_err(|error| Error::environment(format!("cannot {what}: {}", error.into())))
}

/// The process must have one thread.
fn become_user(id: u32, further: UnshareFlags) -> Result<()> {
    let user = format!("{id} {} 1", geteuid().as_raw());
    let group = format!("{id} {} 1", getegid().as_raw());
    // SAFETY: the table of descriptors is not unshared.
    step("make a user namespace", unsafe { unshare_unsafe(UnshareFlags::NEWUSER | further) })?;
    for (file, text) in [("setgroups", "deny"), ("uid_map", &user), ("gid_map", &group)] {
        step("set up a user namespace", std::fs::write(format!("/proc/self/{file}"), text))?;
    }
    Ok(())
}

/// The next child is the first process of its namespace. It starts as root, since binfmt_misc
/// belongs to that user.
pub fn enter_namespaces() -> Result<()> {
    become_user(0, UnshareFlags::NEWPID | UnshareFlags::NEWIPC)
}

fn bind(source: &Path, place: &Path) -> Result<()> {
    if source.is_dir() {
        fs_err::create_dir_all(place)?;
    } else if !place.exists() {
        fs_err::write(place, "")?;
    }
    step(&format!("mount {}", source.display()), mount_bind(source, place))
}

fn make_read_only(place: &Path) -> Result<()> {
    // A namespace may not drop the restrictions that a mount came with.
    let found = step("examine a mount", rustix::fs::statvfs(place))?.f_flag;
    let kept =
        found & (StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC);
    let flags =
        MountFlags::from_bits_retain(kept.bits() as u32) | MountFlags::BIND | MountFlags::RDONLY;
    step("make a mount read-only", mount_remount(place, flags, ""))
}

impl AndroidRoot {
    fn place(&self, path: &str) -> PathBuf {
        self.mount_point.join(path.trim_start_matches('/'))
    }

    fn mount_new(&self, kind: &str, path: &str, options: &std::ffi::CStr) -> Result<()> {
        let place = self.place(path);
        fs_err::create_dir_all(&place)?;
        step(&format!("mount {kind}"), mount(kind, place, kind, MountFlags::NOSUID, options))
    }

    fn build(&self) -> Result<()> {
        self.mount_new("tmpfs", "/", c"mode=755")?;
        self.mount_new("proc", "/proc", c"")?;
        self.mount_new("devpts", "/dev/pts", c"newinstance,ptmxmode=0666,mode=0600")?;
        for device in DEVICES.map(|name| format!("/dev/{name}")) {
            bind(device.as_ref(), &self.place(&device))?;
        }
        bind(&self.data, &self.place(DATA_FOLDER))?;
        // To the kernel's settings, a sandbox that root started is still root.
        let settings = (self.place("/proc/sys"), "/proc/sys".to_owned());
        for (source, path) in self.read_only.iter().chain([&settings]) {
            bind(source, &self.place(path))?;
            make_read_only(&self.place(path))?;
        }
        for (link, target) in LINKS {
            symlink(target, self.place(link))?;
        }
        if let Some(abi) = self.foreign {
            let folder = self.place("/dev/binfmt");
            fs_err::create_dir(&folder)?;
            // Most programs start no other, and the site checks for those that are known to.
            binfmt::register(abi, &self.place(QEMU), &folder).ok();
        }
        fs_err::create_dir_all(self.place("/data/app"))?;
        for folder in UNLISTABLE {
            fs_err::set_permissions(self.place(folder), PermissionsExt::from_mode(0o111))?;
        }
        make_read_only(&self.mount_point)
    }

    /// After `enter_namespaces` and a fork. What this process executes has no capabilities.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: the table of descriptors is not unshared.
        step("make a mount namespace", unsafe { unshare_unsafe(UnshareFlags::NEWNS) })?;
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        step("make the mounts private", mount_change("/", private))?;
        self.build()?;
        std::env::set_current_dir(&self.mount_point)?;
        step("change the root", pivot_root(".", "."))?;
        step("leave the old root", unmount(".", UnmountFlags::DETACH))?;
        std::env::set_current_dir("/")?;
        become_user(APP_ID, UnshareFlags::empty())
    }
}
