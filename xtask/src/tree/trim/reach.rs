//! Which files a command of the user's can reach.
//!
//! All that is no package's is reached, and so is every package that the manifest names. From there
//! the search follows links, the names that files hold, and each dependency that no link explains.
//! A package of which anything is reached keeps its data and its plug-ins, so an interpreter keeps its
//! modules whether or not anything names them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::{
    kinds,
    mentions::{Name, Search},
    packages::{PackageId, Packages, linked_names},
};
use crate::{
    checks::{listing::shebang, shebang::is_for_shell},
    support::paths::{folder_of, is_within, split},
    tree::{
        contents::FileKind,
        nodes::{Node, Nodes},
    },
};

/// The only way to glibc's modules for character sets, apart from its own `iconv`.
const ICONV: &str = "iconv_open";
/// jnipack adds this package for its data, and no package has asked for its commands.
const FOR_ITS_LOCALE: &str = "libc-bin";
const GLIBC: [&str; 2] = ["libc6", FOR_ITS_LOCALE];

/// A file's index in `Reach::files`.
pub type FileId = usize;

pub struct File<'a> {
    pub path: &'a str,
    pub bytes: &'a [u8],
    pub package: Option<PackageId>,
    pub is_elf: bool,
    /// The files that have a name that it links to.
    pub links_to: Vec<FileId>,
    /// From a `path`, or added by an image's author.
    is_users: bool,
}

impl File<'_> {
    /// Whether it is used only by what links to it or names it.
    fn stands_alone(&self) -> bool {
        kinds::is_command(self.path)
            || self.is_elf && kinds::is_library_folder(folder_of(self.path))
    }

    fn is_driver(&self) -> bool {
        self.is_elf && kinds::is_driver(self.path)
    }
}

/// How much of a package is reached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    None,
    /// Its data and plug-ins.
    Part,
    /// Its commands and libraries too.
    Whole,
}

pub struct Reach<'a> {
    packages: &'a Packages<'a>,
    pub files: Vec<File<'a>>,
    pub is_reached: Vec<bool>,
    pub uses: Vec<Use>,
    files_of: Vec<Vec<FileId>>,
    /// Each path that leads to a file, links included, by its last name.
    by_name: HashMap<&'a str, Vec<(&'a str, FileId)>>,
    /// Reached files whose links are still to be followed, and those that are still to be searched.
    unlinked: Vec<FileId>,
    unsearched: Vec<FileId>,
    runs_installers: bool,
    /// The installers, and the packages that came only with them.
    for_installers: BTreeSet<PackageId>,
}

