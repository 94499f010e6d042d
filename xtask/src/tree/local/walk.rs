//! Lists what ships of a folder on disk, and follows the links that leave it.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    path::{Component, Path, PathBuf},
};

use super::{
    LocalEntry, LocalFolder, LocalSource,
    choice::{Chooser, Reason, Zone},
    over_limit,
};
use crate::{
    checks::listing::is_mapped,
    support::{
        archive::MAX_FILE,
        error::{Error, Result},
        files,
        git::{self, IgnoreRules, RuleReader},
        store::SeenFile,
        text::{base_name, one_line, some_of},
    },
    tree::{nodes::MAX_ENTRIES, paths},
};

/// Names that never ship: they differ between checkouts of the same files, and are not needed.
const NEVER_SHIPPED: [&str; 3] = [git::GIT_FOLDER, ".DS_Store", "Thumbs.db"];
/// What people commit to keep an otherwise ignored folder.
const PLACEHOLDERS: [&str; 3] = [git::IGNORE_FILE, ".gitkeep", ".keep"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// The entries that the owner would publish.
    Published,
    /// Like `Published`, but without git's rules.
    Unignored,
    /// Every entry, with links as they are: what a lock without `filtered` pins.
    Everything,
}

/// A real folder whose entries ship below `name`: the source itself, or a link's target.
struct Mount {
    real: PathBuf,
    name: String,
}

/// A folder that is being listed.
struct Visit<'a> {
    path: &'a Path,
    /// The folder's path from the top of the source; empty for the top itself.
    name: &'a str,
    /// How many levels the folder lies below its mount.
    depth: usize,
    zone: Zone,
    /// Git's rules for the folder; None if git ignores the mount, so that they do not apply.
    rules: Option<IgnoreRules>,
}

struct Walk<'a> {
    source: &'a LocalSource,
    filter: Filter,
    chooser: Chooser<'a>,
    /// The project's folder, below which a link may lead anywhere.
    project: PathBuf,
    reader: RuleReader,
    mounts: Vec<Mount>,
    size: u64,
    /// Each link that cannot ship, with why.
    stray_links: Vec<String>,
    folder: LocalFolder,
}

fn text_of(name: &Path, path: &Path) -> Result<String> {
    let text = name.to_str().ok_or_else(|| {
        Error::usage(format!("{} has a name that is not UTF-8", path.display())).hint("rename it")
    })?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
}

fn child_name(folder: &str, name: &str) -> String {
    [folder, name].join("/").trim_matches('/').to_owned()
}

/// Whether a link `depth` folders below its mount stays inside that, by its text alone.
fn stays_inside(target: &Path, depth: usize) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::CurDir => Some(depth),
        Component::Normal(_) => Some(depth + 1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    target.components().try_fold(depth, step).is_some()
}

pub fn list(source: &LocalSource, filter: Filter) -> Result<LocalFolder> {
    let manifest_folder = files::real_path(&source.project)?;
    let mut walk = Walk {
        source,
        filter,
        chooser: Chooser::new(source),
        project: git::work_tree(&manifest_folder).unwrap_or(&manifest_folder).to_owned(),
        reader: RuleReader::default(),
        mounts: Vec::new(),
        size: 0,
        stray_links: Vec::new(),
        folder: LocalFolder::default(),
    };
    walk.mount(files::real_path(&source.path)?, "", Zone::Published)?;
    let Walk { mut folder, reader, stray_links, .. } = walk;
    if !stray_links.is_empty() {
        let message = format!("a link cannot ship: {}", some_of(&stray_links, 5));
        return Err(Error::check(message).hint(
            "put its target into the project, or name the link in `exclude`. A link to a path of \
             the programs' root, such as /usr/bin/python3, ships as it is if `include` names it",
        ));
    }
    folder.outside.extend(reader.files.iter().filter(|file| file.is_file()).cloned());
    folder.watched.extend(reader.files);
    // If git ignores all of the folder, as with `dist/*`, it is a build's output: ship it anyway.
    let is_placeholder = |name: &String| PLACEHOLDERS.contains(&base_name(name));
    if folder.left_out.values().any(|left| left.reason == Reason::Ignored)
        && folder.entries.keys().all(is_placeholder)
    {
        let mut whole = list(source, Filter::Unignored)?;
        whole.watched.extend(folder.watched);
        whole.outside.extend(folder.outside);
        return Ok(whole);
    }
    Ok(folder)
}

