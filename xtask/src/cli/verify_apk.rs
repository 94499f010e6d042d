//! `jnipack verify`, given an APK or an AAB

use std::path::Path;

use super::output::Output;
use crate::{
    error::{Error, Result},
    workflows::context::Context,
};

#[derive(clap::Args, Default, PartialEq)]
pub struct Options {}

pub fn run(archive: &Path, _options: Options, _context: &Context, _output: &Output) -> Result<()> {
    Err(Error::usage(format!("{} is not a folder", archive.display())))
}
