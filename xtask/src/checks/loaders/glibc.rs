//! glibc: its search order, its symbol versions, and its need of the starter.

use super::rules::{BundledLibc, LibcRules, LoadTime, Opened, SearchContext};
use crate::{
    android::names::Abi,
    checks::{
        checker::Checker,
        links::LIBRARY_FOLDER,
        listing::RootEntry,
        objects::ObjectId,
        policy::{MISSING_LOADER, MISSING_VERSION, UNSUPPORTED_RELR, WRONG_LIBC},
        search::{How, Resolution, Search, with_origin},
        starter,
    },
    elf::{Definition, Facts, Import, Libc, Symbols},
    support::text::{base_name, some_of},
};

const RELR_VERSION: &str = "GLIBC_ABI_DT_RELR";
const ADD_GLIBC: &str = "run `jnipack add debian:libc6`";
const OWN_LIBRARIES: &str = "ld-linux-aarch64.so.1 ld-linux-x86-64.so.2 libanl.so.1 libc.so.6 \
    libdl.so.2 libm.so.6 libmvec.so.1 libnsl.so.1 libpthread.so.0 libresolv.so.2 librt.so.1 \
    libutil.so.1";

/// The package of Debian 13 that has a commonly needed library.
pub fn debian_package_of(soname: &str) -> Option<&'static str> {
    Some(match soname {
        _ if is_own_library(soname) => "libc6",
        "libatomic.so.1" => "libatomic1",
        "libbz2.so.1.0" => "libbz2-1.0",
        "libcrypt.so.1" => "libcrypt1",
        "libcrypto.so.3" | "libssl.so.3" => "libssl3t64",
        "libgcc_s.so.1" => "libgcc-s1",
        "libgomp.so.1" => "libgomp1",
        "liblzma.so.5" => "liblzma5",
        "libstdc++.so.6" => "libstdc++6",
        "libtinfo.so.6" => "libtinfo6",
        "libz.so.1" => "zlib1g",
        "libzstd.so.1" => "libzstd1",
        _ => return None,
    })
}

fn is_own_library(soname: &str) -> bool {
    OWN_LIBRARIES.split(' ').any(|own| own == soname)
}

/// Reports glibc programs that lack the starter. Android's seccomp filter kills them for calls that
/// glibc makes before `main`.
pub fn check_starter(checker: &mut Checker) {
    let objects = checker.objects;
    for id in objects.files().filter(|id| objects[*id].is_program() && !objects.has_starter(*id)) {
        let Some(facts) = objects.usable(id) else { continue };
        let (kind, library) = match facts.libc {
            Libc::Static if facts.is_static_glibc => ("has glibc linked in".to_owned(), ""),
            Libc::Glibc => (
                format!("is built for glibc (it {})", facts.libc_evidence),
                ", and on glibc from `jnipack add debian:libc6`",
            ),
            _ => continue,
        };
        let cause = format!("it {kind}, and without jnipack's starter Android kills it");
        let fix = match objects[id].declared {
            Some(_) => {
                "remove its `starter = false` or `interpreter`, and run `jnipack fetch`".into()
            }
            None => {
                format!("bring it in with `jnipack add`: it then runs under the starter{library}")
            }
        };
        checker.report(id, WRONG_LIBC, cause, fix);
    }
}

pub struct Glibc;

/// What `$LIB` stands for in Debian's loader.
fn multiarch_folder(abi: Abi) -> String {
    format!("lib/{}-linux-gnu", abi.arch())
}

/// Expands `$LIB` and `$ORIGIN`. None if the path depends on the working folder or the processor.
fn expanded(path: &str, origin: Option<&str>, abi: Abi) -> Option<String> {
    let lib = multiarch_folder(abi);
    let path = with_origin(&path.replace("${LIB}", &lib).replace("$LIB", &lib), origin)?;
    (path.starts_with('/') && !path.contains('$')).then_some(path)
}

impl LibcRules for Glibc {
    fn libc(&self) -> Libc {
        Libc::Glibc
    }

