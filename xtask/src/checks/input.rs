//! What the checks are given.

use std::collections::BTreeMap;

use super::listing::{RootListing, RootPath};
use crate::{
    android::{
        api_level::ApiLevel,
        manifest::AppManifest,
        names::{Abi, Soname},
    },
    support::{
        finding::{Allowance, Code},
        paths::folders_above,
    },
};

/// The files of one ABI's library folder.
pub struct CheckInput<'a> {
    pub abi: Abi,
    pub files: Vec<InputFile<'a>>,
    /// The root's contents. None for a bundle without packages and folders.
    pub root: Option<&'a InputRoot>,
    pub platform: Platform<'a>,
}

/// The Android releases and the app in which the files must load.
#[derive(Clone, Copy)]
pub struct Platform<'a> {
    /// The oldest supported release.
    pub min_sdk: ApiLevel,
    /// The app's manifest. None until the files are in an app.
    pub app: Option<&'a AppManifest>,
}

impl Platform<'_> {
    pub fn from_api(min_sdk: u32) -> Self {
        Platform { min_sdk: ApiLevel(min_sdk), app: None }
    }
}

/// What packages and folders put into the programs' root.
#[derive(Debug, Clone, Default)]
pub struct InputRoot {
    pub listing: RootListing,
    /// The package or folder that owns each script, keyed by command path or folder path.
    pub owners: BTreeMap<RootPath, Owner>,
    pub image: Option<InputImage>,
}

/// How the image at the bottom of the root is started.
#[derive(Debug, Clone, Default)]
pub struct InputImage {
    pub owner: Owner,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub healthcheck: Vec<String>,
    pub working_dir: String,
    pub volumes: Vec<String>,
    /// The folders of its PATH.
    pub command_folders: Vec<String>,
    /// Those of its LD_LIBRARY_PATH, then those that its loader is told of.
    pub library_folders: Vec<String>,
}

impl InputRoot {
    /// The owner of a path, or of the nearest folder above it that has one, or else the image.
    pub fn owner_of(&self, path: &RootPath) -> Option<&Owner> {
        self.owners
            .get(path)
            .or_else(|| folders_above(path.as_str()).find_map(|it| self.owners.get(it)))
            .or(self.image.as_ref().map(|image| &image.owner))
    }
}

/// The package or folder that a file of the root comes from.
#[derive(Debug, Clone, Default)]
pub struct Owner {
    /// A package's name, or a folder's path.
    pub name: String,
    /// The manifest names this owner itself; false for a dependency.
    pub is_requested: bool,
    pub allow: Vec<Allowance>,
}

pub struct InputFile<'a> {
    /// Its path from the library folder, with `/` between parts.
    pub name: String,
    pub bytes: &'a [u8],
    /// What the manifest says of the file; None for a file that jnipack did not stage.
    pub declared: Option<Declared>,
}

#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub provides: Vec<Soname>,
    pub data: bool,
    pub allow: Vec<Allowance>,
    /// The starter starts this file, if it is a Linux program.
    pub starter: bool,
    pub commands: Vec<String>,
    /// The file's first path in the root and its owner, if it comes from a package or a folder.
    pub in_root: Option<(RootPath, Owner)>,
}

impl Owner {
    pub fn allows(&self, code: Code, plugin: Option<&str>) -> bool {
        self.allow.iter().any(|allowance| allowance.covers(code, plugin))
    }

    /// False for the image at `/`, which is judged as a package is: much of it is never used.
    pub fn is_folder(&self) -> bool {
        self.name.starts_with('/') && self.name != "/"
    }

    pub fn is_from_npm(&self) -> bool {
        self.name.starts_with("npm:")
    }
}
