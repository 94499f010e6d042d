//! `jnipack completions`

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, output::Output};
use crate::support::error::Result;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  jnipack completions bash > ~/.local/share/bash-completion/completions/jnipack
  jnipack completions fish > ~/.config/fish/completions/jnipack.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, output: &Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "jnipack", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.result(&json!({ "script": script }), || script.to_string());
    Ok(())
}
