//! Which file answers a DT_NEEDED name, by musl's rules or by bionic's.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::{
    checker::Checker,
    objects::{ObjectId, Objects, Place, file_name},
    policy::{self, LINK_NEEDED, MISSING_LIBRARY, RESERVED_NAME},
};
use crate::{
    android::names::LibName,
    elf::{Facts, Libc, Unreadable},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    /// musl answers the name itself.
    Reserved,
    /// The file is another libc, which musl replaces with itself.
    SecondLibc,
    /// A link that the launcher makes from `provides`.
    Provides,
    FileName,
    Rpath,
    /// The name is a path from the library folder.
    Path,
    /// Only if the app makes a link.
    Soname,
    /// Only if the app unpacks the zip.
    Zip,
    /// Android has it.
    System,
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resolution {
    pub how: How,
    pub file: Option<ObjectId>,
}

impl Resolution {
    const MISSING: Resolution = Resolution { how: How::Missing, file: None };

    pub fn is_missing(self) -> bool {
        self.how == How::Missing
    }
}

pub struct Search<'a> {
    objects: &'a Objects<'a>,
    is_foreign: bool,
    by_path: HashMap<&'a str, ObjectId>,
    /// Those below the library folder that hold a file.
    folders: HashSet<&'a str>,
    by_link: HashMap<&'a str, ObjectId>,
    /// By every name under which a file was meant to be found.
    by_own_name: HashMap<String, ObjectId>,
    in_zips: HashMap<&'a str, ObjectId>,
}

/// Without the hash that auditwheel adds: `libz-1a2b3c4d.so.1` gives `libz.so.1`.
fn unhashed(name: &str) -> String {
    let (stem, rest) = name.split_at(name.find(".so").unwrap_or(name.len()));
    match stem.rsplit_once('-') {
        Some((plain, hash)) if hash.len() == 8 && hash.bytes().all(|it| it.is_ascii_hexdigit()) => {
            format!("{plain}{rest}")
        }
        _ => name.to_owned(),
    }
}

/// The names that a library would have in its own system, the surest first.
fn own_names(path: &str, facts: &Facts) -> Vec<String> {
    let mut names: Vec<_> = facts.soname.iter().cloned().collect();
    for name in facts.soname.as_deref().into_iter().chain([file_name(path)]) {
        let mut name = unhashed(name);
        names.push(name.clone());
        // `libz.so.1.3.1` is needed as `libz.so.1`, and never as `libz.so`.
        while let Some((shorter, _)) = name.rsplit_once('.').filter(|it| it.0.contains(".so.")) {
            name = shorter.to_owned();
            names.push(name.clone());
        }
    }
    if facts.is_musl_loader {
        names.push(format!("ld-musl-{}.so.1", facts.headers.architecture()));
    }
    names
}

/// Whether the library at `path` is the one that `needed` means, whatever it is called now.
pub fn answers_to(path: &str, facts: &Facts, needed: &str) -> bool {
    own_names(path, facts).contains(&unhashed(needed))
}

