//! `jnipack add`

use super::output::{Output, findings_text, table};
use crate::{
    adopt::add::{AddOptions, add},
    android::names::{Abi, LibName},
    context::Context,
    support::{
        error::{Error, Result},
        finding::Severity,
        units::{count, human_size},
    },
};

/// Add a package's programs to the manifest, with every library that they need
#[derive(clap::Args)]
#[command(after_help = "Examples:
  jnipack add npm:@opencode/cli@2.2.5
  jnipack add alpine:ripgrep
  jnipack add https://example.org/tool-aarch64-musl.tar.gz --member tool
  jnipack add npm:bun --abi x86_64")]
pub struct Args {
    /// npm:PACKAGE[@VERSION], alpine:[BRANCH/REPOSITORY/]PACKAGE[=VERSION], an address, or path:FILE
    #[arg(value_name = "SOURCE")]
    source: String,
    /// Take only this file, by its path or name in the package [default: every program]
    #[arg(long, value_name = "FILE")]
    member: Vec<String>,
    /// Its name in jniLibs
    #[arg(long, value_name = "libNAME.so")]
    name: Option<LibName>,
    /// Only for this ABI, which the manifest gains if it lacks it [default: each of the manifest's]
    #[arg(long)]
    abi: Option<Abi>,
    /// The Alpine branch to search [default: the manifest's, else v3.22]
    #[arg(long)]
    branch: Option<String>,
    /// Check and print, but write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let Args { source, member: members, name, abi, branch, dry_run } = args;
    // Parsed here and not by clap, whose error would repeat an address with its password.
    let request = source.parse().map_err(|cause: String| Error::usage(cause))?;
    let mut added = add(context, &AddOptions { request, abi, members, name, branch, dry_run })?;
    added.findings.retain(|finding| finding.severity != Severity::Note && !finding.allowed);
    output.result(&added, || {
        if added.files.is_empty() {
            return "the manifest has it already, with everything that it needs".to_owned();
        }
        let rows: Vec<_> = (added.files.iter())
            .map(|file| {
                let provides =
                    file.provides.iter().map(|name| format!(" {name}")).collect::<String>();
                let provides =
                    if provides.is_empty() { provides } else { format!("for{provides}") };
                [
                    format!("{}/{}", file.abi, file.name),
                    human_size(file.size),
                    file.origin.to_string(),
                    provides,
                ]
            })
            .collect();
        let probe =
            added.probe.iter().map(|name| format!(" and a probe that runs `{name} --version`"));
        let summary = format!("{}{}", count(rows.len(), "file"), probe.collect::<String>());
        let summary = if dry_run {
            format!("would add {summary}")
        } else {
            format!("added {summary}; `jnipack fetch` stages them")
        };
        findings_text(&added.findings) + &table(&rows, &[1]) + &summary
    });
    Ok(())
}
