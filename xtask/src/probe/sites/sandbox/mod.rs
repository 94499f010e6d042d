//! Programs on this machine.

#[cfg(target_os = "linux")]
pub mod binfmt;
#[cfg(target_os = "linux")]
pub mod emulator;
#[cfg(target_os = "linux")]
pub mod family;
#[cfg(target_os = "linux")]
pub mod page_size;
pub mod qemu;

use self::qemu::{Emulation, Qemu};
use super::{LocalFile, Site};
use crate::support::error::Result;

/// A site whose library folder holds `files` and nothing else.
#[cfg(target_os = "linux")]
pub fn site(
    qemu: Option<Qemu>,
    files: &[LocalFile],
    emulation: Emulation,
) -> Result<Box<dyn Site>> {
    Ok(Box::new(emulator::Emulator::new(qemu, files, emulation)?))
}

#[cfg(not(target_os = "linux"))]
pub fn site(_: Option<Qemu>, _: &[LocalFile], _: Emulation) -> Result<Box<dyn Site>> {
    unreachable!("qemu is needed on this system, and is never found")
}