/// `path` with its `.` and `..` parts worked out; None if it leaves the library folder.
fn normalised(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// What follows `$ORIGIN` in each entry. No other folder in an RPATH is the app's on a phone.
fn origin_entries(search_path: &str) -> Vec<&str> {
    fn after_origin(text: &str) -> Option<&str> {
        text.strip_prefix("$ORIGIN").or_else(|| text.strip_prefix("${ORIGIN}"))
    }
    // Any other variable makes musl ignore the whole string.
    if search_path.match_indices('$').any(|(at, _)| after_origin(&search_path[at..]).is_none()) {
        return Vec::new();
    }
    let is_folder = |rest: &&str| rest.is_empty() || rest.starts_with('/');
    search_path.split(':').filter_map(after_origin).filter(is_folder).collect()
}

impl<'a> Search<'a> {
    pub fn new(objects: &'a Objects<'a>) -> Self {
        let mut search = Search {
            objects,
            is_foreign: objects.is_foreign(),
            by_path: objects.files().map(|id| (objects[id].name.as_str(), id)).collect(),
            folders: (objects.files())
                .filter_map(|id| Some(objects[id].name.rsplit_once('/')?.0))
                .collect(),
            by_link: HashMap::new(),
            by_own_name: HashMap::new(),
            in_zips: HashMap::new(),
        };
        let mut own_names_by_rank = Vec::new();
        for id in objects.files() {
            for name in objects[id].declared.iter().flat_map(|it| &it.provides) {
                search.by_link.entry(name.as_str()).or_insert(id);
            }
            if let (Ok(facts), false) = (&objects[id].facts, objects[id].is_program()) {
                let names = own_names(&objects[id].name, facts).into_iter().enumerate();
                own_names_by_rank.extend(names.map(|(rank, name)| (rank, id, name)));
            }
        }
        own_names_by_rank.sort();
        for (_, id, name) in own_names_by_rank {
            search.by_own_name.entry(name).or_insert(id);
        }
        for id in objects.ids().filter(|id| matches!(objects[*id].place, Place::Zip(_))) {
            if objects.usable(id).is_some() {
                search.in_zips.entry(objects[id].file_name()).or_insert(id);
            }
        }
        // Each pass follows one more link of a chain such as libz.so, libz.so.1, libz.so.1.3.
        for _ in 0..3 {
            for (path, target) in objects.files().flat_map(|id| &objects[id].links) {
                if let Some(&id) = search.in_zips.get(file_name(target)) {
                    search.in_zips.entry(file_name(path)).or_insert(id);
                }
            }
        }
        search
    }

    pub fn file_at(&self, path: &str) -> Option<ObjectId> {
        self.by_path.get(normalised(path)?.as_str()).copied()
    }

    /// The file that a link, or else the library folder, has under this name.
    fn on_library_path(&self, name: &str) -> Option<(How, ObjectId)> {
        let linked = self.by_link.get(name).map(|id| (How::Provides, *id));
        linked.or_else(|| Some((How::FileName, *self.by_path.get(name)?)))
    }

    fn by_own_name(&self, name: &str) -> Option<ObjectId> {
        self.by_own_name.get(name).or_else(|| self.by_own_name.get(&unhashed(name))).copied()
    }

    fn in_zip(&self, name: &str) -> Option<(How, ObjectId)> {
        Some((How::Zip, *self.in_zips.get(name)?))
    }

    /// The folders that the RPATH of `id` adds, when it was opened from its own folder.
    pub fn rpath(&self, id: ObjectId) -> Vec<String> {
        let object = &self.objects[id];
        let facts = object.facts.as_ref().ok().filter(|_| object.place == Place::Folder);
        let folder = object.name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let entries = facts.and_then(|it| it.search_path.as_deref()).map(origin_entries);
        let folders = entries.into_iter().flatten().map(|it| normalised(&format!("{folder}/{it}")));
        // Only a folder that holds files is worth a search for every name.
        folders.flatten().filter(|folder| self.folders.contains(folder.as_str())).collect()
    }

    /// `rpath` holds the folders of the requester and of all that led to it. A name with a `/` is
    /// opened from the working folder, which is known only when it is the library folder.
    pub fn musl(&self, name: &str, rpath: &[String], is_in_library_dir: bool) -> Resolution {
        if policy::is_reserved(name) {
            return Resolution { how: How::Reserved, file: self.objects.loader };
        }
        let found = match name.contains('/') {
            true if name.starts_with('/') || !is_in_library_dir => None,
            true => self.file_at(name).map(|id| (How::Path, id)),
            false => (self.on_library_path(name))
                .or_else(|| self.on_rpath(name, rpath))
                .or_else(|| {
                    Some((How::Soname, self.by_own_name(name).filter(|_| self.is_foreign)?))
                })
                .or_else(|| self.in_zip(name)),
        };
        let is_libc =
            |id: ObjectId| self.objects[id].symbols.as_ref().is_some_and(|it| it.is_libc());
        match found {
            Some((how, id)) if how != How::Soname && is_libc(id) => {
                Resolution { how: How::SecondLibc, file: Some(id) }
            }
            Some((how, id)) => Resolution { how, file: Some(id) },
            None => Resolution::MISSING,
        }
    }

    fn on_rpath(&self, name: &str, rpath: &[String]) -> Option<(How, ObjectId)> {
        let in_folder = |folder| self.by_path.get(format!("{folder}/{name}").as_str());
        Some((How::Rpath, *rpath.iter().find_map(in_folder)?))
    }

    /// Links serve only a program: the Java runtime searches the library folder alone. Unlike musl,
    /// bionic takes a library that is already loaded by its SONAME.
    pub fn bionic(&self, name: &str, rpath: &[String], has_links: bool) -> Resolution {
        if policy::is_system_library(name) {
            return Resolution { how: How::System, file: None };
        }
        let is_named = |id: &ObjectId| {
            let facts = self.objects[*id].facts.as_ref();
            self.is_foreign || facts.is_ok_and(|it| it.soname.as_deref() == Some(name))
        };
        let found = (self.on_library_path(name).filter(|_| has_links))
            .or_else(|| Some((How::FileName, *self.by_path.get(name)?)))
            .or_else(|| self.on_rpath(name, rpath))
            .or_else(|| self.in_zip(name))
            .or_else(|| Some((How::Soname, self.by_own_name(name).filter(is_named)?)));
        found.map_or(Resolution::MISSING, |(how, id)| Resolution { how, file: Some(id) })
    }

    fn fix_for_missing(&self, name: &str, by: Libc) -> String {
        let suggested = LibName::suggest(name);
        match self.by_own_name(file_name(name)).map(|id| &self.objects[id].name) {
            _ if name.contains('/') => format!(
                "a name with a `/` is opened as it stands: link the file again so that it needs `{}`",
                file_name(name)
            ),
            _ if by == Libc::Bionic => format!(
                "ship it in the library folder: {name} is not among the system libraries that apps may use"
            ),
            Some(file) => format!(
                "add \"{name}\" to the `provides` of {file}: musl goes by file name, never by SONAME"
            ),
            None if suggested.as_str() == name => "add a musl build of it to the bundle".to_owned(),
            None => {
                format!("add a musl build of it as {suggested}, with `provides = [\"{name}\"]`")
            }
        }
    }
}

/// Turns the outcome of every search into findings.
pub fn report_needs(checker: &mut Checker) {
    let objects = checker.objects;
    let mut links: BTreeMap<(ObjectId, &str), Vec<ObjectId>> = BTreeMap::new();
    for id in objects.ids() {
        let Some(by @ (Libc::Musl | Libc::Bionic)) = checker.linked[id].by else { continue };
        // How an app arranges what it unpacks cannot be seen from here.
        let is_zipped = matches!(objects[id].place, Place::Zip(_));
        let missing = MISSING_LIBRARY.softened_if(is_zipped);
        for (name, Resolution { how, file }) in checker.linked[id].needs.clone() {
            match (how, file) {
                (How::Missing, _) => {
                    let others = checker.linked[id].loaded_by.iter().filter(|it| **it != id);
                    let stopped = match checker.names(others.copied()) {
                        names if names.is_empty() => names,
                        names => format!("; this also stops {names}"),
                    };
                    let cause = format!("needs {name}, which nothing provides{stopped}");
                    checker.find(id, missing, cause, checker.search.fix_for_missing(name, by));
                }
                (How::Reserved, _) => report_shadowed(checker, name),
                (How::Soname, Some(file)) => links.entry((file, name)).or_default().push(id),
                (_, Some(file)) if is_no_library(objects, file) => {
                    let file = objects.label(file);
                    let cause = format!("needs {name}, but {file} is not a shared library");
                    checker.find(id, missing, cause, "ship the library itself under that name");
                }
                _ => {}
            }
        }
    }
    for ((file, name), needers) in links {
        let cause = format!("is needed as {name} by {}", checker.names(needers));
        let link = format!("link {name} to {} in a folder on LD_LIBRARY_PATH", objects[file].name);
        let fix = match checker.linked[file].by {
            Some(Libc::Bionic) => format!("load it first with System.loadLibrary, or {link}"),
            _ => format!("the app must {link}, afresh at every start"),
        };
        checker.find(file, LINK_NEEDED, cause, fix);
    }
}

fn is_no_library(objects: &Objects, id: ObjectId) -> bool {
    match &objects[id].facts {
        Ok(facts) => !facts.headers.is_dynamic(),
        Err(why) => matches!(why, Unreadable::NotElf(_)),
    }
}

fn report_shadowed(checker: &mut Checker, name: &str) {
    let file = checker.search.on_library_path(name).map(|(_, id)| id);
    if let Some(file) = file.filter(|id| !checker.objects[*id].is_loader()) {
        let cause = format!("is never loaded as {name}: musl answers that name itself");
        let fix = "remove the file, or build it and its users with another SONAME";
        checker.find(file, RESERVED_NAME, cause, fix);
    }
}
