//! musl: its reserved names, its search order, and what its loader relocates and binds.

use std::collections::BTreeMap;

use super::rules::{BundledLibc, LibcRules, LoadTime, Opened, SearchContext, SymbolLookup};
use crate::{
    android::names::LibName,
    checks::{
        checker::Checker,
        links::LIBRARY_FOLDER,
        objects::{Object, ObjectId, file_name},
        policy::{IFUNC, MISSING_LOADER, STATIC_TLS, UNSUPPORTED_RELR},
        role::Launch,
        search::{How, Resolution, Search},
        starter,
        symbols::demangled,
    },
    elf::{Definition, Import, Libc, MuslVersion, Symbols},
    support::text::some_of,
};

/// Prefixes of the library names that musl provides itself, without opening a file.
const RESERVED_PREFIXES: [&str; 7] =
    ["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."];
const FIRST_MUSL_WITH_RELR: MuslVersion = MuslVersion(1, 2, 4);
const WITHOUT_IFUNC: &str = "build it for musl, without the `ifunc` and `target_clones` attributes";

pub struct Musl;

impl LibcRules for Musl {
    fn libc(&self) -> Libc {
        Libc::Musl
    }

    fn resolve(&self, search: &Search, name: &str, context: SearchContext) -> Resolution {
        if RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Resolution { how: How::Reserved, file: search.objects.loader(Libc::Musl) };
        }
        let in_root = |path: &str| search.root.file(path).filter(|_| context.sees_root);
        let in_folder = |folder: &str| in_root(&format!("{folder}/{name}"));
        let is_unlisted = |id: &ObjectId| search.objects[*id].in_root().is_some();
        let found = if name.starts_with('/') {
            in_root(name).map(|id| (How::Path, id))
        } else if name.contains('/') {
            // A name with a slash is opened relative to the working folder.
            search.file_at(name).filter(|_| context.is_in_library_dir).map(|id| (How::Path, id))
        } else {
            let on_rpath = context.rpath.iter().find_map(|folder| in_folder(folder));
            (on_rpath.map(|id| (How::Rpath, id)))
                .or_else(|| {
                    let found = self.system_folders(search).iter().find_map(|it| in_folder(it));
                    Some((How::Root, found.filter(is_unlisted)?))
                })
                .or_else(|| search.on_library_path(name))
                .or_else(|| search.on_rpath(name, context.rpath))
                .or_else(|| {
                    Some((How::Soname, search.by_own_name(name).filter(|_| search.is_foreign)?))
                })
                .or_else(|| search.in_zip(name))
        };
        match found {
            Some((how, id)) if how != How::Soname && is_libc(&search.objects[id]) => {
                Resolution { how: How::SecondLibc, file: Some(id) }
            }
            found => Resolution::of(found),
        }
    }

    fn fix_for_missing(&self, search: &Search, name: &str) -> String {
        let suggested = LibName::suggest(name);
        let objects = search.objects;
        let is_listed = |id: &ObjectId| objects[*id].in_root().is_none();
        match search.by_own_name(file_name(name)).filter(is_listed).map(|id| &objects[id].name) {
            Some(file) => format!(
                "add \"{name}\" to the `provides` of {file}: musl goes by file name, never by SONAME"
            ),
            None if objects.root.is_some() => format!(
                "add the package that has {name} with `jnipack add alpine:PACKAGE`, or take it out of `exclude`"
            ),
            None if suggested.as_str() == name => "add a musl build of it to the bundle".to_owned(),
            None => {
                format!("add a musl build of it as {suggested}, with `provides = [\"{name}\"]`")
            }
        }
    }
}

impl BundledLibc for Musl {
    fn loader_for(&self, checker: &mut Checker, program: ObjectId) -> Option<ObjectId> {
        let objects = checker.objects;
        let is_in_reach =
            |id: &ObjectId| objects[*id].in_root().is_none() || objects.has_starter(program);
        let bundled = objects.loader(Libc::Musl).filter(is_in_reach);
        let is_in_root = objects[program].in_root().is_some();
        let is_from_libs = objects[program].launch() == Some(Launch::FromLibraryDir);
        let interpreter = objects.usable(program)?.interpreter.as_deref();
        let usual = format!("ld-musl-{}.so.1", objects.abi.arch());
        let usual_path = format!("/lib/{usual}");
        // The launcher links only a `[[file]]` loader, so any other must lie where it is sought.
        let is_packaged =
            !is_from_libs && bundled.is_some_and(|id| objects[id].in_root().is_some());
        let named = match interpreter {
            _ if is_in_root || is_from_libs => interpreter,
            Some(path) if is_packaged && starter::place_in_root(path).is_some() => Some(path),
            _ => is_packaged.then_some(usual_path.as_str()),
        };
        let is_in_root = is_in_root || is_packaged;
        let loader = match named {
            Some(path) if is_in_root => checker.search.root.file(path),
            Some(path) => checker.search.file_at(path),
            None => bundled,
        };
        if let Some(loader) = loader.filter(|id| objects[*id].loader_of() == Some(Libc::Musl)) {
            return Some(loader);
        }
        checker.linked[program].lacks_loader = bundled.is_none();
        let cause = match named {
            Some(path) if named != interpreter => {
                format!("it starts through {path}, and no musl loader is there")
            }
            Some(path) => format!("its interpreter is {path}, and no musl loader has that name"),
            None => "it is a dynamic program, and the bundle has no musl loader".to_owned(),
        };
        let has_usual = checker.search.root.file(&usual_path).is_some();
        let fix = match bundled {
            _ if is_in_root && !has_usual => "run `jnipack add alpine:musl`".to_owned(),
            _ if is_in_root => format!("run `patchelf --set-interpreter {usual_path}` on it"),
            Some(loader) => format!("set `interpreter = \"./{}\"`", objects[loader].name),
            None => format!(
                "Android has none: ship musl's {usual} as {}",
                named.map_or("libldmusl.so", |path| path.trim_start_matches("./"))
            ),
        };
        checker.report(program, MISSING_LOADER, cause, fix);
        None
    }

