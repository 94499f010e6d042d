//! Loads each program on paper as musl would: its libraries, their relocations and their symbols.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::checks::{
    checker::{Checker, some_of},
    objects::{ObjectId, Place},
    policy::{
        self, FIRST_MUSL_WITH_RELR, IFUNC, MISSING_LOADER, PACKED_RELOCATIONS, STATIC_TLS,
        TEXT_RELOCATIONS, UNDEFINED_SYMBOL, UNSUPPORTED_RELOCATION, UNSUPPORTED_RELR, WRONG_LIBC,
    },
    search::{How, Resolution},
    symbols,
};
use crate::{
    checks::role::Launch,
    elf::{Facts, Libc, MuslVersion, Symbols},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Time {
    Start,
    /// Bun opens an embedded library, with lazy binding.
    Dlopen,
    /// Nothing in the bundle needs the library, so what surrounds it when it loads is a guess.
    Unknown,
}

#[derive(Clone, Default)]
struct Process<'a> {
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
    time: Option<Time>,
}

struct Loader<'j, 'a> {
    checker: &'j mut Checker<'a>,
    versions: HashMap<ObjectId, Option<MuslVersion>>,
    unbound: BTreeMap<ObjectId, Unbound>,
}

pub fn check(checker: &mut Checker) {
    let objects = checker.objects;
    let mut loader = Loader { checker, versions: HashMap::new(), unbound: BTreeMap::new() };
    let is_musl = |id: &ObjectId| objects.usable(*id).is_some_and(|it| it.libc == Libc::Musl);
    let mut hosts = Process { loader: objects.loader, ..Process::default() };
    for program in objects.files().filter(is_musl).filter(|id| objects[*id].is_program()) {
        let process = loader.start(program);
        for embedded in objects.inside(program).filter(|id| objects[*id].symbols.is_some()) {
            if objects[embedded].is_program() {
                loader.start(embedded);
            } else {
                loader.load(&mut process.clone(), embedded, Time::Dlopen);
            }
        }
        hosts.is_opaque |= process.is_opaque;
        hosts.loaded.extend(process.loaded);
    }
    hosts.loaded.sort_unstable();
    hosts.loaded.dedup();
    loader.load_the_rest(&hosts);
    loader.report_unbound();
}