    /// Searches the RPATH, then the loader's built-in folders. The root's ld.so.cache can be
    /// ignored, since it lists only those folders' files, or an image's.
    fn resolve(&self, search: &Search, name: &str, context: SearchContext) -> Resolution {
        let objects = search.objects;
        if objects.loader(Libc::Glibc).is_none() && is_own_library(name) {
            return Resolution { how: How::Reserved, file: None };
        }
        if name.contains('/') {
            let path = expanded(name, context.origin, objects.abi);
            return Resolution::of(
                path.and_then(|path| Some((How::Path, search.root.file(&path)?))),
            );
        }
        let system = if context.skips_system { Vec::new() } else { self.system_folders(search) };
        let rpath = context.rpath.iter().map(|folder| (How::Rpath, folder));
        for (how, folder) in rpath.chain(system.iter().map(|folder| (How::Root, folder))) {
            let Some(entry) = search.root.entry(&format!("{folder}/{name}")) else { continue };
            // glibc skips a build for another machine, and stops at any other unusable file.
            match search.root.object(entry) {
                None if matches!(entry, RootEntry::File { is_elf: true, .. }) => {}
                Some(id) if objects[id].facts.is_ok() && objects.usable(id).is_none() => {}
                Some(id) if how == How::Root && objects[id].in_root().is_none() => {
                    return Resolution::of(search.on_library_path(name));
                }
                found => return Resolution::of(found.map(|id| (how, id))),
            }
        }
        let by_own_name = || Some((How::Soname, search.by_own_name(name)?));
        let by_app = search.in_library_folder(name).or_else(by_own_name);
        Resolution::of(by_app.filter(|_| search.is_foreign).or_else(|| search.in_zip(name)))
    }

    fn fix_for_missing(&self, search: &Search, name: &str) -> String {
        let objects = search.objects;
        let is_suitable =
            |id: &ObjectId| objects.usable(*id).is_some_and(|facts| facts.libc != Libc::Musl);
        match (search.by_own_name(name).filter(is_suitable), debian_package_of(name)) {
            (Some(id), _) if objects[id].in_root().is_none() => {
                format!("add \"{name}\" to the `provides` of {}", objects[id].name)
            }
            (Some(id), _) => format!(
                "glibc does not search the folder of {}: put it in {LIBRARY_FOLDER}, or on the RUNPATH",
                objects.label(id)
            ),
            (None, Some(package)) => {
                format!("run `jnipack add debian:{package}`, or take it out of `exclude`")
            }
            (None, None) => format!(
                "add the package that has {name} with `jnipack add debian:PACKAGE`, or take it out of `exclude`"
            ),
        }
    }
}

impl BundledLibc for Glibc {
    fn loader_for(&self, checker: &mut Checker, program: ObjectId) -> Option<ObjectId> {
        let objects = checker.objects;
        let path = objects.usable(program)?.interpreter.as_deref().unwrap_or_default();
        let bundled = objects.loader(Libc::Glibc);
        let is_listed = |id: &ObjectId| objects[*id].in_root().is_none();
        // The launcher links a `[[file]]` program to a `[[file]]` loader.
        let is_linked = |loader: &ObjectId| {
            is_listed(&program) && base_name(path).starts_with("ld-linux") && is_listed(loader)
        };
        let root = &checker.search.root;
        let in_root = if is_listed(&program) && starter::place_in_root(path).is_none() {
            // The launcher starts the loader itself, from its usual place.
            ["/lib", "/lib64"].iter().find_map(|it| root.file(&format!("{it}/{}", base_name(path))))
        } else {
            root.file(path)
        };
        let is_loader = |id: &ObjectId| objects[*id].loader_of() == Some(Libc::Glibc);
        let loader = bundled.filter(is_linked).or(in_root).filter(is_loader);
        checker.linked[program].lacks_loader = bundled.is_none();
        if loader.is_none() && objects.has_starter(program) {
            let (cause, fix) = match bundled {
                None => (
                    "it is built for glibc, which the bundle lacks".to_owned(),
                    ADD_GLIBC.to_owned(),
                ),
                Some(loader) => (
                    format!("its interpreter is {path}, and glibc's loader is not there"),
                    format!("run `patchelf --set-interpreter {}` on it", objects.label(loader)),
                ),
            };
            checker.report(program, MISSING_LOADER, cause, fix);
        }
        loader
    }

