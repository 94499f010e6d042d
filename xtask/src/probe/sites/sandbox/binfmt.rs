//! Has the kernel run one process tree's foreign programs through qemu, without root and without
//! changing the machine: the rule lives in namespaces that end with the tree.

use std::{
    ffi::{CStr, CString},
    io,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::Command,
};

use rustix::{
    fs::{Mode, OFlags},
    mount::{MountFlags, mount},
    process::{getegid, geteuid},
    thread::{UnshareFlags, unshare_unsafe},
};

use crate::{
    probe::sites::Qemu,
    support::error::{Error, Result},
};

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

/// `command` will fail to start where the kernel does not allow it. It sees itself as root.
pub fn register_for(command: &mut Command, qemu: &Qemu, scratch: &Path) -> Result<()> {
    let folder = scratch.join("binfmt");
    fs_err::create_dir_all(&folder)?;
    let c_path =
        |path: &Path| CString::new(path.as_os_str().as_bytes()).map_err(Error::environment);
    let register = c_path(&folder.join("register"))?;
    let folder = c_path(&folder)?;
    // A 64-bit little-endian ELF header up to e_machine, whose e_type is ET_EXEC or ET_DYN.
    let any = r"\x00".repeat(10);
    let machine = qemu.abi.elf_machine();
    let magic = format!(r"\x7fELF\x02\x01{any}\x02\x00\x{machine:02x}\x00");
    let mask = format!(r"\xff\xff\xff\xff\xff\xff{any}\xfe\xff\xff\xff");
    let rule = format!(":jnipack:M::{magic}:{mask}:{}:F", qemu.path().display());
    let user = format!("0 {} 1", geteuid().as_raw());
    let group = format!("0 {} 1", getegid().as_raw());
    let enter = move || {
        // SAFETY: the child has one thread, and its table of descriptors is not unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &user)?;
        write(c"/proc/self/gid_map", &group)?;
        mount(c"binfmt_misc", folder.as_c_str(), c"binfmt_misc", MountFlags::empty(), None)?;
        write(&register, &rule)
    };
    // SAFETY: it makes only system calls, with strings that were built beforehand.
    unsafe { command.pre_exec(enter) };
    Ok(())
}
