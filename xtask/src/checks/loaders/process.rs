//! Simulates how a bundled loader starts each program: its libraries, relocations and symbols.
//! What differs between libcs comes from `BundledLibc`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::rules::{BundledLibc, LoadTime, Scope, SearchContext};
use crate::{
    checks::{
        checker::Checker,
        objects::{ObjectId, Place},
        policy::{MISSING_LOADER, UNDEFINED_SYMBOL, WRONG_LIBC},
        role::Launch,
        search::{How, Resolution},
        symbols,
    },
    elf::{Facts, Libc, Symbols},
};

#[derive(Clone)]
struct Process<'a> {
    rules: &'static dyn BundledLibc,
    loader: Option<ObjectId>,
    is_in_library_dir: bool,
    /// Where symbols are looked up, in order. The loader joins only when something needs libc.
    loaded: Vec<ObjectId>,
    found: HashMap<&'a str, Resolution>,
    /// Some file's symbols are not known, so no symbol can be called undefined.
    is_opaque: bool,
    lacks_library: bool,
}

/// What is known of an object's undefined symbols, over every process that loads it.
#[derive(Default)]
struct Unbound {
    is_fatal: bool,
    lacks_library: bool,
    time: Option<LoadTime>,
}

impl Process<'_> {
    fn new(rules: &'static dyn BundledLibc, loader: Option<ObjectId>) -> Self {
        Process {
            rules,
            loader,
            is_in_library_dir: false,
            loaded: Vec::new(),
            found: HashMap::new(),
            is_opaque: false,
            lacks_library: false,
        }
    }
}

struct Simulation<'c, 'a> {
    checker: &'c mut Checker<'a>,
    unbound: BTreeMap<ObjectId, Unbound>,
}

pub fn check(checker: &mut Checker, libcs: impl Iterator<Item = &'static dyn BundledLibc>) {
    let mut simulation = Simulation { checker, unbound: BTreeMap::new() };
    // Programs go first, so that a library that names no libc is linked by the one that needs it.
    let hosts: Vec<_> = libcs.map(|rules| simulation.start_all(rules)).collect();
    for hosts in &hosts {
        simulation.load_the_rest(hosts);
    }
    simulation.report_unbound();
}

