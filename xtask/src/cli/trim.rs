//! `jnipack trim`

use std::cmp::Reverse;

use super::{
    output::{Output, table},
    verify_device::{self, DeviceArgs},
};
use crate::{
    adopt::trim::{Trimmed, trim},
    context::Context,
    support::{
        error::Result,
        text::{one_line, some_of},
        units::{count, human_size},
    },
    tree::Saving,
};

/// Leave out what no command can reach, once the probes pass without it
#[derive(clap::Args)]
#[command(
    after_help = "The probes run as with --emulate, unless --serial names a device or this is not Linux.

Examples:
  jnipack trim --dry-run
  jnipack trim --with turn"
)]
pub struct Args {
    /// Search, probe and print, but write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

fn total(savings: &[Saving]) -> String {
    human_size(savings.iter().map(|saving| saving.size).sum())
}

/// Each reason, and below it its savings, the largest first.
fn savings_text(savings: &[Saving]) -> String {
    let mut savings = savings.to_vec();
    savings.sort_by_key(|saving| (saving.reason, Reverse(saving.size)));
    let mut rows = Vec::new();
    for group in savings.chunk_by(|a, b| a.reason == b.reason) {
        rows.push([total(group), group[0].reason.text().to_owned()]);
        rows.extend(group.iter().map(|it| [human_size(it.size), format!("  {}", it.entry)]));
    }
    table(&rows, &[0])
}

fn text(Trimmed { savings, opened, probes }: &Trimmed, dry_run: bool) -> String {
    let mut text = savings_text(savings);
    if !opened.is_empty() {
        text += &format!("the probes opened {}\n", one_line(&some_of(&Vec::from_iter(opened), 6)));
    }
    if let Some(failed) = probes.iter().find(|report| report.verdict().is_err()) {
        return text + &verify_device::text(failed);
    }
    let passed = count(probes.iter().map(|report| report.probes.len()).sum(), "probe");
    text + &match (savings.is_empty(), dry_run) {
        (true, _) => "nothing more can go".to_owned(),
        (false, true) => {
            format!("{passed} passed without these; [trim] would leave out {}", total(savings))
        }
        (false, false) => format!(
            "{passed} passed without these; [trim] now leaves out {} more, and `jnipack fetch` stages the rest",
            total(savings)
        ),
    }
}

pub fn run(mut args: Args, context: &Context, output: &Output) -> Result<()> {
    args.device.emulate |= args.device.serial.is_none() && cfg!(target_os = "linux");
    let mut trimmed = Trimmed::default();
    let outcome = trim(context, &args.device.into_options(), args.dry_run, &mut trimmed);
    if outcome.is_ok() || trimmed.probes.iter().any(|report| report.verdict().is_err()) {
        output.result(&trimmed, || text(&trimmed, args.dry_run));
    }
    outcome
}
