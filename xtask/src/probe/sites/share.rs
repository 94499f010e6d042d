//! A folder of this machine that `run --emulate` shows to the program.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use super::{Invocation, Scratch};
use crate::{
    checks::{
        listing::{RootPath, is_mapped},
        starter::{OWN_PREFIX, is_lent_to_image},
    },
    support::{
        error::{Error, Result},
        paths::{merged, top_name},
    },
};

const DEFAULT_PATH: &str = "/work";
/// A share there would hide what the sandbox itself provides.
const PROVIDED_FOLDERS: [&str; 7] = ["data", "dev", "proc", "sdcard", "storage", "sys", "system"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    pub folder: PathBuf,
    pub place: SharePlace,
}

/// Where the program sees a share.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SharePlace {
    Home,
    Path(RootPath),
}

fn androids_own(top: &str) -> String {
    format!("/{top} is Android's own; give another path, or `~` for the home")
}

impl FromStr for Share {
    type Err = String;

    /// `DIR[:PATH]`. A colon that no `/` or `~` follows is part of the folder's name.
    fn from_str(text: &str) -> Result<Self, String> {
        let split = text.rsplit_once(':').filter(|(_, path)| path.starts_with(['/', '~']));
        let (folder, path) = split.unwrap_or((text, DEFAULT_PATH));
        let path = path.strip_suffix('/').unwrap_or(path);
        let top = top_name(path);
        let place = if path == "~" || path == Scratch::of_sandbox_run().home {
            SharePlace::Home
        } else if PROVIDED_FOLDERS.contains(&top) && !is_lent_to_image(path) {
            return Err(androids_own(top));
        } else if top.starts_with(OWN_PREFIX) {
            return Err(format!("/{top} is the launcher's own; give another path"));
        } else {
            SharePlace::Path(path.parse()?)
        };
        let folder = fs_err::canonicalize(folder).map_err(|error| error.to_string())?;
        if !folder.is_dir() {
            return Err(format!(
                "{} is not a folder; share the one that holds it",
                folder.display()
            ));
        }
        Ok(Share { folder, place })
    }
}

impl Share {
    /// Whether the program's `path` lies in it.
    pub fn holds(&self, path: &str) -> bool {
        matches!(&self.place, SharePlace::Path(at) if Path::new(path).starts_with(at.as_str()))
    }

    /// Where it is mounted, among the sandbox's paths.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
    pub fn mount_point(&self, invocation: &Invocation) -> Result<String> {
        let Invocation { scratch, setup, uses_starter, .. } = invocation;
        let SharePlace::Path(path) = &self.place else { return Ok(scratch.home.clone()) };
        let path = path.as_str();
        if *uses_starter && (is_mapped(path) || setup.has_image() && is_lent_to_image(path)) {
            return Ok(format!("{}{}", scratch.root, merged(path)));
        }
        if PROVIDED_FOLDERS.contains(&top_name(path)) {
            return Err(Error::usage(androids_own(top_name(path))));
        }
        Ok(path.to_owned())
    }
}