impl<'a> Reach<'a> {
    /// `is_own` says whether an input is the user's.
    pub fn new(nodes: &'a Nodes, packages: &'a Packages, is_own: impl Fn(usize) -> bool) -> Self {
        let mut files = Vec::new();
        for (path, placed) in nodes.all() {
            let Node::File(file) = &placed.node else { continue };
            let package = packages.of_entry(path, placed);
            files.push(File {
                path,
                bytes: packages.bytes(file),
                package,
                is_elf: matches!(file.stored.kind, FileKind::Loadable(_)),
                links_to: Vec::new(),
                is_users: package.is_none()
                    && (placed.is_image || placed.owner.is_some_and(&is_own)),
            });
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let mut files_of = vec![Vec::new(); packages.all.len()];
        for (id, file) in files.iter().enumerate() {
            let Some(package) = file.package else { continue };
            by_name.entry(split(file.path).1).or_default().push((file.path, id));
            files_of[package].push(id);
        }
        let mut reach = Reach {
            packages,
            is_reached: vec![false; files.len()],
            uses: vec![Use::None; packages.all.len()],
            files,
            files_of,
            by_name,
            for_installers: BTreeSet::new(),
            unlinked: Vec::new(),
            unsearched: Vec::new(),
            runs_installers: packages
                .all
                .iter()
                .any(|it| it.is_requested && kinds::works_on_packages(it.name)),
        };
        for (path, ..) in nodes.iter().filter(|(_, node, _)| matches!(node, Node::Link(_))) {
            let target = nodes.follow(path).and_then(|real| reach.file_at(&real));
            reach.by_name.entry(split(path).1).or_default().extend(target.map(|id| (path, id)));
        }
        // Any package of an image but an installer may be what its author asked for.
        let ids = || 0..packages.all.len();
        let asked =
            ids().filter(|id| packages.all[*id].is_requested || packages.all[*id].input.is_none());
        let for_programs = packages.with_dependencies(asked, |id| !reach.is_installer(id));
        let installers = ids().filter(|id| reach.is_installer(*id));
        reach.for_installers =
            packages.with_dependencies(installers, |id| !for_programs.contains(&id));
        let links =
            |file: &File| if file.is_elf { reach.libraries_of(file.bytes) } else { Vec::new() };
        let links: Vec<_> = reach.files.par_iter().map(links).collect();
        reach.files.iter_mut().zip(links).for_each(|(file, links)| file.links_to = links);
        reach
    }

    pub fn file_at(&self, real_path: &str) -> Option<FileId> {
        self.files.binary_search_by_key(&real_path, |file| file.path).ok()
    }

    /// Any file of the name counts, since the loader's choice depends on who loads it.
    fn libraries_of(&self, elf: &[u8]) -> Vec<FileId> {
        let names = linked_names(elf);
        let found = names.iter().filter_map(|name| self.by_name.get(name.as_str())).flatten();
        found.map(|(_, id)| *id).collect()
    }

    pub fn is_installer(&self, id: PackageId) -> bool {
        let package = &self.packages.all[id];
        !self.runs_installers && !package.is_requested && kinds::is_installer(package.name)
    }

    pub fn is_drivers(&self, id: PackageId) -> bool {
        let mut code =
            self.files_of[id].iter().map(|id| &self.files[*id]).filter(|it| it.is_elf).peekable();
        code.peek().is_some() && code.all(File::is_driver)
    }

    pub fn reach(&mut self, id: FileId) {
        if !std::mem::replace(&mut self.is_reached[id], true) {
            self.unlinked.push(id);
            self.unsearched.push(id);
        }
    }

    /// Reaches every file of a package, even those that need a reason of their own otherwise.
    pub fn keep(&mut self, package: PackageId) {
        self.use_package(package, Use::Whole);
        self.files_of[package].clone().into_iter().for_each(|id| self.reach(id));
    }

    fn use_package(&mut self, package: PackageId, wanted: Use) {
        let before = self.uses[package];
        if before >= wanted {
            return;
        }
        self.uses[package] = wanted;
        let is_requested = self.packages.all[package].is_requested;
        for id in self.files_of[package].clone() {
            let file = &self.files[id];
            let needs_reason =
                kinds::is_charset_module(file.path) || file.is_driver() && !is_requested;
            if !needs_reason && (wanted == Use::Whole || !file.stands_alone()) {
                self.reach(id);
            }
        }
        if before == Use::None {
            let links = self.files_of[package].iter().flat_map(|id| &self.files[*id].links_to);
            let linked: HashSet<_> = links.filter_map(|id| self.files[*id].package).collect();
            for &other in &self.packages.all[package].depends {
                if !linked.contains(&other) && !self.is_installer(other) && !self.is_drivers(other)
                {
                    let is_for_data = self.packages.all[other].name == FOR_ITS_LOCALE;
                    self.use_package(other, if is_for_data { Use::Part } else { Use::Whole });
                }
            }
        }
    }

    /// Reaches what the manifest names, and all that is no package's.
    pub fn start(&mut self) {
        for id in 0..self.files.len() {
            if self.files[id].package.is_none() {
                self.reach(id);
            }
        }
        for (id, package) in self.packages.all.iter().enumerate() {
            // An image does not say which packages its author asked for, so all their data stays.
            let is_data = |id: &FileId| {
                let file = &self.files[*id];
                !file.stands_alone()
                    && !kinds::is_unread(file.path)
                    && !is_within(file.path, "/etc")
            };
            let has_data = package.input.is_none() && self.files_of[id].iter().any(is_data);
            if package.is_requested {
                self.use_package(id, Use::Whole);
            } else if has_data && !self.is_installer(id) && !self.is_drivers(id) {
                self.use_package(id, Use::Part);
            }
        }
    }

    fn follow_links(&mut self) {
        while let Some(id) = self.unlinked.pop() {
            self.files[id].links_to.clone().into_iter().for_each(|id| self.reach(id));
            self.files[id]
                .package
                .into_iter()
                .for_each(|package| self.use_package(package, Use::Part));
        }
    }

    /// The files that are not reached yet, by each name that would reach them.
    fn unreached_names(&self) -> BTreeMap<Name, Vec<FileId>> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for &(path, id) in self.by_name.values().flatten() {
            let (file, (folder, name)) = (&self.files[id], split(path));
            let own = match () {
                _ if self.is_reached[id] || file.is_driver() => continue,
                _ if kinds::is_charset_module(path) => {
                    vec![Name::Symbol(ICONV), Name::Command("iconv".into())]
                }
                _ if kinds::is_command(path) => vec![Name::Command(name.into())],
                _ if !file.is_elf => continue,
                _ if kinds::is_library_folder(folder) => Name::of_library(name),
                _ => vec![Name::Folder(folder.strip_prefix("/usr").unwrap_or(folder).into())],
            };
            own.into_iter()
                .filter(|it| *it != Name::Folder(String::new()))
                .for_each(|name| names.entry(name).or_default().push(id));
        }
        names
    }

