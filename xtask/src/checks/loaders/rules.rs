//! What the checks need to know of a libc.

use crate::{
    checks::{
        checker::Checker,
        objects::{ObjectId, Objects},
        search::{Resolution, Search},
    },
    elf::{Facts, Import, Libc, Symbols},
};

pub trait LibcRules {
    fn libc(&self) -> Libc;

    /// Its reserved names and its search order, applied to one DT_NEEDED name.
    fn resolve(&self, search: &Search, name: &str, context: SearchContext) -> Resolution;

    fn fix_for_missing(&self, search: &Search, name: &str) -> String;

    /// Checks a file that is linked outside any simulated process.
    fn check_alone(&self, _checker: &mut Checker, _id: ObjectId, _facts: &Facts) {}

    /// None if Android supplies the loader, whose symbols are then unknown.
    fn bundled(&self) -> Option<&dyn BundledLibc> {
        None
    }
}

/// A libc whose loader ships in the bundle, so that whole processes can be simulated.
pub trait BundledLibc: LibcRules {
    /// The name to suggest for its loader in the library folder.
    fn suggested_loader(&self) -> &'static str;

    /// Reports the dynamic tags that `loader` does not support.
    fn check_tables(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        facts: &Facts,
        loader: Option<ObjectId>,
    );

    /// Reports the relocations that the loader does not process.
    fn check_relocations(
        &self,
        checker: &mut Checker,
        id: ObjectId,
        symbols: &Symbols,
        time: LoadTime,
    );

    /// Binds every import of `id`, and returns those that stay undefined.
    fn bind<'a>(
        &self,
        checker: &mut Checker<'a>,
        id: ObjectId,
        imports: &[Import<'a>],
        scope: Scope,
    ) -> Vec<Import<'a>>;
}

#[derive(Clone, Copy, Default)]
pub struct SearchContext<'a> {
    /// The RPATH folders of the file that needs the name, and of all that led to it.
    pub rpath: &'a [String],
    /// The working folder is known to be the library folder.
    pub is_in_library_dir: bool,
    /// The bundle has a program of this libc, which the launcher starts with the folder of links.
    pub has_program: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoadTime {
    Start,
    /// Bun opens an embedded library, with lazy binding.
    Dlopen,
    /// Nothing in the bundle needs the library, so the process that loads it is a guess.
    Unknown,
}

/// Where a process looks symbols up.
#[derive(Clone, Copy)]
pub struct Scope<'p> {
    /// In the order of the search.
    pub loaded: &'p [ObjectId],
    pub loader: Option<ObjectId>,
}

impl Scope<'_> {
    pub fn symbols<'a>(self, objects: &'a Objects<'a>) -> Vec<(ObjectId, &'a Symbols<'a>)> {
        self.loaded.iter().filter_map(|id| Some((*id, objects[*id].symbols.as_ref()?))).collect()
    }
}