impl<'a> Simulation<'_, 'a> {
    /// Starts every program of one libc, and returns their processes merged into one.
    fn start_all(&mut self, rules: &'static dyn BundledLibc) -> Process<'a> {
        let objects = self.checker.objects;
        let libc = rules.libc();
        let is_for_libc = |id: &ObjectId| objects.usable(*id).is_some_and(|it| it.libc == libc);
        let mut hosts = Process::new(rules, objects.loader(libc));
        for program in objects.files().filter(is_for_libc).filter(|id| objects[*id].is_program()) {
            let process = self.start(rules, program);
            let is_loadable = |id: &ObjectId| {
                let is_for_other = |facts: &Facts| ![libc, Libc::Unknown].contains(&facts.libc);
                objects[*id].symbols.is_some()
                    && !objects[*id].facts.as_ref().is_ok_and(is_for_other)
            };
            for embedded in objects.inside(program).filter(is_loadable) {
                if objects[embedded].is_program() {
                    self.start(rules, embedded);
                } else {
                    self.load(&mut process.clone(), embedded, LoadTime::Dlopen);
                }
            }
            hosts.is_opaque |= process.is_opaque;
            hosts.loaded.extend(process.loaded);
        }
        hosts.loaded.sort_unstable();
        hosts.loaded.dedup();
        hosts
    }

    fn start(&mut self, rules: &'static dyn BundledLibc, program: ObjectId) -> Process<'a> {
        let objects = self.checker.objects;
        let libc = rules.libc();
        let bundled = objects.loader(libc);
        let is_in_library_dir = objects[program].launch() == Some(Launch::FromLibraryDir);
        let interpreter = objects.usable(program).and_then(|it| it.interpreter.as_deref());
        let named = interpreter.filter(|_| is_in_library_dir);
        let is_loader = |id: &ObjectId| objects[*id].loader_of() == Some(libc);
        let loader =
            named.map_or(bundled, |path| self.checker.search.file_at(path).filter(is_loader));
        if loader.is_none() {
            self.checker.linked[program].lacks_loader = bundled.is_none();
            let cause = match named {
                Some(path) => {
                    format!("its interpreter is {path}, and no {libc} loader has that name")
                }
                None => format!("it is a dynamic program, and the bundle has no {libc} loader"),
            };
            let fix = match bundled {
                Some(loader) => format!("set `interpreter = \"./{}\"`", objects[loader].name),
                None => format!(
                    "Android has none: ship {libc}'s {} as {}",
                    libc.loader_name(objects.abi.arch()).as_deref().unwrap_or("loader"),
                    named.map_or(rules.suggested_loader(), |path| path.trim_start_matches("./"))
                ),
            };
            self.checker.report(program, MISSING_LOADER, cause, fix);
        }
        let mut process = Process { is_in_library_dir, ..Process::new(rules, loader.or(bundled)) };
        self.load(&mut process, program, LoadTime::Start);
        process
    }

    /// Libraries that no program needs may be opened by any of them.
    fn load_the_rest(&mut self, hosts: &Process<'a>) {
        let objects = self.checker.objects;
        let libc = hosts.rules.libc();
        let is_for_libc = |id: &ObjectId| match objects.usable(*id).map(|it| it.libc) {
            _ if objects[*id].is_loader() || objects[*id].is_program() => false,
            // musl and bionic are both `libc.so`; what the manifest lists is for its runtime.
            Some(Libc::Unknown) => {
                hosts.loader.is_some() && objects[*id].declared.is_some() && !objects[*id].is_jni()
            }
            other => other == Some(libc),
        };
        let mut libraries: Vec<_> = objects.files().filter(is_for_libc).collect();
        let needed = libraries.iter().flat_map(|id| objects.usable(*id)).flat_map(|it| &it.needed);
        let resolve =
            |name| hosts.rules.resolve(&self.checker.search, name, SearchContext::default());
        let needed: HashSet<_> = needed.filter_map(|name| resolve(name).file).collect();
        // A library may rely on the symbols of the one that needs it, so that one goes first.
        libraries.sort_by_key(|id| needed.contains(id));
        // A Java runtime in the bundle loads JNI libraries of its own.
        let is_java = |id: ObjectId| {
            objects[id].symbols.as_ref().is_some_and(|it| it.defines(b"JNI_CreateJavaVM"))
        };
        let has_java = objects.files().any(is_java);
        for library in libraries {
            if self.checker.linked[library].by.is_some() {
                continue;
            }
            if objects[library].is_jni() && !has_java {
                let cause = format!(
                    "it is a JNI library built for {libc}, which Android's linker cannot load"
                );
                self.checker.report(library, WRONG_LIBC, cause, "build it with the NDK");
            } else if hosts.loader.is_none() && hosts.loaded.is_empty() {
                self.checker.linked[library].lacks_loader = true;
                let cause = format!("it is built for {libc}, and the bundle has no {libc} loader");
                let fix = format!(
                    "ship it with a {libc} program and loader; until then its symbols go unchecked"
                );
                self.checker.report(library, MISSING_LOADER.softened_if(true), cause, fix);
            }
            self.load(&mut hosts.clone(), library, LoadTime::Unknown);
        }
    }

    /// Adds `root` and all that it needs, breadth first, then relocates what is new.
    fn load(&mut self, process: &mut Process<'a>, root: ObjectId, time: LoadTime) {
        let objects = self.checker.objects;
        let rules = process.rules;
        let libc = rules.libc();
        let mut seen: HashSet<_> = process.loaded.iter().copied().chain([root]).collect();
        let mut new = vec![(root, self.checker.search.rpath(root))];
        let mut next = 0;
        while let Some((id, rpath)) = new.get(next).cloned() {
            next += 1;
            self.checker.linked[id].loaded_by.insert(root);
            let facts = objects.usable(id).filter(|facts| self.is_loadable(id, facts, root, libc));
            process.is_opaque |= facts.is_none() || objects[id].symbols.is_none();
            let Some(facts) = facts else { continue };
            let mut needs = Vec::new();
            for name in &facts.needed {
                let found = self.find(process, name, &rpath);
                needs.push((name.as_str(), found));
                let is_libc = matches!(found.how, How::Reserved | How::SecondLibc);
                process.is_opaque |= is_libc && process.loader.is_none();
                let file = if is_libc { process.loader } else { found.file };
                if let Some(file) = file.filter(|file| seen.insert(*file)) {
                    // Opened through a link, its $ORIGIN is the folder of links.
                    let is_linked = matches!(found.how, How::Provides | How::Soname);
                    let mut own =
                        if is_linked { Vec::new() } else { self.checker.search.rpath(file) };
                    own.retain(|folder| !rpath.contains(folder));
                    new.push((file, [own, rpath.clone()].concat()));
                }
            }
            self.checker.link(id, libc, needs);
        }
        process.loaded.extend(new.iter().map(|(id, _)| id));
        for (id, _) in new.into_iter().filter(|(id, _)| !objects[*id].is_loader()) {
            let is_for_libc = |facts: &&Facts| [libc, Libc::Unknown].contains(&facts.libc);
            if let Some(facts) = objects.usable(id).filter(is_for_libc) {
                rules.check_tables(self.checker, id, facts, process.loader);
            }
            if let Some(symbols) = &objects[id].symbols {
                rules.check_relocations(self.checker, id, symbols, time);
                self.bind(id, symbols, process, time);
            }
        }
    }

    fn find(&self, process: &mut Process<'a>, name: &'a str, rpath: &[String]) -> Resolution {
        let known = process.found.get(name).copied();
        let context = SearchContext {
            rpath,
            is_in_library_dir: process.is_in_library_dir,
            has_program: true,
        };
        let mut found =
            known.unwrap_or_else(|| process.rules.resolve(&self.checker.search, name, context));
        if found.how == How::Reserved {
            found.file = process.loader;
        }
        if found.is_missing() {
            process.lacks_library = true;
        } else {
            process.found.insert(name, found);
        }
        found
    }

    /// A file of an unsupported libc is reported wherever it lies; any other is wrong only here.
    fn is_loadable(&mut self, id: ObjectId, facts: &Facts, root: ObjectId, libc: Libc) -> bool {
        let objects = self.checker.objects;
        let Facts { libc: other, libc_evidence: evidence, .. } = facts;
        if [libc, Libc::Unknown, Libc::Static].contains(other) {
            return true;
        }
        if !objects.is_unsupported(*other) {
            let root = objects.label(root);
            let cause =
                format!("it is built for {other} (it {evidence}), but {root} runs on {libc}");
            let fix = format!("take a build of this library for {libc}");
            self.checker.report(id, WRONG_LIBC, cause, fix);
        }
        false
    }

    fn bind(&mut self, id: ObjectId, symbols: &Symbols<'a>, process: &Process, time: LoadTime) {
        let objects = self.checker.objects;
        if process.is_opaque {
            return;
        }
        let is_lazy = objects.usable(id).is_some_and(|it| !it.dynamic.binds_now());
        let scope = Scope { loaded: &process.loaded, loader: process.loader };
        for import in process.rules.bind(self.checker, id, &symbols.imports, scope) {
            self.checker.linked[id].undefined.insert(import.name);
            let unbound = self.unbound.entry(id).or_default();
            unbound.time.get_or_insert(time);
            unbound.lacks_library |= process.lacks_library;
            let can_wait = is_lazy && import.is_slot_only;
            unbound.is_fatal |= time == LoadTime::Start || (time == LoadTime::Dlopen && !can_wait);
        }
    }

    fn report_unbound(self) {
        for (id, Unbound { is_fatal, lacks_library, time }) in self.unbound {
            let names = &self.checker.linked[id].undefined;
            let effect = match time {
                _ if is_fatal && self.checker.objects[id].place == Place::Folder => "",
                _ if is_fatal => ", so it fails to load",
                Some(LoadTime::Dlopen) => ", and crashes if it calls one",
                _ => ", so it loads only into a program that has them",
            };
            let (cause, fix) = symbols::explain(names, effect);
            let fix = if lacks_library { "add the missing library first" } else { fix };
            self.checker.report(id, UNDEFINED_SYMBOL.softened_if(!is_fatal), cause, fix);
        }
    }
}
