//! jnipack puts Linux programs into Android apps and proves that they will start.
//!
//! The command line is the interface; this library exists so that a workspace can offer it as its
//! own `xtask`.

mod checks;
mod cli;
mod error;
mod formats;
mod workflows;
mod world;

/// Runs the command in the process's arguments and returns its exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
