//! Takes what `[trim]` lists out of the tree. A library that a remaining file links to stays all the
//! same, so the lists outlive an update.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    kinds,
    packages::{PackageId, Packages, linked_names},
};
use crate::{
    project::{
        manifest::{patterns::Pattern, trim::Trim},
        record::ImageFacts,
    },
    support::{
        error::Result,
        paths::{folder_of, is_within, split},
    },
    tree::{
        contents::FileKind,
        nodes::{Node, Nodes},
    },
};

/// Each path that was left out, a tab, and what `keep` must say for it. The starter searches it by
/// halves, so it is sorted.
const LIST: &str = "/usr/share/jnipack/trimmed";

#[derive(Default)]
pub struct Trimmed {
    /// The inputs of which only licences are left.
    pub inputs: HashSet<usize>,
    pub notices: Vec<String>,
    /// The listed packages that the tree lacks.
    pub unknown: Vec<String>,
}

/// The entries that the patterns match, or that lie in a folder that they match.
pub fn matching<'n>(nodes: &'n Nodes, patterns: &[Pattern]) -> BTreeSet<&'n str> {
    let matcher = Pattern::matcher(patterns);
    let mut found = BTreeSet::new();
    for (path, node, _) in nodes.iter().take_while(|_| !patterns.is_empty()) {
        let verdict = matcher.matched(&path[1..], matches!(node, Node::Folder));
        if verdict.is_ignore() || verdict.is_none() && found.contains(folder_of(path)) {
            found.insert(path);
        }
    }
    found
}

/// The entries that are to go.
struct Doomed<'n> {
    nodes: &'n Nodes<'n>,
    packages: &'n Packages<'n>,
    /// Each with its package, if that alone is why.
    paths: BTreeMap<&'n str, Option<PackageId>>,
    /// The entries that stay, and whose links are still to be followed.
    staying: Vec<&'n str>,
}

impl<'n> Doomed<'n> {
    fn new(trim: &Trim, nodes: &'n Nodes, packages: &'n Packages) -> Self {
        let by_path = matching(nodes, &trim.paths);
        let goes = |id: &PackageId| {
            let package = &packages.all[*id];
            trim.packages.contains(package.name)
                && !package.is_requested
                && !trim.keeps_package(package.name)
        };
        let mut doomed = Doomed { nodes, packages, paths: BTreeMap::new(), staying: Vec::new() };
        for (path, placed) in nodes.all().filter(|(_, it)| !matches!(it.node, Node::Folder)) {
            let package = packages.of_entry(path, placed);
            let is_by_path = by_path.contains(path)
                && !package.is_some_and(|id| trim.keeps_package(packages.all[id].name));
            let package = package.filter(goes);
            if (is_by_path || package.is_some()) && !kinds::is_licence(path) {
                doomed.paths.insert(path, package.filter(|_| !is_by_path));
            } else {
                doomed.staying.push(path);
            }
        }
        matching(nodes, &trim.keep).into_iter().for_each(|path| drop(doomed.spare(path)));
        doomed
    }

    /// Keeps an entry, and what it leads through and to. Returns the packages that had doomed those.
    fn spare(&mut self, path: &str) -> Vec<PackageId> {
        let mut way = Vec::new();
        let end = self.nodes.trace(path, |link| way.push(link.to_owned()));
        let spared =
            way.into_iter().chain(end).filter_map(|it| self.paths.remove_entry(it.as_str()));
        let (paths, packages): (Vec<_>, Vec<_>) = spared.unzip();
        self.staying.extend(paths);
        packages.into_iter().flatten().collect()
    }