    fn system_folders(&self, search: &Search) -> Vec<String> {
        let own = format!("/usr/{}", multiarch_folder(search.objects.abi));
        search.root.library_folders(&[&own, LIBRARY_FOLDER])
    }

    fn search_path(&self, search: &Search, file: &Opened) -> Vec<String> {
        let expand = |entry| expanded(entry, file.origin.as_deref(), search.objects.abi);
        let entries = search.objects[file.id].search_path().split(':');
        entries.filter_map(expand).filter(|folder| search.root.is_folder(folder)).collect()
    }

    fn has_private_path(&self, facts: &Facts) -> bool {
        facts.dynamic.has_runpath()
    }

    fn knows_sonames(&self) -> bool {
        true
    }

    fn stops_at_missing_library(&self) -> bool {
        true
    }

    fn check_format(&self, checker: &mut Checker, id: ObjectId, _: Option<ObjectId>, _: LoadTime) {
        let Some(facts) = checker.objects.usable(id) else { return };
        let versions = &facts.version_needs;
        if facts.dynamic.has_relr()
            && !versions.is_empty()
            && facts.needed.iter().any(|name| name.starts_with("libc.so."))
            && versions.iter().all(|need| need.version != RELR_VERSION)
        {
            let cause =
                format!("it uses DT_RELR without needing {RELR_VERSION}, which glibc refuses");
            let fix = "link it with `-z pack-relative-relocs` in place of `--pack-dyn-relocs=relr`";
            checker.report(id, UNSUPPORTED_RELR, cause, fix);
        }
    }

    /// A library that defines no versions at all passes, as it does with the loader.
    fn check_versions(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        loaded_as: &dyn Fn(&str) -> Option<ObjectId>,
        time: LoadTime,
    ) -> bool {
        let objects = checker.objects;
        let needs = objects.usable(id).map_or(&[][..], |facts| &facts.version_needs);
        let mut has_all = true;
        for needs in needs.chunk_by(|a, b| a.library == b.library) {
            let name = &needs[0].library;
            let Some(library) = loaded_as(name) else { continue };
            let symbols = objects[library].symbols.as_ref();
            let Some(defined) = symbols.and_then(|it| it.defined_versions.as_ref()) else {
                continue;
            };
            let strong = needs.iter().filter(|need| !need.is_weak).map(|need| &need.version);
            let missing: Vec<_> = strong.filter(|version| !defined.contains(*version)).collect();
            if missing.is_empty() {
                continue;
            }
            has_all = false;
            let missing = some_of(&missing, 4);
            let cause =
                format!("needs {missing} of {name}, which {} lacks", objects.label(library));
            let fix =
                format!("take {name} from a newer Debian suite, or a build for an older system");
            checker.report(id, MISSING_VERSION.softened_if(time == LoadTime::Unknown), cause, fix);
        }
        has_all
    }

    fn binds(&self, wanted: Option<&str>, definition: &Definition, definer: &Symbols) -> bool {
        match (wanted, definer.version_name(definition.version)) {
            (Some(wanted), Some(defined)) => wanted == defined,
            (Some(_), None) => !definition.is_hidden,
            (None, _) => !definition.is_hidden || definition.version.is_oldest(),
        }
    }

    fn may_bind_lazily(&self, import: &Import, _time: LoadTime) -> bool {
        import.is_call_only
    }

    fn fix_for_undefined(&self) -> Option<&'static str> {
        Some(
            "ship the libraries that it was built against, from the same Debian suite or a newer one",
        )
    }
}
