//! Turns what is not reached into entries for `[trim]`, each with its size and its reason.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{
    apply::matching,
    kinds,
    packages::{PackageId, Packages},
    reach::{File, Reach, Use},
};
use crate::{
    project::manifest::{
        patterns::Pattern,
        trim::{Trim, TrimEntry},
    },
    support::paths::{folder_of, split},
    tree::{input::TreeInput, nodes::Nodes},
};

/// A smaller file of a package that stays is not worth a line.
const LEAST_LISTED: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Installers,
    GraphicsDrivers,
    CharacterSets,
    Unreached,
}

impl Reason {
    pub fn text(self) -> &'static str {
        match self {
            Reason::Installers => "only installers need it, and none runs in an app",
            Reason::GraphicsDrivers => {
                "graphics drivers and their libraries: an app's programs have no display or GPU"
            }
            Reason::CharacterSets => "glibc's character sets: nothing calls iconv",
            Reason::Unreached => "nothing that stays links to it, names it or opened it",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Saving {
    #[serde(flatten)]
    pub entry: TrimEntry,
    /// Its bytes on disk.
    pub size: u64,
    pub reason: Reason,
}

/// What the user starts, apart from what the tree itself shows.
pub struct Starts<'a> {
    /// The manifest's `[[file]]`s.
    pub programs: &'a [&'a [u8]],
    /// The command lines and variables of the probes, the app and the image.
    pub words: &'a str,
    /// The paths that a probe opened.
    pub opened: &'a BTreeSet<String>,
}

pub struct Survey {
    /// All that could go, whether or not `[trim]` lists it.
    pub savings: Vec<Saving>,
    /// The whole tree's bytes.
    pub size: u64,
    used_packages: HashSet<String>,
    reached_paths: Vec<String>,
}

impl Survey {
    /// Whether the entry would take something that is reached.
    pub fn needs(&self, entry: &TrimEntry) -> bool {
        match entry {
            TrimEntry::Package(name) => self.used_packages.contains(name),
            TrimEntry::Path(pattern) => {
                let matcher = Pattern::matcher([pattern]);
                self.reached_paths.iter().any(|path| matcher.matched(&path[1..], false).is_ignore())
            }
        }
    }
}

/// A pattern for a file that outlives a change of its version.
fn pattern_for(path: &str) -> Pattern {
    let exact = |path: &str| Pattern::exact(&path[1..]).to_string();
    let pattern = match split(path).1.split_once(".so") {
        _ if kinds::is_charset_module(path) => exact(folder_of(path)) + "/*.so",
        Some((stem, _)) => exact(&format!("{}/{stem}.so", folder_of(path))) + "*",
        None => exact(path),
    };
    kinds::for_any_abi(&pattern).parse().expect("every special character is escaped")
}

/// The reason for each unused package: that of the first installer or driver that depends on it.
fn reasons(reach: &Reach, packages: &Packages) -> BTreeMap<PackageId, Reason> {
    let mut reasons = BTreeMap::new();
    for reason in [Reason::Installers, Reason::GraphicsDrivers, Reason::Unreached] {
        let is_first = |id: &PackageId| match reason {
            Reason::Installers => reach.is_installer(*id),
            Reason::GraphicsDrivers => reach.is_drivers(*id),
            _ => true,
        };
        let first = (0..packages.all.len()).filter(is_first);
        for id in packages.with_dependencies(first, |id| reach.uses[id] == Use::None) {
            reasons.entry(id).or_insert(reason);
        }
    }
    reasons
}

fn savings(reach: &Reach, packages: &Packages) -> Vec<Saving> {
    let reasons = reasons(reach, packages);
    let of_package = |file: &File| file.package.and_then(|id| Some((id, *reasons.get(&id)?)));
    let is_worth_listing = |file: &File| {
        file.is_elf && (file.bytes.len() >= LEAST_LISTED || kinds::is_charset_module(file.path))
    };
    let mut goes: Vec<_> = (reach.files.iter().zip(&reach.is_reached))
        .map(|(file, is_reached)| {
            !is_reached && (of_package(file).is_some() || is_worth_listing(file))
        })
        .collect();
    // A small file that stayed would keep all that it links to.
    let stuck = |goes: &[bool]| {
        let is_stuck =
            |id: &usize| !goes[*id] && reach.files[*id].links_to.iter().any(|to| goes[*to]);
        Some(Vec::from_iter((0..goes.len()).filter(is_stuck))).filter(|it| !it.is_empty())
    };
    while let Some(ids) = stuck(&goes) {
        ids.into_iter().for_each(|id| goes[id] = true);
    }
    let mut found = BTreeMap::new();
    for (file, _) in
        reach.files.iter().zip(goes).filter(|(file, goes)| *goes && !kinds::is_licence(file.path))
    {
        let (entry, reason) = match of_package(file) {
            Some((id, reason)) => (TrimEntry::Package(packages.all[id].name.to_owned()), reason),
            None if kinds::is_charset_module(file.path) => {
                (TrimEntry::Path(pattern_for(file.path)), Reason::CharacterSets)
            }
            None if kinds::is_driver(file.path) => {
                (TrimEntry::Path(pattern_for(file.path)), Reason::GraphicsDrivers)
            }
            None => (TrimEntry::Path(pattern_for(file.path)), Reason::Unreached),
        };
        found.entry(entry).or_insert((0, reason)).0 += file.bytes.len() as u64;
    }
    found.into_iter().map(|(entry, (size, reason))| Saving { entry, size, reason }).collect()
}

pub fn survey(
    inputs: &[TreeInput],
    nodes: &Nodes,
    packages: &Packages,
    trim: &Trim,
    starts: &Starts,
) -> Survey {
    let mut reach = Reach::new(nodes, packages, |input| inputs[input].is_own);
    reach.start();
    for (id, package) in packages.all.iter().enumerate() {
        if trim.keeps_package(package.name) {
            reach.keep(id);
        }
    }
    // A kept character set needs no others, and `apply` spares it from their common pattern.
    let kept =
        matching(nodes, &trim.keep).into_iter().filter(|path| !kinds::is_charset_module(path));
    for path in kept.chain(starts.opened.iter().map(String::as_str)) {
        nodes
            .follow(path)
            .and_then(|real| reach.file_at(&real))
            .into_iter()
            .for_each(|id| reach.reach(id));
    }
    reach.spread(starts.programs, starts.words);

    let used = packages.all.iter().zip(&reach.uses).filter(|(_, used)| **used != Use::None);
    let reached = reach
        .files
        .iter()
        .zip(&reach.is_reached)
        .filter(|(file, is_reached)| **is_reached && file.is_elf);
    let mut survey = Survey {
        savings: Vec::new(),
        size: reach.files.iter().map(|file| file.bytes.len() as u64).sum(),
        used_packages: used.map(|(package, _)| package.name.to_owned()).collect(),
        reached_paths: reached.map(|(file, _)| file.path.to_owned()).collect(),
    };
    survey.savings =
        savings(&reach, packages).into_iter().filter(|it| !survey.needs(&it.entry)).collect();
    survey
}