impl<'a> Loader<'_, 'a> {
    fn start(&mut self, program: ObjectId) -> Process<'a> {
        let objects = self.checker.objects;
        let is_in_library_dir = objects[program].launch() == Some(Launch::FromLibraryDir);
        let interpreter = objects.usable(program).and_then(|it| it.interpreter.as_deref());
        let named = interpreter.filter(|_| is_in_library_dir);
        let loader = match named {
            Some(path) => self.checker.search.file_at(path).filter(|id| objects[*id].is_loader()),
            None => objects.loader,
        };
        if loader.is_none() {
            self.checker.linked[program].lacks_loader = objects.loader.is_none();
            let cause = match named {
                Some(path) => {
                    format!("its interpreter is {path}, and no musl loader has that name")
                }
                None => "it is a dynamic program, and the bundle has no musl loader".to_owned(),
            };
            let fix = match objects.loader {
                Some(loader) => format!("set `interpreter = \"./{}\"`", objects[loader].name),
                None => format!(
                    "Android has none: ship musl's ld-musl-{}.so.1 as {}",
                    objects.abi.arch(),
                    named.map_or("libldmusl.so", |path| path.trim_start_matches("./"))
                ),
            };
            self.checker.find(program, MISSING_LOADER, cause, fix);
        }
        let loader = loader.or(objects.loader);
        let mut process = Process { loader, is_in_library_dir, ..Process::default() };
        self.load(&mut process, program, Time::Start);
        process
    }

    /// Libraries that no program needs may be opened by any of them.
    fn load_the_rest(&mut self, hosts: &Process<'a>) {
        let objects = self.checker.objects;
        let is_for_musl = |id: &ObjectId| match objects.usable(*id).map(|it| it.libc) {
            _ if objects[*id].is_loader() || objects[*id].is_program() => false,
            Some(Libc::Musl) => true,
            // musl and bionic are both `libc.so`; what the manifest lists is for its runtime.
            Some(Libc::Unknown) => {
                objects.loader.is_some()
                    && objects[*id].declared.is_some()
                    && !objects[*id].is_jni()
            }
            _ => false,
        };
        let mut libraries: Vec<_> = objects.files().filter(is_for_musl).collect();
        let needed = libraries.iter().flat_map(|id| objects.usable(*id)).flat_map(|it| &it.needed);
        let needed: HashSet<_> =
            needed.filter_map(|name| self.checker.search.musl(name, &[], false).file).collect();
        // A library may rely on the symbols of the one that needs it, so that one goes first.
        libraries.sort_by_key(|id| needed.contains(id));
        // A Java runtime built for musl loads JNI libraries of its own.
        let is_java = |id: ObjectId| {
            objects[id].symbols.as_ref().is_some_and(|it| it.defines(b"JNI_CreateJavaVM"))
        };
        let has_java = objects.files().any(is_java);
        for library in libraries {
            if self.checker.linked[library].by.is_some() {
                continue;
            }
            if objects[library].is_jni() && !has_java {
                let cause =
                    "it is a JNI library built for musl, which Android's linker cannot load";
                self.checker.find(library, WRONG_LIBC, cause, "build it with the NDK");
            } else if objects.loader.is_none() && hosts.loaded.is_empty() {
                self.checker.linked[library].lacks_loader = true;
                let cause = "it is built for musl, and the bundle has no musl loader";
                let fix =
                    "ship it with a musl program and loader; until then its symbols go unchecked";
                self.checker.find(library, MISSING_LOADER.softened_if(true), cause, fix);
            }
            self.load(&mut hosts.clone(), library, Time::Unknown);
        }
    }

    /// Adds `root` and all that it needs, breadth first, then relocates what is new.
    fn load(&mut self, process: &mut Process<'a>, root: ObjectId, time: Time) {
        let objects = self.checker.objects;
        let mut seen: HashSet<_> = process.loaded.iter().copied().chain([root]).collect();
        let mut new = vec![(root, self.checker.search.rpath(root))];
        let mut next = 0;
        while let Some((id, rpath)) = new.get(next).cloned() {
            next += 1;
            self.checker.linked[id].loaded_by.insert(root);
            let facts = objects.usable(id).filter(|facts| self.is_loadable(id, facts, root));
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
            self.checker.link(id, Libc::Musl, needs);
        }
        process.loaded.extend(new.iter().map(|(id, _)| id));
        for (id, _) in new.into_iter().filter(|(id, _)| !objects[*id].is_loader()) {
            let is_for_musl = |it: &&Facts| matches!(it.libc, Libc::Musl | Libc::Unknown);
            if let Some(facts) = objects.usable(id).filter(is_for_musl) {
                self.check_tables(id, facts, process);
            }
            if let Some(symbols) = &objects[id].symbols {
                self.check_relocations(id, symbols, time);
                self.bind(id, symbols, process, time);
            }
        }
    }

    fn find(&self, process: &mut Process<'a>, name: &'a str, rpath: &[String]) -> Resolution {
        let known = process.found.get(name).copied();
        let mut found = known
            .unwrap_or_else(|| self.checker.search.musl(name, rpath, process.is_in_library_dir));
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

    /// A glibc file is reported wherever it lies; a bionic one is wrong only here.
    fn is_loadable(&mut self, id: ObjectId, facts: &Facts, root: ObjectId) -> bool {
        if facts.libc == Libc::Bionic {
            let (evidence, root) = (&facts.libc_evidence, self.checker.objects.label(root));
            let cause = format!("it is built for bionic (it {evidence}), but {root} runs on musl");
            self.checker.find(id, WRONG_LIBC, cause, "take a build of this library for musl");
        }
        !matches!(facts.libc, Libc::Bionic | Libc::Glibc)
    }

    fn check_tables(&mut self, id: ObjectId, facts: &Facts, process: &Process) {
        let objects = self.checker.objects;
        if facts.dynamic.has_android_relocations() {
            let cause = "it has Android's packed relocations, which musl silently leaves undone";
            let fix = "link it without `--pack-dyn-relocs=android` and `--use-android-relr-tags`";
            self.checker.find(id, PACKED_RELOCATIONS, cause, fix);
        }
        if facts.dynamic.has_text_relocations() {
            let cause = "it has text relocations, which Android's SELinux policy may refuse";
            self.checker.find(
                id,
                TEXT_RELOCATIONS.softened_if(true),
                cause,
                "compile it with -fPIC",
            );
        }
        let Some(loader) = process.loader.filter(|_| facts.dynamic.has_relr()) else { return };
        let version = *(self.versions.entry(loader))
            .or_insert_with(|| MuslVersion::of_loader(objects[loader].bytes));
        let name = &objects[loader].name;
        let cause = match version {
            Some(version) if version >= FIRST_MUSL_WITH_RELR => return,
            Some(version) => format!(
                "it uses DT_RELR, which {name} (musl {version}) ignores, so it crashes with no message"
            ),
            None => format!("it uses DT_RELR, and the version of {name} cannot be told"),
        };
        let fix = format!("ship the loader of musl {FIRST_MUSL_WITH_RELR} or later");
        self.checker.find(id, UNSUPPORTED_RELR.softened_if(version.is_none()), cause, fix);
    }

    fn check_relocations(&mut self, id: ObjectId, symbols: &Symbols, time: Time) {
        if symbols.calls_resolvers {
            let cause = "it calls IFUNC resolvers, which musl does not support";
            self.checker.find(id, IFUNC, cause, WITHOUT_IFUNC);
        }
        for kind in &symbols.unknown_relocations {
            let cause = format!("it has relocations of type {kind}, which musl does not process");
            self.checker.find(id, UNSUPPORTED_RELOCATION, cause, "build it with -fPIC for musl");
        }
        if symbols.has_static_tls && time != Time::Start {
            let cause = "it uses initial-exec thread-local storage, which musl's dlopen refuses";
            let fix = "compile it with -ftls-model=global-dynamic, or have the program need it";
            self.checker.find(id, STATIC_TLS.softened_if(time == Time::Unknown), cause, fix);
        }
    }

    fn bind(&mut self, id: ObjectId, symbols: &Symbols<'a>, process: &Process, time: Time) {
        let objects = self.checker.objects;
        if process.is_opaque {
            return;
        }
        let symbols_of = |id: ObjectId| Some((id, objects[id].symbols.as_ref()?));
        let scope: Vec<_> = process.loaded.iter().copied().filter_map(symbols_of).collect();
        let is_alias = |name| {
            let pair = policy::large_file_alias(name).zip(process.loader.and_then(symbols_of));
            pair.is_some_and(|(plain, (_, libc))| libc.defines(plain))
        };
        let is_lazy = objects.usable(id).is_some_and(|it| !it.dynamic.binds_now());
        let mut indirect: BTreeMap<ObjectId, Vec<String>> = BTreeMap::new();
        for import in &symbols.imports {
            let mut others = scope.iter().filter(|(other, _)| *other != id || !import.is_copied);
            if others.any(|(_, it)| it.defines(import.name)) || is_alias(import.name) {
                continue;
            }
            if let Some((owner, _)) = scope.iter().find(|it| it.1.defines_indirectly(import.name)) {
                indirect.entry(*owner).or_default().push(symbols::demangled(import.name));
                continue;
            }
            self.checker.linked[id].undefined.insert(import.name);
            let unbound = self.unbound.entry(id).or_default();
            unbound.time.get_or_insert(time);
            unbound.lacks_library |= process.lacks_library;
            unbound.is_fatal |=
                time == Time::Start || (time == Time::Dlopen && !(is_lazy && import.can_wait));
        }
        for (owner, names) in indirect {
            let (names, user) = (some_of(&names, 3), objects.label(id));
            let cause = format!("it defines {names} as IFUNC, which musl will not bind for {user}");
            self.checker.find(owner, IFUNC, cause, WITHOUT_IFUNC);
        }
    }

    fn report_unbound(self) {
        for (id, Unbound { is_fatal, lacks_library, time }) in self.unbound {
            let names = &self.checker.linked[id].undefined;
            let effect = match time {
                _ if is_fatal && self.checker.objects[id].place == Place::Folder => "",
                _ if is_fatal => ", so it fails to load",
                Some(Time::Dlopen) => ", and crashes if it calls one",
                _ => ", so it loads only into a program that has them",
            };
            let (cause, fix) = symbols::explain(names, effect);
            let fix = if lacks_library { "add the missing library first" } else { fix };
            self.checker.find(id, UNDEFINED_SYMBOL.softened_if(!is_fatal), cause, fix);
        }
    }
}

const WITHOUT_IFUNC: &str = "build it for musl, without the `ifunc` and `target_clones` attributes";
