//! Folders and single files on the user's disk: what ships of them, and their digests.
//!
//! Modes are not read, since Windows has none and every host must give the same bytes.

mod choice;
mod own_files;
mod secrets;
mod state;
mod walk;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rayon::prelude::*;

use self::{
    choice::{Chooser, Reason},
    own_files::OwnFiles,
    walk::Filter,
};
pub use self::{
    own_files::mark_mirror,
    state::{LocalState, local_folders, local_part, local_source},
};
use super::{
    contents::{Contents, ContentsWriter, Entry},
    nodes::MAX_ENTRIES,
};
use crate::{
    project::manifest::patterns::{Pattern, Patterns},
    support::{
        archive::MAX_FILE,
        digest::{Hasher, Sha256},
        error::{Error, Result},
        files,
        memo::Memo,
        paths::is_within,
        store::{SeenFile, Snapshot, Store},
        text::{one_line, some_of},
        units::human_size,
    },
};

/// A folder or a file that a `[[folder]]` table names by `path`.
#[derive(Default)]
pub struct LocalSource {
    pub path: PathBuf,
    /// The manifest's folder.
    pub project: PathBuf,
    pub patterns: Patterns,
    /// Set if the folder holds the manifest.
    pub own_files: Option<OwnFiles>,
    pub listings: Memo,
}

enum LocalEntry {
    Folder,
    File(SeenFile),
    Link(String),
}

struct LeftOut {
    is_folder: bool,
    reason: Reason,
}

/// What ships of a folder.
#[derive(Default)]
pub struct LocalFolder {
    /// The entries that ship, by path from the folder.
    entries: BTreeMap<String, LocalEntry>,
    /// The entries that do not ship. The contents of a left-out folder are not listed.
    left_out: BTreeMap<String, LeftOut>,
    /// Every file and folder whose change could change the listing or its digest.
    pub watched: Vec<PathBuf>,
    /// The links' targets and the files of ignore rules, which may lie outside the folder.
    pub outside: Vec<PathBuf>,
    digest: OnceLock<Sha256>,
}

fn over_limit(path: &Path) -> Error {
    let limits = format!("{MAX_ENTRIES} entries and {}", human_size(MAX_FILE));
    Error::check(format!("{} is over the limit of {limits}", path.display()))
        .hint("name a smaller folder or file, or `exclude` some of it")
}

impl LocalSource {
    pub fn list(&self) -> Result<Arc<LocalFolder>> {
        let key = format!("{:?} {:?}", self.path, self.patterns);
        self.listings.once(&key, || walk::list(self, Filter::Published))
    }

    /// Lists the folder with nothing left out, as an old lock pins it.
    fn list_everything(&self) -> Result<LocalFolder> {
        walk::list(self, Filter::Everything)
    }

    /// Refuses each secret among `files` that `include` does not name. `digest` identifies the
    /// files, so that unchanged ones are not searched again.
    fn require_no_secrets<'a>(
        &self,
        files: impl Iterator<Item = (&'a str, &'a Path)>,
        digest: Sha256,
        store: &Store,
    ) -> Result<()> {
        let key = format!("secrets {}", files::real_path(&self.path)?.display());
        let state = format!("{} {digest} {:?}", secrets::RULES_VERSION, self.patterns.include);
        if store.receipt::<String>(&key).as_ref() == Some(&state) {
            return Ok(());
        }
        let chooser = Chooser::new(self);
        let unnamed: Vec<_> = files.filter(|(name, _)| !chooser.names(name, false)).collect();
        let search = |(name, path): (&'a str, &Path)| {
            secrets::kind_of(name, path).map(|kind| kind.map(|kind| (name, kind))).transpose()
        };
        let found = unnamed.into_par_iter().filter_map(search).collect::<Result<Vec<_>>>()?;
        if found.is_empty() {
            store.set_receipt(&key, &Snapshot::take(Vec::new()), &state);
            return Ok(());
        }
        let described = found.iter().map(|(name, kind)| format!("{} ({kind})", one_line(name)));
        let described = some_of(&described.collect::<Vec<_>>(), 10);
        let include = found.iter().map(|(name, _)| Pattern::exact(name)).collect();
        Err(Error::check(format!("anyone with the app could read {described}")).hint(format!(
            "leave each out with `exclude` (`add --exclude`), or have git ignore it. If they are \
             public, write this in the [[folder]] table, or give `add` each with --include:{}",
            self.patterns.lines_with(&Patterns { include, exclude: Vec::new() })
        )))
    }

    /// What the user should know of `folder`: what was left out, and which `include` found nothing.
    pub fn notices(&self, folder: &LocalFolder) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for (name, LeftOut { is_folder, reason }) in &folder.left_out {
            let slash = if *is_folder { "/" } else { "" };
            by_reason.entry(reason).or_default().push(format!("{}{slash}", one_line(name)));
        }
        by_reason.remove(&Reason::Excluded);
        let groups =
            by_reason.iter().map(|(why, names)| format!("{} ({})", some_of(names, 5), why.label()));
        let groups: Vec<_> = groups.collect();
        let left_out = format!("left out {}; `include` ships what it names", groups.join("; "));
        let is_unused = |pattern: &&Pattern| {
            let matcher = Pattern::matcher([*pattern]);
            let is_match = |(name, entry): (&String, &LocalEntry)| {
                !matcher.matched(name, matches!(entry, LocalEntry::Folder)).is_none()
            };
            !pattern.as_str().starts_with('!') && !folder.entries.iter().any(is_match)
        };
        let unused = self.patterns.include.iter().filter(is_unused);
        let unused =
            unused.map(|pattern| format!("nothing that ships matches `{pattern}` of `include`"));
        (!groups.is_empty()).then_some(left_out).into_iter().chain(unused).collect()
    }
}

