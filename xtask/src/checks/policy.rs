//! The policy, as data: each rule's code and severity, and the families of undefined symbols.

use crate::support::finding::{Code, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub code: Code,
    pub severity: Severity,
}

impl Rule {
    /// Lowers an error to a warning if `is_doubtful`, meaning that the fault may be harmless.
    pub fn softened_if(self, is_doubtful: bool) -> Rule {
        let least = if is_doubtful { Severity::Warning } else { Severity::Error };
        Rule { severity: self.severity.max(least), ..self }
    }
}

macro_rules! rules {
    ($($name:ident = $severity:ident $code:literal,)*) => {
        $(pub const $name: Rule = Rule { code: Code($code), severity: Severity::$severity };)*
        pub const RULES: &[Rule] = &[$($name),*];
    };
}

rules! {
    NOT_ELF = Error "not-elf",
    TRUNCATED = Error "truncated",
    DAMAGED_ELF = Error "damaged-elf",
    WRONG_ARCHITECTURE = Error "wrong-architecture",
    WRONG_LIBC = Error "wrong-libc",
    WRONG_PYTHON = Error "wrong-python",
    NOT_A_PROGRAM = Error "not-a-program",
    UNMAPPABLE_SEGMENT = Error "unmappable-segment",
    PAGE_ALIGNMENT = Error "page-alignment",
    ADDRESS_BITS = Error "address-bits",
    DROPPED_NAME = Error "dropped-name",
    DUPLICATE_FILE = Warning "duplicate-file",
    UNUSED_FILE = Warning "unused-file",
    MISSING_LOADER = Error "missing-loader",
    MISSING_LIBRARY = Error "missing-library",
    MISSING_VERSION = Error "missing-version",
    LINK_NEEDED = Warning "link-needed",
    RESERVED_NAME = Warning "reserved-name",
    UNDEFINED_SYMBOL = Error "undefined-symbol",
    UNSUPPORTED_RELR = Error "unsupported-relr",
    PACKED_RELOCATIONS = Error "packed-relocations",
    IFUNC = Error "ifunc",
    UNSUPPORTED_RELOCATION = Error "unsupported-relocation",
    STATIC_TLS = Error "static-tls",
    TEXT_RELOCATIONS = Error "text-relocations",
    NOT_PIE = Error "not-pie",
    SECTION_HEADERS = Error "section-headers",
    DYNAMIC_TABLES = Error "dynamic-tables",
    WRITABLE_CODE = Error "writable-code",
    TLS_ALIGNMENT = Error "tls-alignment",
    NEWER_API = Error "newer-api",
    UNDECLARED_LIBRARY = Error "undeclared-library",
    HIDES_SYSTEM_LIBRARY = Warning "hides-system-library",
    TERMUX_PREFIX = Warning "termux-prefix",
    BROKEN_ENTRY_POINT = Error "broken-entry-point",
    ANDROID_FOLDER = Error "android-folder",
    CRLF_SCRIPT = Error "crlf-script",
    MISSING_INTERPRETER = Error "missing-interpreter",
    BUN_PAYLOAD_UNREACHABLE = Error "bun-payload-unreachable",
    BUN_PAYLOAD_LOST = Error "bun-payload-lost",
    UNREADABLE_CONTENTS = Warning "unreadable-contents",
    UNLOADABLE_EMBEDDED = Warning "unloadable-embedded",
    DEAD_WEIGHT = Note "dead-weight",
    EMBEDDED_PROGRAM = Note "embedded-program",
}

pub const MAX_EMBEDDED: usize = 256;

/// Words that tell one build of a program or library from its builds for other platforms.
const PLATFORM_WORDS: &str = "linux linuxmusl android darwin macos macosx mac osx ios win win32 \
    win64 windows freebsd openbsd netbsd sunos aix openharmony debian rhel alpine apple pc unknown \
    msvc gnu glibc musl gnueabihf musleabihf eabi simulator universal \
    arm arm64 armhf aarch64 x64 x86 64 amd64 ia32 i386 i686 386 ppc64 ppc64le s390x riscv64 \
    loong64 mips64el cpython napi";
/// Platform words that end in a number: `armv7`, `abi3`, `cp313`.
const NUMBERED_PLATFORM_WORDS: [&str; 4] = ["armv", "abi", "cp", "pypy"];

pub fn is_platform_word(word: &str) -> bool {
    let is_numbered = |start: &&str| {
        word.strip_prefix(start).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    PLATFORM_WORDS.split(' ').any(|known| known == word)
        || NUMBERED_PLATFORM_WORDS.iter().any(is_numbered)
}

/// Undefined symbols that have one origin, and so one fix.
pub struct Family {
    pub label: &'static str,
    prefixes: &'static str,
    suffixes: &'static str,
    pub fix: &'static str,
}

const NEWER_LIBSTDCXX: &str =
    "ship a libstdc++ for musl that is at least as new as the compiler of this file";

const FAMILIES: [Family; 6] = [
    Family {
        label: "C++ library",
        prefixes: "_ZS _ZNS _ZNKS _ZTVS _ZTVNS _ZTIS _ZTINS _ZTTS _ZTTNS _ZN9__gnu_cxx",
        suffixes: "",
        fix: NEWER_LIBSTDCXX,
    },
    Family {
        label: "C++ runtime",
        prefixes: "_ZTVN10__cxxabiv1 _ZTIP _Zn _Zd __cxa_ __gxx_ __dynamic_cast __once_proxy",
        suffixes: "",
        fix: NEWER_LIBSTDCXX,
    },
    Family {
        label: "GCC runtime",
        prefixes: "_Unwind_ __emutls_ __register_frame __deregister_frame __fix __float",
        suffixes: "tf2 tf3 ti3 di2",
        fix: "ship a libgcc_s for musl that is at least as new as the compiler of this file",
    },
    Family {
        label: "glibc only",
        prefixes: "gnu_get_libc_ __isoc23_ __libc_single_threaded backtrace",
        suffixes: "_chk",
        fix: "it was compiled against glibc's headers: take a build for musl",
    },
    Family {
        label: "bionic only",
        prefixes: "__android_log_ __system_property_ android_ __sF",
        suffixes: "__errno",
        fix: "it was compiled with the NDK: take a build for musl",
    },
    Family {
        label: "Node-API",
        prefixes: "napi_ node_api_ uv_",
        suffixes: "",
        fix: "it is a Node.js add-on: ship the Node.js or Bun that it was built for",
    },
];

pub fn family(symbol: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| {
        family.prefixes.split_whitespace().any(|it| symbol.starts_with(it))
            || family
                .suffixes
                .split_whitespace()
                .any(|it| symbol.starts_with("__") && symbol.ends_with(it))
    })
}
