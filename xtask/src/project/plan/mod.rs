//! How programs are started, as data in the record. The launcher, adb and the emulator only fill in
//! the placeholders.

mod image;
mod os_release;
mod program;
pub mod root;
mod template;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{
    image::ImagePlan,
    program::ProgramPlan,
    template::{Folders, Template, VariableName},
};
use super::{
    command::CommandName,
    record::{Recorded, RecordedImage, Root},
};
use crate::{
    android::names::Abi,
    checks::{links::LinkedFile, listing::RootPath, role::Role},
    support::digest::{Content, Sha256},
};

/// How to start one ABI's programs. Without the starter, only `links` and `programs` are set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchPlan {
    /// The folders to create, besides the parents of links and files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<Template>,
    /// Each link, and its target.
    pub links: BTreeMap<Template, Template>,
    /// Each file, and its text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<Template, Template>,
    /// Where the site writes the certificates that it trusts, as PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificates: Option<Template>,
    /// Where the site writes those certificates as a Java keystore, if a package brings Java.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub java_keystore: Option<Template>,
    /// How to start each program, by its file name and by each of its commands.
    pub programs: BTreeMap<String, ProgramPlan>,
    /// The archive to unpack into the root. The plan's folders, links and files override it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<RootArchive>,
    /// The files of the project's `path` folders, to unpack after `archive`. The two share only folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_archive: Option<RootArchive>,
    /// The archives' commands and their paths, for `any_path`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub commands: BTreeMap<CommandName, RootPath>,
    /// Starts the file whose path the caller appends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub any_path: Option<ProgramPlan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<ImagePlan>,
}

/// A tar that holds files of the root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RootArchive {
    /// The archive's file name, which tells whether it lies among the assets or the libraries.
    pub asset: String,
    pub size: u64,
    pub sha256: Sha256,
}

impl RootArchive {
    /// The name of the archive of downloads, or of the project's own files. Android splits only
    /// libraries by ABI, so the archives of a bundle that `is_split` are named as those.
    pub fn file_name(abi: Abi, is_own: bool, is_split: bool) -> String {
        let name = format!("jnipack-{abi}{}.tar", if is_own { "-own" } else { "" });
        if is_split { format!("lib{name}.so") } else { name }
    }

    /// The ABI in whose library folder an archive of this name lies. None for any other name.
    pub fn library_abi(name: &str) -> Option<Abi> {
        let abi = name.strip_prefix("libjnipack-")?.strip_suffix(".tar.so")?;
        abi.strip_suffix("-own").unwrap_or(abi).parse().ok()
    }

    /// Whether jnipack would give it this name. An edited record must not lead to another file.
    pub fn has_usual_name(&self, abi: Abi, is_own: bool) -> bool {
        [false, true].into_iter().any(|it| self.asset == RootArchive::file_name(abi, is_own, it))
    }

    pub fn content(&self) -> Content {
        Content { size: self.size, sha256: self.sha256 }
    }
}

pub type Environment = BTreeMap<VariableName, Template>;

/// What the manifest says of every program.
#[derive(Debug, Clone, Default)]
pub struct LaunchSettings {
    /// Variables that override the defaults.
    pub env: Environment,
    pub run_downloaded: bool,
    /// Where programs start, if not in the home folder or where an image says.
    pub working_dir: Option<RootPath>,
}

/// What the manifest and the root together say of every program.
struct Surroundings<'a> {
    settings: &'a LaunchSettings,
    has_root: bool,
    image: Option<&'a RecordedImage>,
}

fn in_libs(name: &str) -> Template {
    Template(format!("{{libs}}/{name}"))
}

impl Recorded {
    fn in_libs(&self) -> Template {
        in_libs(self.name.as_str())
    }

    fn linked(&self) -> LinkedFile<'_> {
        LinkedFile {
            name: self.name.as_str(),
            role: self.role,
            is_glibc_loader: self.glibc,
            provides: &self.provides,
            commands: self.commands.iter().map(CommandName::as_str).collect(),
            loader_path: self.loader_path.as_deref(),
        }
    }
}

impl LaunchPlan {
    /// The archives, in the order in which they are unpacked.
    pub fn archives(&self) -> impl Iterator<Item = &RootArchive> {
        self.archive.iter().chain(&self.own_archive)
    }

    pub fn new(
        abi: Abi,
        files: &[&Recorded],
        root: Option<&Root>,
        settings: &LaunchSettings,
    ) -> LaunchPlan {
        let mut plan = LaunchPlan {
            archive: root.map(|root| root.recorded.archive.clone()),
            own_archive: root.and_then(|root| root.recorded.own_archive.clone()),
            ..LaunchPlan::default()
        };
        let image = root.and_then(|root| root.recorded.image.as_ref());
        let around = &Surroundings { settings, has_root: root.is_some(), image };
        let all_linked: Vec<_> = files.iter().map(|file| file.linked()).collect();
        for (file, linked) in files.iter().zip(&all_linked) {
            // musl finds a library by its file name alone.
            for name in &file.provides {
                plan.links.insert(Template(format!("{{links}}/{name}")), file.in_libs());
            }
            let packaged = root.filter(|_| file.starter).map(|_| root::usual_loader(abi, linked));
            let loader = linked.loader(&all_linked).map(in_libs).or(packaged);
            for command in file.commands.iter().map(Some).chain([None]) {
                let name = command.map_or(file.name.as_str(), CommandName::as_str);
                if let Some(program) = ProgramPlan::new(file, command, loader.clone(), around) {
                    plan.programs.insert(name.to_owned(), program);
                }
            }
        }
        if files.iter().any(|file| file.role == Role::Starter) {
            root::lay_out(&mut plan, abi, &all_linked);
            root::describe_system(&mut plan, root);
            plan.java_keystore = root.and_then(root::java_keystore);
            plan.any_path = Some(ProgramPlan::through_starter(None, Vec::new(), around));
            if let Some(image) = image {
                image::add(&mut plan, abi, image, around);
            }
        }
        plan.commands = root.map(|root| root.commands.clone()).unwrap_or_default();
        plan.commands.retain(|name, _| !plan.programs.contains_key(name.as_str()));
        plan
    }
}
