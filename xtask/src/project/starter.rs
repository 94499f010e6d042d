//! The starter's binaries, which jnipack carries, so that no manifest or lock names them.

use crate::{
    android::names::{Abi, LibName},
    checks::starter::FILE_NAME,
    support::digest::Content,
};

pub const LICENSE: &str = env!("CARGO_PKG_LICENSE");

pub fn name() -> LibName {
    FILE_NAME.parse().expect("it has the form lib*.so")
}

pub fn bytes(abi: Abi) -> &'static [u8] {
    match abi {
        Abi::Arm64 => include_bytes!("../../../gradle-shim/starter/arm64-v8a/libjnipack.so"),
        Abi::X86_64 => include_bytes!("../../../gradle-shim/starter/x86_64/libjnipack.so"),
    }
}

pub fn content(abi: Abi) -> Content {
    Content::of(bytes(abi))
}
