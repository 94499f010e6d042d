//! The Android-shaped root, built in namespaces of its own.

use std::{collections::BTreeSet, path::PathBuf};

use fs_err::os::unix::fs::symlink;
use rustix::{
    mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount_change, unmount},
    process::{getegid, geteuid, pivot_root},
    thread::{UnshareFlags, unshare_unsafe},
};
use serde::{Deserialize, Serialize};

use super::{
    DATA_FOLDER, binfmt,
    kernel_files::KernelFiles,
    mounts::{bind, make_unlistable, mount_new, restrict, step},
    shared_storage,
};
use crate::{
    android::{
        api_level::ApiLevel,
        names::Abi,
        refusals::{Operation, Row},
    },
    checks::starter::is_standard_folder,
    probe::sites::Scratch,
    support::{error::Result, paths::top_name},
};

pub const APP_ID: u32 = 10123;
const QEMU: &str = "/system/bin/qemu";

const LINKS: [(&str, &str); 3] =
    [("/bin", "/system/bin"), ("/etc", "/system/etc"), ("/data/user/0", "/data/data")];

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
    /// The same, for the user's own folders, which a program may change.
    pub shared: Vec<(PathBuf, String)>,
    /// The ABI that the kernel should run through `QEMU`.
    pub foreign: Option<Abi>,
    pub level: ApiLevel,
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

impl AndroidRoot {
    fn place(&self, path: &str) -> PathBuf {
        self.mount_point.join(path.trim_start_matches('/'))
    }

    fn unlistable(&self) -> impl Iterator<Item = &'static str> {
        let refused = Row::all().iter().filter(|row| row.is_refused_at(self.level));
        let folders = refused.filter_map(|row| match row.operation {
            Operation::List(folder) => Some(folder),
            _ => None,
        });
        // A link's target has a row of its own.
        folders.filter(|folder| LINKS.iter().all(|(link, _)| link != folder)).chain(["/"])
    }

    /// The kernel follows a link unmapped, and a user's folder may hold links to its own shared path.
    fn link_shared_tops(&self) -> Result<()> {
        let root = Scratch::of_sandbox_run().root;
        let in_root = self.shared.iter().filter_map(|(_, path)| path.strip_prefix(&root));
        let tops: BTreeSet<_> = in_root.map(top_name).collect();
        // An image may have a /data of its own.
        for top in tops.into_iter().filter(|top| !is_standard_folder(top) && *top != "data") {
            symlink(format!("{root}/{top}"), self.place(top))?;
        }
        Ok(())
    }

    fn build(&self) -> Result<()> {
        mount_new("tmpfs", &self.mount_point, c"mode=755")?;
        KernelFiles { root: &self.mount_point, level: self.level }.mount()?;
        shared_storage::mount(&self.mount_point)?;
        bind(&self.data, &self.place(DATA_FOLDER))?;
        for (source, path) in self.read_only.iter().chain(&self.shared) {
            bind(source, &self.place(path))?;
        }
        self.unlistable().try_for_each(|folder| make_unlistable(&self.place(folder)))?;
        for (_, path) in &self.read_only {
            restrict(&self.place(path), MountFlags::RDONLY)?;
        }
        for (link, target) in LINKS {
            symlink(target, self.place(link))?;
        }
        self.link_shared_tops()?;
        if let Some(abi) = self.foreign {
            let folder = self.place("/dev/binfmt");
            fs_err::create_dir(&folder)?;
            // Most programs start no other, and the site checks for those that are known to.
            binfmt::register(abi, &self.place(QEMU), &folder).ok();
        }
        restrict(&self.mount_point, MountFlags::RDONLY)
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