    fn system_folders(&self, search: &Search) -> Vec<String> {
        search.root.library_folders(&[LIBRARY_FOLDER])
    }

    /// musl treats RPATH and RUNPATH alike: both also apply to indirect dependencies.
    fn search_path(&self, search: &Search, file: &Opened) -> Vec<String> {
        let mut own = search.rpath_in_root(file.id, file.origin.as_deref());
        if !file.is_linked {
            own.extend(search.rpath(file.id));
        }
        own
    }

    fn check_format(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        loader: Option<ObjectId>,
        time: LoadTime,
    ) {
        let objects = checker.objects;
        let (Some(facts), Some(symbols)) = (objects.usable(id), &objects[id].symbols) else {
            return;
        };
        if symbols.calls_resolvers {
            let cause = "it calls IFUNC resolvers, which musl does not support";
            checker.report(id, IFUNC, cause, WITHOUT_IFUNC);
        }
        if symbols.has_static_tls && time != LoadTime::Start {
            let cause = "it uses initial-exec thread-local storage, which musl's dlopen refuses";
            let fix = "compile it with -ftls-model=global-dynamic, or have the program need it";
            checker.report(id, STATIC_TLS.softened_if(time == LoadTime::Unknown), cause, fix);
        }
        let Some(loader) = loader.filter(|_| facts.dynamic.has_relr()) else { return };
        let version = objects[loader].musl_version();
        let name = objects.label(loader);
        let cause = match version {
            Some(version) if version >= FIRST_MUSL_WITH_RELR => return,
            Some(version) => format!(
                "it uses DT_RELR, which {name} (musl {version}) ignores, so it crashes with no message"
            ),
            None => format!("it uses DT_RELR, and the version of {name} cannot be told"),
        };
        let fix = format!("ship the loader of musl {FIRST_MUSL_WITH_RELR} or later");
        checker.report(id, UNSUPPORTED_RELR.softened_if(version.is_none()), cause, fix);
    }

    /// Matches by name alone: musl ignores symbol versions, and skips an IFUNC definition.
    fn binds(&self, _wanted: Option<&str>, definition: &Definition, _definer: &Symbols) -> bool {
        !definition.is_hidden && !definition.is_indirect
    }

    fn may_bind_lazily(&self, import: &Import, time: LoadTime) -> bool {
        time == LoadTime::Dlopen && import.is_slot_only
    }

    fn bind_the_rest<'a>(
        &self,
        checker: &mut Checker<'a>,
        id: ObjectId,
        imports: Vec<Import<'a>>,
        lookup: SymbolLookup,
    ) -> Vec<Import<'a>> {
        let objects = checker.objects;
        let is_alias = |name| {
            large_file_alias(name)
                .zip(lookup.loader)
                .is_some_and(|(plain, libc)| objects[libc].defines(plain))
        };
        let mut undefined = Vec::new();
        let mut indirect: BTreeMap<ObjectId, Vec<String>> = BTreeMap::new();
        for import in imports.into_iter().filter(|import| !is_alias(import.name)) {
            let has_it = |id: &&ObjectId| {
                objects[**id].symbols.iter().any(|it| it.defines_indirectly(import.name))
            };
            match lookup.loaded.iter().find(has_it) {
                Some(owner) => indirect.entry(*owner).or_default().push(demangled(import.name)),
                None => undefined.push(import),
            }
        }
        for (owner, names) in indirect {
            let names = some_of(&names, 3);
            let user = objects.label(id);
            let cause = format!("it defines {names} as IFUNC, which musl will not bind for {user}");
            checker.report(owner, IFUNC, cause, WITHOUT_IFUNC);
        }
        undefined
    }
}

/// Whether a file is a libc, by the test that musl uses to keep a second one out of a process.
fn is_libc(file: &Object) -> bool {
    file.defines(b"__libc_start_main") && file.defines(b"stdin")
}

/// The functions that musl's loader also binds under their large-file names, such as `fopen64`.
const LARGE_FILE_FUNCTIONS: &str = "__fxstat __fxstatat __lxstat __xstat aio_cancel aio_error \
    aio_fsync aio_read aio_return aio_suspend aio_write alphasort creat fallocate fgetpos fopen \
    freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate ftw getdents getrlimit \
    glob globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open \
    openat posix_fadvise posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir \
    sendfile setrlimit stat statfs statvfs tmpfile truncate versionsort";

/// The loader's own function that stands in for `name`.
fn large_file_alias(name: &[u8]) -> Option<&[u8]> {
    if name == b"readdir64_r" {
        return Some(b"readdir_r");
    }
    let plain = name.strip_suffix(b"64")?;
    LARGE_FILE_FUNCTIONS.split(' ').any(|it| it.as_bytes() == plain).then_some(plain)
}