impl LocalFolder {
    fn leave_out(&mut self, name: String, is_folder: bool, reason: Reason) {
        self.left_out.insert(name, LeftOut { is_folder, reason });
    }

    /// What is left out although the manifest does not say so.
    fn left_out_by_default(&self) -> impl Iterator<Item = &str> {
        let by_default = self.left_out.iter().filter(|(_, left)| left.reason != Reason::Excluded);
        by_default.map(|(name, _)| name.as_str())
    }

    /// `include` and `exclude` patterns to suggest for what is left out by default: secrets and
    /// generated files stay out, and the rest ships. `top` is the folder on disk.
    fn suggested_patterns(&self, top: &Path) -> Result<Patterns> {
        let mut patterns = Patterns::default();
        for (name, LeftOut { reason, .. }) in &self.left_out {
            let path = top.join(name);
            let is_secret = path.is_file() && secrets::kind_of(name, &path)?.is_some();
            let (list, pattern) = match reason {
                Reason::Excluded => continue,
                Reason::Ignored if !is_secret => (&mut patterns.include, Pattern::exact(name)),
                _ => (
                    &mut patterns.exclude,
                    choice::cache_pattern(name).unwrap_or_else(|| Pattern::exact(name)),
                ),
            };
            list.push(pattern);
        }
        Ok(patterns)
    }

    /// Each file's path from the folder, and its path on disk.
    fn files(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.entries.iter().filter_map(|(name, entry)| match entry {
            LocalEntry::File(file) => Some((name.as_str(), file.path.as_path())),
            LocalEntry::Folder | LocalEntry::Link(_) => None,
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// The paths of its files and links, from the folder.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let others = self.entries.iter().filter(|(_, entry)| !matches!(entry, LocalEntry::Folder));
        others.map(|(name, _)| name.as_str())
    }

    /// The total size of the files at or below `name`, or of all files if it is empty.
    fn size_within(&self, name: &str) -> u64 {
        let entries = self.entries.range(name.to_owned()..).take_while(|it| it.0.starts_with(name));
        let size = |(path, entry): (&String, &LocalEntry)| match entry {
            LocalEntry::File(file) if name.is_empty() || is_within(path, name) => file.size,
            _ => 0,
        };
        entries.map(size).sum()
    }

    /// A digest of every name, link and byte that ships. Only files that have changed are read.
    pub fn digest(&self, top: &Path, store: &Store) -> Result<Sha256> {
        if let Some(digest) = self.digest.get() {
            return Ok(*digest);
        }
        let seen = self.entries.values().filter_map(|entry| match entry {
            LocalEntry::File(file) => Some(file),
            LocalEntry::Folder | LocalEntry::Link(_) => None,
        });
        let mut digests = store.digests_of(top, &Vec::from_iter(seen))?.into_iter();
        let mut hasher = Hasher::default();
        for (name, entry) in &self.entries {
            let what = match entry {
                LocalEntry::Folder => "folder".to_owned(),
                LocalEntry::Link(target) => format!("link {target}"),
                LocalEntry::File(_) => format!("file {}", digests.next().expect("each has one")),
            };
            hasher.update(format!("{name}\0{what}\0").as_bytes());
        }
        Ok(*self.digest.get_or_init(|| hasher.finish().sha256))
    }

    pub(super) fn of_file(path: &Path) -> Result<LocalFolder> {
        let file = SeenFile::new(path.to_owned(), &fs_err::metadata(path)?);
        if file.size > MAX_FILE {
            return Err(over_limit(path));
        }
        let entries = [(String::new(), LocalEntry::File(file))].into();
        Ok(LocalFolder { entries, ..LocalFolder::default() })
    }

    pub(super) fn read(&self, scratch: &Path) -> Result<Contents> {
        let mut writer = ContentsWriter::new(scratch)?;
        for (name, entry) in &self.entries {
            let entry = match entry {
                LocalEntry::Folder => Entry::Folder,
                LocalEntry::Link(target) => Entry::Link(target.clone()),
                LocalEntry::File(file) => {
                    Entry::File(writer.store(&mut fs_err::File::open(&file.path)?, false)?)
                }
            };
            writer.index.entries.insert(name.clone(), entry);
        }
        writer.finish(&[])
    }
}
