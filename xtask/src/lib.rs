//! jnipack puts Linux programs into Android apps and proves that they will start.
//!
//! The command line is the interface; this library exists so that a workspace can offer it as its
//! own `xtask`.

#[macro_use]
mod support;

mod adopt;
mod android;
mod apk;
mod app;
mod bundle;
mod checks;
mod cli;
mod context;
mod elf;
mod fetch;
mod inspect;
mod install;
mod probe;
mod project;
mod release;
mod report;
mod sources;
mod tree;
mod upkeep;

/// Runs the command in the process's arguments and returns its exit code.
pub fn run() -> std::process::ExitCode {
    probe::sites::sandbox::run_own_process().unwrap_or_else(cli::run)
}
