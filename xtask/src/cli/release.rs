//! `jnipack release`

use super::output::Output;
use crate::{
    error::{Error, Result},
    workflows::context::Context,
};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context, _output: &Output) -> Result<()> {
    Err(Error::usage("this build has no such command"))
}
