//! ELF facts and Android's policy in, findings out. Nothing here reads a file or the network.

mod analysis;
mod builds;
mod checker;
pub mod codes;
mod composition;
mod dead_weight;
mod embedded;
mod entry_point;
mod files;
mod grouping;
mod input;
pub mod links;
pub mod listing;
mod loaders;
mod needs;
mod objects;
mod policy;
mod requested;
pub mod role;
mod root;
mod scripts;
mod search;
pub mod shebang;
pub mod starter;
mod symbols;
#[cfg(test)]
pub mod tests;
mod unstaged;

pub use self::{
    analysis::{Analysis, Bun, FileAnalysis, Need},
    composition::{Composition, composition},
    input::{CheckInput, Declared, InputFile, InputImage, InputRoot, Owner, Platform},
    requested::requested_commands,
    search::{How, answers_to},
};
use self::{checker::Checker, objects::Objects};
use crate::support::finding::Code;

/// The findings that a manifest may allow for a file.
pub fn allowable_codes() -> Vec<Code> {
    policy::RULES.iter().map(|rule| rule.code).collect()
}

/// Checks a bundle as launched with the folder of links, then the library folder, as library path.
pub fn analyse(bundle: &CheckInput) -> Analysis {
    Analysis::of(run_checks(&Objects::read(bundle)))
}

/// As `analyse`, for a manifest's files among an app's own. The app's files get warnings at
/// most, unless one of the manifest's files loads them.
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
    loaders::check(&mut checker);
    builds::check(&mut checker);
    needs::report(&mut checker);
    files::check_surplus(&mut checker);
    scripts::check(&mut checker);
    entry_point::check(&mut checker);
    grouping::soften_and_group(&mut checker);
    checker
}

/// Whether a finding is about a file's place or name, and so applies only inside a bundle.
pub fn is_about_placement(code: Code) -> bool {
    [policy::DROPPED_NAME.code, policy::UNUSED_FILE.code].contains(&code)
}

/// Whether a finding is about a missing library, which another part of the app may provide.
pub fn is_about_absence(code: Code) -> bool {
    code == policy::MISSING_LIBRARY.code
}
