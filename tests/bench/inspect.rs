//! How long `inspect` takes.

pub fn run() {}