    /// Returns a notice for each package that stays for its library.
    fn spare_linked(&mut self) -> Vec<String> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (path, node, _) in self.nodes.iter() {
            if matches!(node, Node::Link(_)) || self.paths.contains_key(path) {
                by_name.entry(split(path).1).or_default().push(path);
            }
        }
        let mut notices = Vec::new();
        while let Some(user) = self.staying.pop() {
            let Node::File(file) = &self.nodes.entries[user].node else { continue };
            if !matches!(file.stored.kind, FileKind::Loadable(_)) {
                continue;
            }
            let names = linked_names(self.packages.bytes(file));
            let libraries = names.iter().filter_map(|name| by_name.remove(name.as_str())).flatten();
            let spared: BTreeSet<_> = libraries.flat_map(|path| self.spare(path)).collect();
            for id in spared {
                // A library may need its package's data.
                let (rest, others): (BTreeMap<_, _>, _) = std::mem::take(&mut self.paths)
                    .into_iter()
                    .partition(|(_, package)| *package == Some(id));
                self.paths = others;
                self.staying.extend(rest.into_keys());
                let name = self.packages.all[id].name;
                notices.push(format!("{name} stays in spite of [trim], since {user} links to it"));
            }
        }
        notices
    }

    /// Each path that goes, the links to them included, with what `keep` must say for it.
    fn listed(&self) -> BTreeMap<String, String> {
        let word = |path: &str, package: &Option<PackageId>| match package {
            Some(id) => self.packages.all[*id].name.to_owned(),
            None => Pattern::exact(&path[1..]).to_string(),
        };
        let mut listed: BTreeMap<_, _> =
            self.paths.iter().map(|(path, it)| (path.to_string(), word(path, it))).collect();
        for (path, ..) in self.nodes.iter().filter(|(_, node, _)| matches!(node, Node::Link(_))) {
            let mut lost = None;
            let end = self.nodes.trace(path, |link| lost = lost.or(self.paths.get(link)));
            if let Some(package) = lost.or(end.and_then(|end| self.paths.get(end.as_str()))) {
                listed.entry(path.to_owned()).or_insert_with(|| word(path, package));
            }
        }
        listed
    }
}

pub fn apply(
    trim: &Trim,
    packages: &Packages,
    nodes: &mut Nodes,
    image: Option<&mut ImageFacts>,
) -> Result<Trimmed> {
    let mut doomed = Doomed::new(trim, nodes, packages);
    let notices = doomed.spare_linked();
    let listed = doomed.listed();
    let mut saved = vec![0; packages.all.len()];
    let mut is_gone: Vec<_> =
        packages.all.iter().map(|it| trim.packages.contains(it.name)).collect();
    for (path, placed) in nodes.all() {
        let (Some(id), Node::File(file)) = (packages.of_entry(path, placed), &placed.node) else {
            continue;
        };
        if listed.contains_key(path) {
            saved[id] += file.stored.size;
        } else if !kinds::is_licence(path) {
            is_gone[id] = false;
        }
    }
    let mut inputs = HashSet::new();
    let mut in_image = Vec::new();
    for ((package, is_gone), saved) in packages.all.iter().zip(is_gone).zip(saved) {
        let is_gone = is_gone && !package.is_requested;
        match package.input {
            Some(input) => inputs.extend(is_gone.then_some(input)),
            None => in_image.push((is_gone, saved)),
        }
    }
    if let Some(image) = image {
        let mut outcomes = in_image.into_iter();
        image.packages.retain_mut(|package| {
            let (is_gone, saved) = outcomes.next().expect("both lists are in one order");
            package.size = package.size.saturating_sub(saved);
            !is_gone
        });
    }
    remove(nodes, &listed)?;
    let unknown =
        trim.packages.iter().filter(|name| packages.all.iter().all(|it| it.name != *name));
    Ok(Trimmed { inputs, notices, unknown: unknown.cloned().collect() })
}

fn remove(nodes: &mut Nodes, listed: &BTreeMap<String, String>) -> Result<()> {
    let Some(owner) = listed.keys().find_map(|path| nodes.owner(path)) else { return Ok(()) };
    for path in listed.keys() {
        nodes.remove(path);
        // Elsewhere, another package may count on an empty folder.
        let may_go = |folder: &str| {
            ["/usr/lib", "/usr/share"].iter().any(|it| is_within(folder_of(folder), it))
        };
        let mut folder = folder_of(path);
        while may_go(folder) && nodes.holds_nothing(folder) {
            nodes.remove(folder);
            folder = folder_of(folder);
        }
    }
    let lines = listed.iter().map(|(path, word)| format!("{path}\t{word}\n"));
    nodes.supply(LIST, Node::Supplied(String::from_iter(lines).into_bytes()), owner)
}
