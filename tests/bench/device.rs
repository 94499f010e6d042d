//! How long `device` takes.

pub fn run() {}
