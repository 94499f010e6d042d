//! Programs on this machine, under an app's rules.

#[cfg(target_os = "linux")]
mod binfmt;
#[cfg(target_os = "linux")]
mod census;
#[cfg(target_os = "linux")]
mod command;
#[cfg(target_os = "linux")]
mod contents;
#[cfg(target_os = "linux")]
mod family;
#[cfg(target_os = "linux")]
mod folder;
#[cfg(target_os = "linux")]
mod isolation;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod kept_root;
#[cfg(target_os = "linux")]
mod kernel_files;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod page_size;
pub mod qemu;
#[cfg(target_os = "linux")]
mod referee;
#[cfg(target_os = "linux")]
mod root;
#[cfg(target_os = "linux")]
mod running;
#[cfg(target_os = "linux")]
mod shared_storage;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
mod terminal;

use std::process::ExitCode;

use self::qemu::{Emulation, Qemu};
use super::{LocalFile, Site, enforced::Enforcement, share::Share};
use crate::{
    android::{api_level::ApiLevel, names::Abi},
    support::{error::Result, store::Store},
};

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
pub struct SandboxOptions {
    pub abi: Abi,
    pub level: ApiLevel,
    /// None to run natively.
    pub qemu: Option<Qemu>,
    pub emulation: Emulation,
    pub purpose: Purpose,
    /// Where a large root is kept between runs, and the project's name there.
    pub store: Option<(Store, String)>,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
pub enum Purpose {
    /// Any number of starts, each in folders of its own.
    Probes,
    /// One start, which sees these folders of this machine.
    Run(Vec<Share>),
}

/// The app's private folder.
pub const DATA_FOLDER: &str = "/data/data/jnipack.probe";

/// A site whose library folder holds `files`.
#[cfg(target_os = "linux")]
pub fn site(options: SandboxOptions, files: &[LocalFile]) -> Result<Box<dyn Site>> {
    Ok(Box::new(site::AppSandbox::new(options, files)?))
}

#[cfg(not(target_os = "linux"))]
pub fn site(_: SandboxOptions, _: &[LocalFile]) -> Result<Box<dyn Site>> {
    unreachable!("qemu is needed on this system, and is never found")
}

/// What this machine lets a sandbox enforce.
pub fn enforceable() -> Result<Enforcement> {
    #[cfg(target_os = "linux")]
    return Ok(isolation::Isolation::find(&folder::SiteFolder::new()?)?.enforcement());
    #[cfg(not(target_os = "linux"))]
    Err(qemu::needs_linux())
}

/// jnipack starts itself again, under other names, for the sandbox's own processes.
/// None if this is not one of them.
pub fn run_own_process() -> Option<ExitCode> {
    #[cfg(target_os = "linux")]
    {
        let mut words = std::env::args_os();
        let run = match words.next()?.to_str()? {
            keeper::PROCESS_NAME => keeper::run,
            folder::CLEANER_NAME => folder::run_cleaner,
            _ => return None,
        };
        let status = run(words.next()?.as_ref()).unwrap_or_else(|error| {
            eprintln!("{}{error}", keeper::ERROR_PREFIX);
            125
        });
        Some(status.into())
    }
    #[cfg(not(target_os = "linux"))]
    None
}
