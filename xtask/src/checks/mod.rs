//! ELF facts and Android's policy in, findings out. Nothing here reads a file or the network.

pub mod apk;
pub mod pins;

use crate::formats::{
    elf::Facts,
    finding::{Code, Finding, Severity},
    names::{Abi, Soname},
    record::{Launch, Role},
};

const NOT_ELF: Code = Code("not-elf");
const WRONG_ARCHITECTURE: Code = Code("wrong-architecture");
const MISSING_LIBRARY: Code = Code("missing-library");

/// The findings that a manifest may allow for a file.
pub fn allowable_codes() -> Vec<Code> {
    vec![NOT_ELF, WRONG_ARCHITECTURE, MISSING_LIBRARY]
}

/// The files of one ABI's library folder.
pub struct Bundle<'a> {
    pub abi: Abi,
    pub files: Vec<BundleFile<'a>>,
}

pub struct BundleFile<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    /// What the manifest says of the file; None for a file that jnipack did not stage.
    pub declared: Option<Declared>,
}

#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub provides: Vec<Soname>,
    pub data: bool,
    pub allow: Vec<Code>,
}

pub struct Analysis {
    /// In the order of the bundle's files.
    pub files: Vec<FileAnalysis>,
    pub findings: Vec<Finding>,
}

pub struct FileAnalysis {
    pub role: Role,
    pub launch: Option<Launch>,
    /// Libraries that this file, or native code inside it, needs and the bundle lacks.
    pub missing: Vec<String>,
}

/// musl answers these names itself.
fn is_reserved(name: &str) -> bool {
    ["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

pub fn analyse(bundle: &Bundle) -> Analysis {
    let facts: Vec<_> = bundle.files.iter().map(|file| Facts::read(file.bytes)).collect();
    let has_loader = facts.iter().flatten().any(|facts| facts.is_musl_loader);
    let answered = |name: &str| {
        let mut provided = bundle.files.iter().flat_map(|f| &f.declared).flat_map(|d| &d.provides);
        (has_loader && is_reserved(name))
            || bundle.files.iter().any(|file| file.name == name)
            || provided.any(|provided| provided.as_str() == name)
    };
    let mut analysis = Analysis { files: Vec::new(), findings: Vec::new() };
    for (file, facts) in bundle.files.iter().zip(&facts) {
        let declared = file.declared.clone().unwrap_or_default();
        let mut find = |code, cause: String, fix: &str| {
            let finding = Finding::new(code, Severity::Error, &file.name, cause, fix);
            analysis.findings.push(Finding { allowed: declared.allow.contains(&code), ..finding });
        };
        let mut verdict = FileAnalysis { role: Role::Data, launch: None, missing: Vec::new() };
        match facts {
            _ if declared.data => {}
            Err(why) => find(NOT_ELF, format!("not an ELF file: {why}"), "mark it `data = true`"),
            Ok(facts) => {
                if facts.machine != bundle.abi.elf_machine() {
                    let cause = format!("not built for {}", bundle.abi);
                    find(WRONG_ARCHITECTURE, cause, "take the package for this ABI");
                }
                verdict.missing = facts.needed.iter().filter(|n| !answered(n)).cloned().collect();
                for name in &verdict.missing {
                    let cause = format!("needs {name}, which nothing provides");
                    find(MISSING_LIBRARY, cause, "add the library, with this name in `provides`");
                }
                (verdict.role, verdict.launch) = match &facts.interpreter {
                    _ if facts.is_musl_loader => (Role::Loader, None),
                    Some(path) if path.starts_with("./") => {
                        (Role::Program, Some(Launch::FromLibraryDir))
                    }
                    Some(_) => (Role::Program, Some(Launch::Loader)),
                    None if facts.is_program => (Role::Program, Some(Launch::Direct)),
                    None => (Role::Library, None),
                };
            }
        }
        analysis.files.push(verdict);
    }
    analysis
}
