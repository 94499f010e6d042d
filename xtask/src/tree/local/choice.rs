//! Decides whether an entry of a folder on disk ships.

use std::path::Path;

use ignore::gitignore::Gitignore;

use super::{LocalSource, own_files::OwnFiles};
use crate::{
    project::manifest::patterns::{Pattern, Patterns},
    support::{git::IgnoreRules, text::base_name},
};

/// The names of caches, which tools keep between runs and can make again.
const CACHES: [&str; 17] = [
    "__pycache__",
    ".cache",
    ".eslintcache",
    ".gradle",
    ".hg",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".npm",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".sass-cache",
    ".svn",
    ".tox",
    ".turbo",
];

/// Why an entry does not ship.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Ignored,
    Environment,
    Cache,
    Own,
    Excluded,
}

/// The default for a folder's entries, unless a pattern matches the entry itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    /// Git's rules decide.
    Published,
    /// Git's rules do not apply: `include` takes the folder, or git ignores all of it.
    Whole,
    /// The folder is left out, and is searched only for what `include` takes from it.
    LeftOut(Reason),
}

pub struct Chooser<'a> {
    own_files: Option<&'a OwnFiles>,
    include: Gitignore,
    /// The `include` patterns that name a file. A secret or a cache ships only if one matches it.
    named: Gitignore,
    /// The folders that hold what `include` matches.
    parents: Gitignore,
    exclude: Gitignore,
}

/// The pattern that matches every cache called like `name`; None if that is no cache's name.
pub fn cache_pattern(name: &str) -> Option<Pattern> {
    CACHES.iter().find(|cache| **cache == base_name(name))?.parse().ok()
}

impl Reason {
    pub fn label(self) -> &'static str {
        match self {
            Reason::Ignored => "ignored by git",
            Reason::Environment => "virtual environment",
            Reason::Cache => "cache",
            Reason::Own => "jnipack's own",
            Reason::Excluded => "`exclude`",
        }
    }

    fn of_generated(name: &str, path: &Path, is_folder: bool) -> Option<Reason> {
        let holds = |marker: &str| is_folder && path.join(marker).exists();
        if holds("pyvenv.cfg") || holds("conda-meta") {
            return Some(Reason::Environment);
        }
        let is_cache = CACHES.contains(&base_name(name)) || holds("CACHEDIR.TAG");
        is_cache.then_some(Reason::Cache)
    }
}

impl<'a> Chooser<'a> {
    pub fn new(source: &'a LocalSource) -> Self {
        let Patterns { include, exclude } = &source.patterns;
        let parents: Vec<_> = include.iter().flat_map(Pattern::parents).collect();
        Chooser {
            own_files: source.own_files.as_ref(),
            include: Pattern::matcher(include),
            named: Pattern::matcher(include.iter().filter(|pattern| pattern.is_name())),
            parents: Pattern::matcher(&parents),
            exclude: Pattern::matcher(exclude),
        }
    }

    /// Whether `include` names this very entry, and not only a folder above it.
    pub fn names(&self, name: &str, is_folder: bool) -> bool {
        self.named.matched(name, is_folder).is_ignore()
    }

    pub fn leads_to_included(&self, folder: &str) -> bool {
        self.parents.matched(folder, true).is_ignore()
    }

    /// The zone of the entry at `path`, which is `name` from the folder's top and lies in `outer`.
    pub fn zone(
        &self,
        name: &str,
        path: &Path,
        is_folder: bool,
        outer: Zone,
        rules: &IgnoreRules,
    ) -> Zone {
        if self.exclude.matched(name, is_folder).is_ignore() {
            return Zone::LeftOut(Reason::Excluded);
        }
        let own = self.own_files.filter(|it| it.has(path, is_folder)).map(|_| Reason::Own);
        if let Some(reason) = own.or_else(|| Reason::of_generated(name, path, is_folder))
            && !self.names(name, is_folder)
        {
            return Zone::LeftOut(reason);
        }
        let included = self.include.matched(name, is_folder);
        match outer {
            _ if included.is_ignore() => Zone::Whole,
            Zone::Whole if included.is_whitelist() => Zone::LeftOut(Reason::Excluded),
            Zone::Published if rules.ignores(path, is_folder) => Zone::LeftOut(Reason::Ignored),
            _ => outer,
        }
    }
}
