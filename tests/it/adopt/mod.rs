mod add;
mod builds;
mod doctor;
mod help;
mod init;
mod packages;
mod shim;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trim;
mod wheels;
