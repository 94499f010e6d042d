//! ELF facts and Android's policy in, findings out. Nothing here reads a file or the network.

mod analysis;
mod checker;
mod composition;
mod embedded;
mod files;
mod loaders;
mod objects;
mod policy;
pub mod role;
mod search;
mod symbols;
#[cfg(test)]
mod tests;
mod unstaged;

pub use self::{
    analysis::{Analysis, Bun, FileAnalysis, Need},
    checker::some_of,
    composition::{Composition, composition},
    search::{How, answers_to},
};
use self::{checker::Checker, objects::Objects};
use crate::{
    android::names::{Abi, Soname},
    support::finding::Code,
};

/// The findings that a manifest may allow for a file.
pub fn allowable_codes() -> Vec<Code> {
    policy::RULES.iter().map(|rule| rule.code).collect()
}

/// The files of one ABI's library folder.
pub struct CheckInput<'a> {
    pub abi: Abi,
    pub files: Vec<InputFile<'a>>,
}

pub struct InputFile<'a> {
    /// Its path from the library folder, with `/` between parts.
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

/// Judges a bundle as launched with the folder of links, then the library folder, as library path.
pub fn analyse(bundle: &CheckInput) -> Analysis {
    Analysis::of(run_checks(&Objects::read(bundle)))
}

/// As `analyse`, for a manifest's files among an app's own. Those are the app's business, so they
/// get warnings at most, unless one of the manifest's files loads them.
pub fn analyse_staged(bundle: &CheckInput) -> Analysis {
    let objects = Objects::read(bundle);
    let mut checker = run_checks(&objects);
    unstaged::soften(&mut checker);
    Analysis::of(checker)
}

fn run_checks<'a>(objects: &'a Objects<'a>) -> Checker<'a> {
    let mut checker = Checker::new(objects);
    files::check_each(&mut checker);
    embedded::check(&mut checker);
    loaders::process::check(&mut checker);
    loaders::bionic::check(&mut checker);
    search::report_needs(&mut checker);
    files::check_surplus(&mut checker);
    checker
}

/// The findings about where files lie and what they are called, which do not apply to a file that
/// is not yet in a bundle.
pub fn is_about_placement(code: Code) -> bool {
    [policy::DROPPED_NAME.code, policy::UNUSED_FILE.code].contains(&code)
}
