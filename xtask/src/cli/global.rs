//! The options that every command takes.

use std::{path::PathBuf, sync::Arc};

use clap::builder::FalseyValueParser;

use super::terminal::Terminal;
use crate::{formats::names::RuntimeName, workflows::context::Context};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// A manifest's path, or a built-in one's name [default: the nearest jnipack.toml, else opencode]
    #[arg(long, global = true, env = "JNIPACK_MANIFEST", value_name = "PATH_OR_NAME")]
    manifest: Option<String>,
    /// Use this runtime and no other
    #[arg(long, global = true, env = "JNIPACK_RUNTIME", value_name = "NAME")]
    runtime: Option<RuntimeName>,
    /// Where downloads are kept [default: jnipack in the user's cache folder]
    #[arg(long, global = true, env = "JNIPACK_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Use only the cache and mirrors that are folders
    #[arg(long, global = true, env = "JNIPACK_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Print the result as one JSON document
    #[arg(long, global = true, env = "JNIPACK_JSON", value_parser = FalseyValueParser::new())]
    pub json: bool,
}

impl Global {
    pub fn into_context(self) -> Context {
        Context {
            manifest: self.manifest,
            runtime: self.runtime,
            cache_dir: self.cache_dir,
            offline: self.offline,
            events: Arc::new(Terminal::default()),
        }
    }
}
