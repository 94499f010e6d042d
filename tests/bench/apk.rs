//! How long `apk` takes.

pub fn run() {}
