//! musl: its reserved names, its search order, and what its loader relocates and binds.

use std::collections::BTreeMap;

use goblin::elf::reloc::*;

use super::rules::{BundledLibc, LibcRules, LoadTime, Scope, SearchContext};
use crate::{
    android::names::{Abi, LibName},
    checks::{
        checker::Checker,
        objects::{ObjectId, file_name},
        policy::{
            IFUNC, PACKED_RELOCATIONS, STATIC_TLS, TEXT_RELOCATIONS, UNSUPPORTED_RELOCATION,
            UNSUPPORTED_RELR,
        },
        search::{How, Resolution, Search},
        symbols::demangled,
    },
    elf::{Facts, Import, Libc, MuslVersion, Symbols},
    support::text::some_of,
};

/// musl answers names that start so itself, and opens no file for them.
const RESERVED_PREFIXES: [&str; 7] =
    ["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."];
const FIRST_MUSL_WITH_RELR: MuslVersion = MuslVersion(1, 2, 4);
const RELOCATION_TYPES_SHOWN: usize = 8;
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
        let found = if name.contains('/') {
            // Such a name is opened from the working folder.
            let is_known = context.is_in_library_dir && !name.starts_with('/');
            search.file_at(name).filter(|_| is_known).map(|id| (How::Path, id))
        } else {
            search
                .on_library_path(name)
                .or_else(|| search.on_rpath(name, context.rpath))
                .or_else(|| {
                    Some((How::Soname, search.by_own_name(name).filter(|_| search.is_foreign)?))
                })
                .or_else(|| search.in_zip(name))
        };
        match found {
            Some((how, id))
                if how != How::Soname
                    && search.objects[id].symbols.as_ref().is_some_and(is_libc) =>
            {
                Resolution { how: How::SecondLibc, file: Some(id) }
            }
            found => Resolution::of(found),
        }
    }

    fn fix_for_missing(&self, search: &Search, name: &str) -> String {
        let suggested = LibName::suggest(name);
        match search.by_own_name(file_name(name)).map(|id| &search.objects[id].name) {
            Some(file) => format!(
                "add \"{name}\" to the `provides` of {file}: musl goes by file name, never by SONAME"
            ),
            None if suggested.as_str() == name => "add a musl build of it to the bundle".to_owned(),
            None => {
                format!("add a musl build of it as {suggested}, with `provides = [\"{name}\"]`")
            }
        }
    }

    fn bundled(&self) -> Option<&dyn BundledLibc> {
        Some(self)
    }
}

impl BundledLibc for Musl {
    fn suggested_loader(&self) -> &'static str {
        "libldmusl.so"
    }

    fn check_tables(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        facts: &Facts,
        loader: Option<ObjectId>,
    ) {
        let objects = checker.objects;
        if facts.dynamic.has_android_relocations() {
            let cause = "it has Android's packed relocations, which musl silently leaves undone";
            let fix = "link it without `--pack-dyn-relocs=android` and `--use-android-relr-tags`";
            checker.report(id, PACKED_RELOCATIONS, cause, fix);
        }
        if facts.dynamic.has_text_relocations() {
            let cause = "it has text relocations, which Android's SELinux policy may refuse";
            checker.report(id, TEXT_RELOCATIONS.softened_if(true), cause, "compile it with -fPIC");
        }
        let Some(loader) = loader.filter(|_| facts.dynamic.has_relr()) else { return };
        let version = objects[loader].musl_version();
        let name = &objects[loader].name;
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

    fn check_relocations(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        symbols: &Symbols,
        time: LoadTime,
    ) {
        if symbols.calls_resolvers {
            let cause = "it calls IFUNC resolvers, which musl does not support";
            checker.report(id, IFUNC, cause, WITHOUT_IFUNC);
        }
        let supported = supported_relocations(checker.objects.abi);
        let unsupported = symbols.relocation_types.iter().filter(|kind| !supported.contains(kind));
        for kind in unsupported.take(RELOCATION_TYPES_SHOWN) {
            let cause = format!("it has relocations of type {kind}, which musl does not process");
            checker.report(id, UNSUPPORTED_RELOCATION, cause, "build it with -fPIC for musl");
        }
        if symbols.has_static_tls && time != LoadTime::Start {
            let cause = "it uses initial-exec thread-local storage, which musl's dlopen refuses";
            let fix = "compile it with -ftls-model=global-dynamic, or have the program need it";
            checker.report(id, STATIC_TLS.softened_if(time == LoadTime::Unknown), cause, fix);
        }
    }

    /// By name alone: musl ignores symbol versions, and passes over an IFUNC definition.
    fn bind<'a>(
        &self,
        checker: &mut Checker<'a>,
        id: ObjectId,
        imports: &[Import<'a>],
        scope: Scope,
    ) -> Vec<Import<'a>> {
        let objects = checker.objects;
        let libc = scope.loader.and_then(|loader| objects[loader].symbols.as_ref());
        let is_alias = |name| {
            large_file_alias(name).zip(libc).is_some_and(|(plain, libc)| libc.defines(plain))
        };
        let scope = scope.symbols(objects);
        let mut undefined = Vec::new();
        let mut indirect: BTreeMap<ObjectId, Vec<String>> = BTreeMap::new();
        for import in imports {
            let mut others = scope.iter().filter(|(other, _)| *other != id || !import.is_copied);
            if others.any(|(_, symbols)| symbols.defines(import.name)) || is_alias(import.name) {
                continue;
            }
            match scope.iter().find(|(_, symbols)| symbols.defines_indirectly(import.name)) {
                Some((owner, _)) => {
                    indirect.entry(*owner).or_default().push(demangled(import.name))
                }
                None => undefined.push(*import),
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

/// musl's own test, which it applies to keep a second libc out of a process.
fn is_libc(symbols: &Symbols) -> bool {
    symbols.defines(b"__libc_start_main") && symbols.defines(b"stdin")
}

fn supported_relocations(abi: Abi) -> &'static [u32] {
    match abi {
        Abi::Arm64 => &[
            R_AARCH64_ABS64,
            R_AARCH64_COPY,
            R_AARCH64_GLOB_DAT,
            R_AARCH64_JUMP_SLOT,
            R_AARCH64_RELATIVE,
            R_AARCH64_TLS_DTPMOD,
            R_AARCH64_TLS_DTPREL,
            R_AARCH64_TLS_TPREL,
            R_AARCH64_TLSDESC,
        ],
        Abi::X86_64 => &[
            R_X86_64_64,
            R_X86_64_PC32,
            R_X86_64_COPY,
            R_X86_64_GLOB_DAT,
            R_X86_64_JUMP_SLOT,
            R_X86_64_RELATIVE,
            R_X86_64_DTPMOD64,
            R_X86_64_DTPOFF64,
            R_X86_64_TPOFF64,
            R_X86_64_TLSDESC,
        ],
    }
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
