//! Files, folders and links by path, and where a path leads among them.

use std::{borrow::Borrow, collections::BTreeMap};

use crate::support::paths::{below, folder_of, split};

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// What a node is to a path that passes through it.
#[derive(PartialEq, Eq)]
pub enum NodeKind<'a> {
    Folder,
    File,
    /// A symbolic link. Its target starts from its folder or, if absolute, from the tree's top.
    Link(&'a str),
}

pub trait TreeNode {
    /// Whether the paths of a tree of these nodes start with `/`.
    const IS_ABSOLUTE: bool = true;

    fn kind(&self) -> NodeKind<'_>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathTree<P, N> {
    pub entries: BTreeMap<P, N>,
}

impl<P, N> Default for PathTree<P, N> {
    fn default() -> Self {
        PathTree { entries: BTreeMap::new() }
    }
}

impl<P: Ord + Borrow<str>, N: TreeNode> PathTree<P, N> {
    pub fn get(&self, path: &str) -> Option<&N> {
        self.entries.get(path)
    }

    /// Where `path` leads, whether or not anything is there. None if the links loop.
    pub fn follow(&self, path: &str) -> Option<String> {
        self.trace(path, |_| {})
    }

    /// Like `follow`, and tells `passed` of each link on the way.
    pub fn trace(&self, path: &str, passed: impl FnMut(&str)) -> Option<String> {
        self.walk(path, false, passed)
    }

    /// What the kernel would open for `path`, and its real path: every folder on the way must exist.
    pub fn open(&self, path: &str) -> Option<(&P, &N)> {
        self.entries.get_key_value(self.walk(path, true, |_| {})?.as_str())
    }

    /// Where an entry of this name lands: its folder may be a link.
    pub fn place(&self, path: &str) -> Option<String> {
        let (folder, name) = split(path);
        let mut placed = self.follow(folder)?;
        Self::descend(&mut placed, name);
        Some(placed)
    }

    fn descend(folder: &mut String, name: &str) {
        folder.extend([if N::IS_ABSOLUTE || !folder.is_empty() { "/" } else { "" }, name]);
    }

    fn walk(&self, path: &str, must_exist: bool, mut passed: impl FnMut(&str)) -> Option<String> {
        let mut ahead: Vec<_> = path.rsplit('/').collect();
        let mut here = String::new();
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => {
                    here.truncate(folder_of(&here).len());
                    continue;
                }
                name => Self::descend(&mut here, name),
            }
            match self.get(&here).map(N::kind) {
                Some(NodeKind::Link(_)) if links == MAX_LINKS => return None,
                Some(NodeKind::Link(target)) => {
                    links += 1;
                    passed(&here);
                    here.truncate(if target.starts_with('/') { 0 } else { folder_of(&here).len() });
                    ahead.extend(target.rsplit('/'));
                }
                Some(NodeKind::File) | None if must_exist && !ahead.is_empty() => return None,
                _ => {}
            }
        }
        Some(here)
    }
}

impl<N: TreeNode> PathTree<String, N> {
    /// Everything below a real folder, at any depth.
    pub fn descendants(&self, folder: &str) -> impl Iterator<Item = (&String, &N)> {
        self.entries.range(format!("{folder}/")..format!("{folder}0"))
    }

    /// The real paths of what lies directly in `folder`, which may be a link.
    pub fn children(&self, folder: &str) -> Vec<String> {
        let Some(folder) = self.follow(folder) else { return Vec::new() };
        let is_child =
            |path: &&String| below(path, &folder).is_some_and(|rest| !rest.contains('/'));
        self.descendants(&folder).map(|(path, _)| path).filter(is_child).cloned().collect()
    }

    /// Removes the descendants of a real folder that `is_chosen` accepts.
    pub fn remove_below(&mut self, folder: &str, is_chosen: impl Fn(&N) -> bool) {
        let chosen = self.descendants(folder).filter(|(_, node)| is_chosen(node));
        for path in chosen.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.entries.remove(&path);
        }
    }
}
