//! `jnipack install`

use std::path::PathBuf;

use super::output::{Output, findings_text};
use crate::{
    context::Context,
    install::{InstallOptions, install},
    probe::sites::Adb,
    project::probes::MAX_TIMEOUT,
    support::{error::Result, units::human_size},
};

/// Build the manifest's app with the debug key, install it, start it and follow its log
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  jnipack init opencode && jnipack install\n  jnipack install --serial emulator-5554 --no-follow"
)]
pub struct Args {
    /// The device to use [default: ANDROID_SERIAL, else the only one]
    #[arg(long)]
    serial: Option<String>,
    /// Where to stage [default: the manifest's `out`, else jniLibs]
    #[arg(long, value_name = "DIR")]
    libs: Option<PathBuf>,
    /// Return once the app has started, as --json does
    #[arg(long)]
    no_follow: bool,
    /// How long each adb call may take, apart from moving files
    #[arg(long, env = "JNIPACK_ADB_TIMEOUT", value_name = "SECONDS")]
    #[arg(default_value_t = Adb::DEFAULT_SECONDS, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TIMEOUT)))]
    adb_timeout: u32,
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let mut project = context.project()?;
    let libs = project.libs(args.libs.as_deref());
    let options = InstallOptions { libs, serial: args.serial, adb_timeout: args.adb_timeout };
    let (installed, log) = install(context, &mut project, options)?;
    output.result(&installed, || {
        format!(
            "{}installed and started {} ({}) on {}",
            findings_text(&installed.findings),
            installed.app.package,
            human_size(installed.size),
            installed.serial
        )
    });
    if args.no_follow || output.is_json() {
        return Ok(());
    }
    context.events.status("following its log; Ctrl-C ends this and leaves the app running");
    log.follow(|line| output.line(line))
}