    /// Whether a name that `from` holds is a reason to keep `id`. `from` is None outside the tree.
    fn is_reason(&self, from: Option<&File>, is_users: bool, name: &Name, id: FileId) -> bool {
        let file = &self.files[id];
        if kinds::is_charset_module(file.path) {
            let is_glibcs = from
                .and_then(|it| it.package)
                .is_some_and(|it| GLIBC.contains(&self.packages.all[it].name));
            let is_shell_script =
                |file: &File| shebang(file.bytes).is_some_and(|line| is_for_shell(&line));
            return !is_glibcs
                && (matches!(name, Name::Symbol(_))
                    || is_users
                    || from.is_some_and(is_shell_script));
        }
        // A package names these in hooks that never run, or would work with Android's namesake.
        is_users || !file.package.is_some_and(|package| self.for_installers.contains(&package))
    }

    /// Follows links and names until nothing more is reached. `programs` are the ELF files outside the
    /// tree, and `words` the user's command lines.
    pub fn spread(&mut self, programs: &[&[u8]], words: &str) {
        for program in programs {
            self.libraries_of(program).into_iter().for_each(|id| self.reach(id));
        }
        let mut outside: Vec<_> = programs.iter().map(|bytes| (None, false, *bytes)).collect();
        outside.push((None, true, words.as_bytes()));
        loop {
            self.follow_links();
            let (names, unsearched) =
                (self.unreached_names(), std::mem::take(&mut self.unsearched));
            if names.is_empty() || unsearched.is_empty() && outside.is_empty() {
                return;
            }
            let files = unsearched.into_iter().filter(|id| !kinds::is_unread(self.files[*id].path));
            let mut texts: Vec<_> =
                files.map(|id| (Some(id), self.files[id].is_users, self.files[id].bytes)).collect();
            texts.append(&mut outside);
            let search = Search::new(names.keys().collect());
            let named = |&(from, is_users, bytes): &(Option<FileId>, bool, &[u8])| {
                let from = from.map(|id| &self.files[id]);
                let found = search
                    .find(bytes)
                    .into_iter()
                    .flat_map(|name| names[name].iter().map(move |id| (name, *id)));
                Vec::from_iter(
                    found
                        .filter(|(name, id)| self.is_reason(from, is_users, name, *id))
                        .map(|(_, id)| id),
                )
            };
            let found: Vec<_> = texts.par_iter().with_max_len(16).flat_map_iter(named).collect();
            found.into_iter().for_each(|id| self.reach(id));
        }
    }
}
