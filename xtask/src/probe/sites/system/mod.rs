//! A stand-in for Android's /system/bin: static builds of mksh and toybox, which `build` remakes.
//! It never ships in an app.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, symlink},
    path::Path,
};

use crate::android::{commands, names::Abi};

fn programs(abi: Abi) -> [(&'static str, &'static [u8]); 2] {
    match abi {
        Abi::Arm64 => {
            [("sh", include_bytes!("arm64-v8a/sh")), ("toybox", include_bytes!("arm64-v8a/toybox"))]
        }
        Abi::X86_64 => {
            [("sh", include_bytes!("x86_64/sh")), ("toybox", include_bytes!("x86_64/toybox"))]
        }
    }
}

/// Writes sh, toybox and a link for each command into `folder`, which becomes /system/bin.
pub fn install(abi: Abi, folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for (name, bytes) in programs(abi) {
        let mut file =
            OpenOptions::new().write(true).create_new(true).mode(0o755).open(folder.join(name))?;
        file.write_all(bytes)?;
    }
    commands::of_toybox().try_for_each(|command| symlink("toybox", folder.join(command)))
}
