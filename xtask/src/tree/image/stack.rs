//! The file system that an image's layers leave, as a container would see it.

use std::collections::HashSet;

use super::decode::{Change, about_layer, index_of};
use crate::{
    support::{
        error::{Error, Result},
        path_tree::{NodeKind, PathTree, TreeNode},
        paths::{folders_above, join, split},
        text::one_line,
    },
    tree::{
        contents::Contents,
        nodes::{TreeFile, require_room},
        paths,
    },
};

const WHITEOUT: &str = ".wh.";
/// What follows `WHITEOUT` in the name that empties its folder.
const OPAQUE: &str = ".wh..opq";
/// The size limit for a database or a file of settings.
const MAX_TEXT: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Folder,
    File(TreeFile<'a>),
    /// With its target as the layer writes it.
    Link(&'a str),
    Special,
}

pub struct Stacked<'a> {
    pub item: Item<'a>,
    /// The last layer that wrote this entry or anything below it.
    layer: usize,
}

impl TreeNode for Stacked<'_> {
    fn kind(&self) -> NodeKind<'_> {
        match self.item {
            Item::Folder => NodeKind::Folder,
            Item::File(_) | Item::Special => NodeKind::File,
            Item::Link(target) => NodeKind::Link(target),
        }
    }
}

pub type Stack<'a> = PathTree<String, Stacked<'a>>;

fn malformed(name: &str, problem: &str) -> Error {
    paths::refusal(name, problem).hint("the image is damaged: build or copy it again")
}

impl<'a> Stack<'a> {
    pub fn of(layers: &'a [Contents]) -> Result<Self> {
        let mut stack = Stack::default();
        for (layer, contents) in layers.iter().enumerate() {
            stack.apply(layer, contents).map_err(|error| about_layer(error, layer))?;
        }
        Ok(stack)
    }

    fn apply(&mut self, layer: usize, contents: &'a Contents) -> Result<()> {
        // A second whiteout of one path would search it for nothing.
        let mut cleared = HashSet::new();
        for (name, change) in &index_of(contents).changes {
            if name.is_empty() {
                match change {
                    Change::Folder => continue,
                    _ => return Err(malformed("/", "is not a folder")),
                }
            }
            let path = self.landing(name)?;
            let (folder, last) = split(&path);
            let (hidden, is_opaque) = match last.strip_prefix(WHITEOUT) {
                Some(OPAQUE) => (folder.to_owned(), true),
                Some("" | "." | "..") => return Err(malformed(name, "is a whiteout of no name")),
                Some(hidden) => (join(folder, hidden), false),
                None => {
                    let item = self.item_of(name, change, contents)?;
                    self.put(path, item, layer)?;
                    continue;
                }
            };
            // A whiteout hides only what lower layers have, wherever it stands in its own.
            let is_lower = |it: &Stacked| it.layer < layer;
            if !is_opaque && self.get(&hidden).is_some_and(is_lower) {
                self.entries.remove(&hidden);
            }
            if cleared.insert(hidden.clone()) {
                self.remove_below(&hidden, is_lower);
            }
        }
        Ok(())
    }

    /// Where an entry lands. Links on the way are followed, and none leads above the top.
    fn landing(&self, name: &str) -> Result<String> {
        if name.split('/').any(|part| part == "..") {
            return Err(malformed(name, "has `..` in its path"));
        }
        self.place(name).ok_or_else(|| malformed(name, "lies in a circle of links"))
    }

    fn item_of(&self, name: &str, change: &'a Change, contents: &'a Contents) -> Result<Item<'a>> {
        Ok(match change {
            Change::Folder => Item::Folder,
            Change::File(stored) => Item::File(TreeFile { contents, stored: *stored }),
            Change::Link(to) if to.is_empty() => return Err(malformed(name, "is an empty link")),
            Change::Link(target) => Item::Link(target),
            Change::Special => Item::Special,
            Change::HardLink(target) => match self.get(&self.landing(target)?).map(|it| it.item) {
                Some(Item::Folder) | None => {
                    let target = one_line(target);
                    let problem = format!("is a hard link to `{target}`, which is no file by then");
                    return Err(malformed(name, &problem));
                }
                Some(item) => item,
            },
        })
    }

    /// Two folders are merged. In every other case, the new entry replaces the old one whole.
    fn put(&mut self, path: String, item: Item<'a>, layer: usize) -> Result<()> {
        paths::check_depth(&path)?;
        for folder in folders_above(&path) {
            match self.get(folder).filter(|it| it.layer == layer) {
                Some(Stacked { item: Item::Folder, .. }) => break,
                Some(_) => return Err(malformed(&path, "lies below a file")),
                None => self.entries.insert(folder.into(), Stacked { item: Item::Folder, layer }),
            };
        }
        let old = self.entries.insert(path.clone(), Stacked { item, layer });
        if old.is_some() && !matches!(item, Item::Folder) {
            self.remove_below(&path, |_| true);
        }
        require_room(self.entries.len())
    }

    /// The text of the file that `path` leads to; empty if there is none.
    pub fn text(&self, path: &str) -> Result<String> {
        match self.open(path) {
            Some((_, Stacked { item: Item::File(file), .. })) => {
                file.contents.text_within(MAX_TEXT, path, &file.stored)
            }
            _ => Ok(String::new()),
        }
    }
}
