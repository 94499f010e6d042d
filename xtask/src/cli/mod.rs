//! The command line: a short file for each command.

mod add;
mod apk;
mod cache;
mod completions;
mod doctor;
mod fetch;
mod global;
mod gradle;
mod init;
mod inspect;
mod install;
mod outdated;
mod output;
mod release;
mod remove;
mod report;
mod run;
mod terminal;
mod trim;
mod update;
mod usage;
mod vendor;
mod verify;
mod verify_device;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::{global::Global, output::Output};
use crate::{context::Context, support::error::Result};

/// Puts Linux programs into an Android app and proves that they will start.
#[derive(Parser)]
#[command(name = "jnipack", version, after_help = "Example:\n  jnipack init && jnipack install")]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Fetch(fetch::Args),
    Verify(verify::Args),
    Inspect(inspect::Args),
    VerifyDevice(verify_device::Args),
    Run(run::Args),
    Apk(apk::Args),
    Install(install::Args),
    Report(report::Args),
    Release(Box<release::Args>),
    Init(init::Args),
    Add(add::Args),
    Remove(remove::Args),
    Trim(trim::Args),
    Outdated(outdated::Args),
    Update(update::Args),
    Vendor(vendor::Args),
    Cache(cache::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Gradle(gradle::Args),
}

pub fn run() -> ExitCode {
    // Windows' shells leave wildcards to the program.
    #[cfg(windows)]
    let arguments = wild::args_os();
    #[cfg(not(windows))]
    let arguments = std::env::args_os();
    let parsed = <Cli as clap::CommandFactory>::command()
        .try_get_matches_from(arguments)
        .and_then(|matches| Ok((clap::FromArgMatches::from_arg_matches(&matches)?, matches)));
    let (Cli { global, command }, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return usage::print(&error),
    };
    let output = &Output::new(matches.subcommand_name().unwrap_or_default(), global.json);
    let context = usage::refuse_stray_password().and_then(|()| global.into_context());
    output.finish(context.and_then(|context| dispatch(command, &context, output)))
}

fn dispatch(command: Command, context: &Context, output: &Output) -> Result<()> {
    match command {
        Command::Fetch(args) => fetch::run(args, context, output),
        Command::Verify(args) => verify::run(args, context, output),
        Command::Inspect(args) => inspect::run(args, context, output),
        Command::VerifyDevice(args) => verify_device::run(args, context, output),
        Command::Run(args) => run::run(args, context, output),
        Command::Apk(args) => apk::run(args, context, output),
        Command::Install(args) => install::run(args, context, output),
        Command::Report(args) => report::run(args, context, output),
        Command::Release(args) => release::run(*args, context, output),
        Command::Init(args) => init::run(args, context, output),
        Command::Add(args) => add::run(args, context, output),
        Command::Remove(args) => remove::run(args, context, output),
        Command::Trim(args) => trim::run(args, context, output),
        Command::Outdated(args) => outdated::run(args, context, output),
        Command::Update(args) => update::run(args, context, output),
        Command::Vendor(args) => vendor::run(args, context, output),
        Command::Cache(args) => cache::run(args, context, output),
        Command::Doctor(args) => doctor::run(args, context, output),
        Command::Gradle(args) => gradle::run(args, context, output),
        Command::Completions(args) => completions::run(args, output),
    }
}
