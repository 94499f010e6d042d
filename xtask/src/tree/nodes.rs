//! The tree in memory. Every entry lies in a real folder, never below a link.

use std::collections::BTreeSet;

use super::{
    contents::{Contents, StoredFile},
    paths,
};
use crate::{
    checks::links::merged_links,
    support::{
        error::{Error, Result},
        path_tree::{NodeKind, PathTree, TreeNode},
        paths::folders_above,
    },
};

pub const MAX_ENTRIES: usize = 500_000;

#[derive(Clone, Copy)]
pub struct TreeFile<'a> {
    pub contents: &'a Contents,
    pub stored: StoredFile,
}

#[derive(Clone)]
pub enum Node<'a> {
    Folder,
    File(TreeFile<'a>),
    /// A symbolic link, with an absolute target.
    Link(String),
    /// A file that jnipack writes. It is executable if it starts with `#!`.
    Supplied(Vec<u8>),
}

pub struct Placed<'a> {
    pub node: Node<'a>,
    /// The number of the entry's input. None for the merged folders, which every root has.
    pub owner: Option<usize>,
    /// Whether the entry is the image's, and so gives way to any other.
    pub is_image: bool,
}

pub fn require_room(entries: usize) -> Result<()> {
    if entries > MAX_ENTRIES {
        return Err(Error::check(format!("the root has over {MAX_ENTRIES} entries"))
            .hint("take fewer packages and folders, or `exclude` some dependencies"));
    }
    Ok(())
}

impl Placed<'_> {
    /// The owner, if its installation is still to be done. An image's was done when it was built.
    pub fn installer(&self) -> Option<usize> {
        self.owner.filter(|_| !self.is_image)
    }
}

impl TreeNode for Placed<'_> {
    fn kind(&self) -> NodeKind<'_> {
        match &self.node {
            Node::Folder => NodeKind::Folder,
            Node::File(_) | Node::Supplied(_) => NodeKind::File,
            // The root is the empty path, which would be read as a relative target.
            Node::Link(target) if target.is_empty() => NodeKind::Link("/"),
            Node::Link(target) => NodeKind::Link(target),
        }
    }
}

pub type Nodes<'a> = PathTree<String, Placed<'a>>;

impl<'a> Nodes<'a> {
    pub fn new() -> Self {
        let mut nodes = vec![("/usr".to_owned(), Node::Folder)];
        for (link, folder) in merged_links() {
            nodes.extend([(folder.clone(), Node::Folder), (link, Node::Link(folder))]);
        }
        let unowned = |(path, node)| (path, Placed { node, owner: None, is_image: false });
        Nodes { entries: nodes.into_iter().map(unowned).collect() }
    }

    /// Every entry, sorted so that each folder comes before its contents.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (&str, &Placed<'a>)> {
        self.entries.iter().map(|(path, placed)| (path.as_str(), placed))
    }

    /// What the inputs brought, each with its owner.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Node<'a>, usize)> {
        self.all().filter_map(|(path, placed)| Some((path, &placed.node, placed.owner?)))
    }

    pub fn node_mut(&mut self, path: &str) -> Option<&mut Node<'a>> {
        self.entries.get_mut(path).map(|placed| &mut placed.node)
    }

    pub fn owner(&self, path: &str) -> Option<usize> {
        self.get(path)?.owner
    }

    pub fn installer(&self, path: &str) -> Option<usize> {
        self.get(path)?.installer()
    }

    pub fn holds_nothing(&self, path: &str) -> bool {
        self.descendants(path).next().is_none()
    }

    /// What `path` leads to.
    pub fn resolve(&self, path: &str) -> Option<&Placed<'a>> {
        self.entries.get(&self.follow(path)?)
    }

    pub fn file(&self, path: &str) -> Option<TreeFile<'a>> {
        match self.resolve(path)?.node {
            Node::File(file) => Some(file),
            _ => None,
        }
    }

    /// The text of the file at `path`; empty if it is missing.
    pub fn text(&self, path: &str) -> Result<String> {
        self.file(path).map_or(Ok(String::new()), |file| file.contents.text(path, &file.stored))
    }

    /// The file or link, if any, that stands where a parent folder of `path` should be.
    pub fn obstacle<'p>(&self, path: &'p str) -> Option<&'p str> {
        let nearest = folders_above(path).find(|folder| self.entries.contains_key(*folder))?;
        (!matches!(self.entries[nearest].node, Node::Folder)).then_some(nearest)
    }

    /// Inserts an entry and its parent folders. `path` must come from `place`, have no `obstacle`,
    /// and not be a folder already.
    pub fn insert(&mut self, path: String, node: Node<'a>, owner: usize) -> Result<()> {
        self.put(path, node, owner, false)
    }

    pub fn insert_from_image(&mut self, path: String, node: Node<'a>, owner: usize) -> Result<()> {
        self.put(path, node, owner, true)
    }

    /// Removes the image's entry at `path` with all below it, unless another input has an entry there.
    pub fn clear_image(&mut self, path: &str) {
        if self.get(path).is_some_and(|it| it.is_image)
            && self.descendants(path).all(|(_, it)| it.is_image)
        {
            self.remove_below(path, |_| true);
            self.remove(path);
        }
    }

    fn put(&mut self, path: String, node: Node<'a>, owner: usize, is_image: bool) -> Result<()> {
        paths::check(&path)?;
        let owner = Some(owner);
        for folder in folders_above(&path) {
            if self.entries.contains_key(folder) {
                break;
            }
            self.entries.insert(folder.to_owned(), Placed { node: Node::Folder, owner, is_image });
        }
        self.entries.insert(path, Placed { node, owner, is_image });
        require_room(self.entries.len())
    }

    /// Adds what a maintainer script would, unless the path is taken or cannot be in the root.
    pub fn supply(&mut self, path: &str, node: Node<'a>, owner: usize) -> Result<()> {
        let is_usable = |path: &str| {
            paths::can_hold_file(path)
                && path.split('/').skip(1).all(|part| !matches!(part, "" | "." | ".."))
                && paths::check(path).is_ok()
        };
        let Some(path) = self.place(path).filter(|path| is_usable(path)) else { return Ok(()) };
        let has_usable_target = match &node {
            Node::Link(target) => is_usable(target) && *target != path,
            _ => true,
        };
        if has_usable_target && !self.entries.contains_key(&path) && self.obstacle(&path).is_none()
        {
            self.insert(path, node, owner)?;
        }
        Ok(())
    }

    /// Removes one entry. The caller must remove a folder's contents too.
    pub fn remove(&mut self, path: &str) {
        self.entries.remove(path);
    }

    /// The links that lead to something.
    pub fn live_links(&self) -> BTreeSet<String> {
        let links = self.iter().filter(|(_, node, _)| matches!(node, Node::Link(_)));
        links
            .map(|(path, ..)| path)
            .filter(|path| self.resolve(path).is_some())
            .map(Into::into)
            .collect()
    }
}
