//! `jnipack doctor`

use serde_json::json;

use super::output::Output;
use crate::{
    adopt::doctor::{Examined, Health, examine},
    context::Context,
    support::{
        error::{Error, Result},
        units::count,
    },
};

/// Check the manifest, the cache, proxies, mirrors, adb, devices and qemu
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jnipack doctor")]
pub struct Args {}

fn line(Examined { subject, status, detail, fix }: &Examined) -> String {
    let status = format!("{status:?}").to_lowercase();
    let fix: String = fix.iter().map(|fix| format!("{:19}fix: {fix}\n", "")).collect();
    format!("{status:9}{subject:10}{detail}\n{fix}")
}

pub fn run(_: Args, context: &Context, output: &Output) -> Result<()> {
    let checks = examine(context)?;
    output.result(&json!({ "checks": checks }), || checks.iter().map(line).collect());
    match checks.iter().filter(|check| check.status == Health::Error).count() {
        0 => Ok(()),
        errors => {
            Err(Error::environment(format!("{} would stop `fetch`", count(errors, "problem"))))
        }
    }
}
