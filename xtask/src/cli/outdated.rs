//! `jnipack outdated`

use serde_json::json;

use super::output::{Output, table};
use crate::{
    context::Context,
    support::error::Result,
    upkeep::outdated::{Freshness, PinStatus, outdated, verdict},
};

/// List newer versions, and pins that upstream has dropped
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  jnipack outdated\n  jnipack outdated --check --runtime alpine"
)]
pub struct Args {
    /// Fail unless every pin is known to be current
    #[arg(long)]
    check: bool,
}

fn row(pin: &PinStatus) -> [String; 3] {
    let files: Vec<_> = pin.files.iter().map(|name| format!("{}/{name}", pin.abi)).collect();
    let status = match (pin.status, pin.newest.as_ref().and_then(|it| it.version())) {
        (Freshness::Unknown, _) => "unknown".to_owned(),
        (Freshness::Dropped, Some(version)) => format!("dropped; upstream has {version}"),
        (Freshness::Dropped, None) => "dropped".to_owned(),
        (_, Some(version)) => format!("newer: {version}"),
        (_, None) => "current".to_owned(),
    };
    [files.join(" "), pin.package.to_string(), status]
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let pins = outdated(context)?;
    output.result(&json!({ "packages": pins }), || {
        let mut causes: Vec<_> = pins.iter().flat_map(|it| &it.cause).collect();
        causes.dedup();
        let causes: String = causes.iter().map(|cause| format!("unknown: {cause}\n")).collect();
        let can_move = pins.iter().any(|it| it.newest.is_some());
        let next = if can_move { "`jnipack update [NAME]` re-pins them" } else { "" };
        table(&pins.iter().map(row).collect::<Vec<_>>(), &[]) + &causes + next
    });
    verdict(&pins, args.check)
}