impl Walk<'_> {
    fn mount(&mut self, real: PathBuf, name: &str, zone: Zone) -> Result<()> {
        self.mounts.push(Mount { real: real.clone(), name: name.to_owned() });
        // Without a repository, start at the project's folder, so an export ships the same.
        let top = git::work_tree(&real).unwrap_or(&self.project);
        let rules = self.reader.above(top, &real)?;
        self.visit(Visit { path: &real, name, depth: 0, zone, rules })
    }

    fn visit(&mut self, mut visit: Visit) -> Result<()> {
        self.folder.watched.push(visit.path.to_owned());
        // In an ignored mount only its top .gitignore applies; deeper ones belong to dependencies.
        let has_rules = self.filter == Filter::Published
            && visit.zone == Zone::Published
            && (visit.rules.is_some() || visit.depth == 0);
        let mut rules = IgnoreRules::default();
        if has_rules {
            rules = self.reader.enter(visit.rules.as_ref().unwrap_or(&rules), visit.path)?;
        }
        visit.rules = visit.rules.map(|_| rules.clone());
        let children = fs_err::read_dir(visit.path)?;
        let children = children.map(|child| child.map(|child| (child.file_name(), child)));
        for (file_name, child) in children.collect::<Result<BTreeMap<_, _>, _>>()? {
            if NEVER_SHIPPED.iter().any(|name| file_name == *name) {
                continue;
            }
            let (path, kind) = (child.path(), child.file_type()?);
            let name = child_name(visit.name, &file_name.to_string_lossy());
            let zone = match self.filter {
                Filter::Everything => Zone::Whole,
                _ => self.chooser.zone(&name, &path, kind.is_dir(), visit.zone, &rules),
            };
            if let Zone::LeftOut(reason) = zone
                && !(reason != Reason::Excluded
                    && kind.is_dir()
                    && self.chooser.leads_to_included(&name))
            {
                self.folder.leave_out(name, kind.is_dir(), reason);
                continue;
            }
            text_of(file_name.as_ref(), &path)?;
            if kind.is_symlink() {
                self.link(&path, name, visit.depth, zone)?;
            } else if kind.is_dir() {
                let (depth, rules) = (visit.depth + 1, visit.rules.clone());
                let (shipped, left_out) = (self.folder.entries.len(), self.folder.left_out.len());
                self.visit(Visit { path: &path, name: &name, depth, zone, rules })?;
                // Skip a folder whose entries were all left out: a fresh clone lacks it.
                if self.folder.entries.len() > shipped || self.folder.left_out.len() == left_out {
                    self.add(name, LocalEntry::Folder)?;
                }
            } else {
                self.file(path, &child.metadata()?, name)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: String, entry: LocalEntry) -> Result<()> {
        self.folder.entries.insert(name, entry);
        if self.folder.entries.len() > MAX_ENTRIES || self.size > MAX_FILE {
            return Err(over_limit(&self.source.path));
        }
        Ok(())
    }

    fn file(&mut self, path: PathBuf, metadata: &Metadata, name: String) -> Result<()> {
        if !metadata.is_file() {
            return Err(Error::usage(format!("{} is not a regular file", path.display()))
                .hint("move it out of the folder, or name it in `exclude`"));
        }
        self.size += metadata.len();
        self.folder.watched.push(path.clone());
        self.add(name, LocalEntry::File(SeenFile::new(path, metadata)))
    }

    fn link(&mut self, path: &Path, name: String, depth: usize, zone: Zone) -> Result<()> {
        let target = fs_err::read_link(path)?;
        let text = text_of(&target, path)?;
        if self.filter == Filter::Everything || stays_inside(&target, depth) {
            return self.add(name, LocalEntry::Link(text));
        }
        self.folder.watched.push(path.to_owned());
        let real = files::real_path(path)?;
        // If the target ships already, link to it, so that a workspace's packages ship once each.
        let mut mounts = self.mounts.iter().rev();
        if let Some((mount, below)) =
            mounts.find_map(|it| Some((it, real.strip_prefix(&it.real).ok()?)))
        {
            let shipped = child_name(&mount.name, &text_of(below, path)?);
            let relative = paths::relative(&format!("/{name}"), &shipped);
            return self.add(name, LocalEntry::Link(relative));
        }
        let in_project = real.strip_prefix(&self.project).ok();
        let problem = match in_project {
            None if text.starts_with('/')
                && is_mapped(&text)
                && self.chooser.names(&name, false) =>
            {
                return self.add(name, LocalEntry::Link(text));
            }
            None => "lies outside the project",
            Some(below) if below.iter().any(|part| part == git::GIT_FOLDER) => "is git's own",
            _ if !real.exists() => "does not exist",
            _ if self.mounts[0].real.starts_with(&real) => "holds the folder itself",
            _ => {
                self.folder.outside.push(real.clone());
                if !real.is_dir() {
                    let metadata = fs_err::metadata(&real)?;
                    return self.file(real, &metadata, name);
                }
                self.mount(real, &name, zone)?;
                return self.add(name, LocalEntry::Folder);
            }
        };
        let [name, text] = [name, text].map(|text| one_line(&text));
        self.stray_links.push(format!("{name} -> {text}, which {problem}"));
        Ok(())
    }
}
