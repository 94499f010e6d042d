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
