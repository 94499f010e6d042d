//! The qemu-user program: finding it, and asking what it can do.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::{
    android::names::Abi,
    probe::sites::{
        find_program,
        process::{Limit, Process},
    },
    support::error::{Error, Result},
};

/// For questions to qemu, which start no real program.
pub(super) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Qemu {
    path: PathBuf,
    pub(super) abi: Abi,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Emulation {
    pub page_size: Option<u32>,
    pub trace_syscalls: bool,
}

impl Qemu {
    /// None if this machine's own processor and kernel can do all that is asked.
    pub fn find_if_needed(abi: Abi, emulation: Emulation) -> Result<Option<Qemu>> {
        let is_native = cfg!(target_os = "linux") && abi.arch() == std::env::consts::ARCH;
        let needed = !is_native || emulation.page_size.is_some() || emulation.trace_syscalls;
        needed.then(|| Qemu::find(abi)).transpose()
    }

    pub fn find(abi: Abi) -> Result<Qemu> {
        if !cfg!(target_os = "linux") {
            return Err(Error::environment("qemu-user runs only on Linux")
                .hint("use a device or Android's emulator through adb, or a Linux container"));
        }
        let name = format!("qemu-{}", abi.arch());
        let path =
            find_program(&[format!("{name}-static"), name.clone()], &[]).ok_or_else(|| {
                Error::environment(format!("neither {name}-static nor {name} is on PATH"))
                    .hint("install it, for example with `apt install qemu-user-static`")
            })?;
        Ok(Qemu { path, abi })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `7.2.22`
    pub fn version(&self) -> Result<String> {
        let mut process = Process::spawn(Command::new(&self.path).arg("--version"))?;
        process.finish(Limit::of(QUERY_TIMEOUT))?;
        let said = process.streams.both();
        let version = said.split_whitespace().skip_while(|word| *word != "version").nth(1);
        version.map(str::to_owned).ok_or_else(|| {
            Error::environment(format!("{} gave no version: {said}", self.path.display()))
                .hint("install qemu-user-static again")
        })
    }
}
