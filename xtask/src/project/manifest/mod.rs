//! The manifest: which files a bundle holds and where they come from.

mod edit;
mod image_table;
mod parse;
pub mod patterns;
mod place;
mod request;
pub mod root;
mod root_tables;
#[cfg(test)]
mod tests;
pub mod trim;
mod values;

use std::{fmt, str::FromStr};

pub use self::edit::{Editor, NewProbe, Output, Readiness, TablePlace};
pub use self::image_table::FIRST_FREE_PORT;
pub use self::parse::DEFAULT_MIN_SDK;
pub use self::request::{Placed, Request};
pub use super::command::CommandName;
use super::{
    app::App,
    budget::{Budgets, ReportSettings},
    probes::Probe,
};
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    project::plan::LaunchSettings,
    sources::{
        AlpineSettings, DebianSettings, PypiSettings,
        pin::{Pin, Placement},
    },
    support::error::{Error, Result},
};

#[derive(Debug, Clone)]
pub struct Manifest {
    pub abis: Vec<Abi>,
    pub min_sdk: u32,
    /// Where `fetch` stages.
    pub out: Option<String>,
    /// A mirror that `vendor` wrote.
    pub mirror: Option<String>,
    pub alpine: AlpineSettings,
    pub debian: DebianSettings,
    pub pypi: PypiSettings,
    /// The runtimes, in order of preference.
    pub runtimes: Vec<RuntimeName>,
    /// A spec for each file and ABI, the runtimes' files included.
    pub files: Vec<FileSpec>,
    /// A spec for each `[[package]]` table and ABI.
    pub packages: Vec<root::PackageSpec>,
    /// A spec for each `[[folder]]` table and ABI, then one for each ABI of the `[image]`.
    pub folders: Vec<root::FolderSpec>,
    pub trim: trim::Trim,
    /// The settings for every program, in the app and in probes.
    pub launch: LaunchSettings,
    pub app: Option<App>,
    /// The `[[probe]]` tables.
    pub probes: Vec<Probe>,
    app_probe: Option<Probe>,
    pub budgets: Budgets,
    pub report: ReportSettings,
}

/// A `[[file]]` table, for one ABI.
pub type FileSpec = Request<Library>;

/// A file's place in the library folder, and how programs use it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Library {
    pub name: LibName,
    pub provides: Vec<Soname>,
    /// A program's names on PATH.
    pub commands: Vec<CommandName>,
    /// Whether the starter starts the file, if it is a Linux program.
    pub starter: bool,
    pub data: bool,
    pub interpreter: Option<Interpreter>,
}

impl Placed for Library {
    fn placement(&self) -> Placement {
        Placement::File(self.name.clone())
    }
}

impl Library {
    pub fn named(name: LibName) -> Library {
        let (provides, commands) = Default::default();
        Library { name, provides, commands, starter: true, data: false, interpreter: None }
    }

    /// Whether `name` is the file's name or one of its commands.
    pub fn is_called(&self, name: &str) -> bool {
        self.name.as_str() == name || self.commands.iter().any(|command| command.as_str() == name)
    }
}

impl Manifest {
    /// The `[[probe]]` tables, then the probe that `[app]` implies.
    pub fn all_probes(&self) -> Vec<&Probe> {
        self.probes.iter().chain(&self.app_probe).collect()
    }

    /// Every file, then every folder.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        let files = self.files.iter().map(|file| file as &Request);
        files.chain(self.folders.iter().map(|folder| folder as &Request))
    }

    pub fn requests_mut(&mut self) -> impl Iterator<Item = &mut Request> {
        let files = self.files.iter_mut().map(|file| file as &mut Request);
        files.chain(self.folders.iter_mut().map(|folder| folder as &mut Request))
    }

    /// The request that `pin` is for; None for a package.
    pub fn request_of(&self, pin: &Pin) -> Option<&Request> {
        let key = Some(pin.key()).filter(|_| !pin.is_package())?;
        self.requests().find(|request| request.key() == key)
    }

    /// What is staged with `runtime`: the manifest's own files, then the runtime's.
    pub fn bundle(&self, runtime: Option<&RuntimeName>) -> Vec<&FileSpec> {
        let chosen = |file: &&FileSpec| file.runtime.is_none() || file.runtime.as_ref() == runtime;
        self.files.iter().filter(chosen).collect()
    }

    /// The files of one runtime or, for None, the manifest's own.
    pub fn files_of(&self, runtime: Option<&RuntimeName>) -> impl Iterator<Item = &FileSpec> {
        self.files.iter().filter(move |file| file.runtime.as_ref() == runtime)
    }

    pub fn packages_of(&self, abi: Abi) -> impl Iterator<Item = &root::PackageSpec> {
        self.packages.iter().filter(move |package| package.abi == abi)
    }

    pub fn folders_of(&self, abi: Abi) -> impl Iterator<Item = &root::FolderSpec> {
        self.folders.iter().filter(move |folder| folder.abi == abi)
    }

    /// The image, for the first ABI that has it.
    pub fn image(&self) -> Option<(&root::FolderSpec, &root::ImageSettings)> {
        self.abis.iter().find_map(|abi| self.image_of(*abi))
    }

    pub fn image_of(&self, abi: Abi) -> Option<(&root::FolderSpec, &root::ImageSettings)> {
        self.folders_of(abi).find_map(|folder| Some((folder, folder.image.as_ref()?)))
    }

    pub fn has_root(&self, abi: Abi) -> bool {
        self.packages_of(abi).next().is_some() || self.folders_of(abi).next().is_some()
    }

    /// Whether the roots' archives lie among the libraries, so that a device gets only its own.
    pub fn splits_archives(&self) -> bool {
        self.abis.len() > 1 && self.root_abis().next().is_some()
    }

    /// The ABIs that have packages or folders.
    pub fn root_abis(&self) -> impl Iterator<Item = Abi> {
        self.abis.iter().copied().filter(|abi| self.has_root(*abi))
    }

    /// The runtime that was asked for, else the first. A manifest without runtimes ignores `asked`,
    /// so that one JNIPACK_RUNTIME can be set for every project on a machine.
    pub fn runtime(&self, asked: Option<&RuntimeName>) -> Result<Option<&RuntimeName>> {
        let Some(asked) = asked.filter(|_| !self.runtimes.is_empty()) else {
            return Ok(self.runtimes.first());
        };
        self.runtimes.iter().find(|name| *name == asked).map(Some).ok_or_else(|| {
            let names: Vec<_> = self.runtimes.iter().map(RuntimeName::as_str).collect();
            Error::usage(format!("the manifest has no runtime `{asked}`"))
                .hint(format!("choose one of: {}", names.join(", ")))
        })
    }
}

/// A new PT_INTERP, `./libldmusl.so`: the bundle's loader, seen from the library folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interpreter(pub LibName);

impl FromStr for Interpreter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("./").ok_or_else(|| {
            format!("`{text}` is not in the library folder: write `./` and the loader's name, such as `./libldmusl.so`")
        })?;
        name.parse().map(Interpreter)
    }
}

impl fmt::Display for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "./{}", self.0)
    }
}

serde_as_text!(Interpreter);
