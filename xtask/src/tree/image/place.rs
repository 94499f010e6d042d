//! Moves an image's file system into the root, whose /bin and /lib are always links into /usr.

use std::collections::BTreeMap;

use ignore::gitignore::Gitignore;

use super::{
    Dropped, settings,
    stack::{Item, Stack},
};
use crate::{
    checks::{
        listing::{RootPath, is_mapped_for_image},
        starter::{MOUNTED, is_standard_folder},
    },
    project::manifest::patterns::Pattern,
    support::{
        error::Result,
        paths::{folder_of, is_within, join, merged, split, top_name},
    },
    tree::{
        extras,
        layout::{ANDROIDS_NAME, LEADS_OUTSIDE, STANDARD_FOLDER},
        nodes::{Node, Nodes},
        paths,
    },
};

const ODD_NAME: &str = "a device could not hold that name";
const HIDDEN: &str = "the image has another of that name in /usr, with which this folder is merged";

/// The links into `MOUNTED`, which no archive may hold, with their targets.
pub type OutsideLinks = BTreeMap<RootPath, String>;

struct Placer<'s, 'a> {
    stack: &'s Stack<'a>,
    nodes: &'s mut Nodes<'a>,
    owner: usize,
    exclude: Gitignore,
    outside_links: OutsideLinks,
    dropped: Dropped,
    /// Each folder of every root that is a link in the image, and the folder that it leads to.
    linked_folders: Vec<(String, String)>,
}

pub fn place<'a>(
    stack: &Stack<'a>,
    exclude: &[Pattern],
    owner: usize,
    nodes: &mut Nodes<'a>,
) -> Result<(OutsideLinks, Dropped)> {
    let mut placer = Placer {
        stack,
        nodes,
        owner,
        exclude: Pattern::matcher(exclude),
        outside_links: BTreeMap::new(),
        dropped: Vec::new(),
        linked_folders: Vec::new(),
    };
    // /usr is ahead of /bin on every search path, so its entries take their places first.
    for is_moved in [false, true] {
        for (path, stacked) in &stack.entries {
            let place = merged(path);
            if (place != *path) == is_moved {
                placer.add(path, place, stacked.item)?;
            }
        }
    }
    placer.fill_linked_folders()?;
    Ok((placer.outside_links, placer.dropped))
}

impl<'a> Placer<'_, 'a> {
    fn add(&mut self, path: &str, place: String, item: Item<'a>) -> Result<()> {
        let is_folder = matches!(item, Item::Folder);
        if MOUNTED.contains(&top_name(path))
            || settings::is_the_launchers(path)
            || self.is_excluded(path, &place, item)
        {
            return Ok(());
        }
        let node = match item {
            Item::Special => return Ok(()),
            Item::Folder => Node::Folder,
            Item::File(file) => Node::File(file),
            Item::Link(_) if self.is_alias(path, &place) => return Ok(()),
            Item::Link(target) => Node::Link(self.target_of(path, target)),
        };
        let is_standard = is_standard_folder(&place[1..])
            || self.nodes.get(&place).is_some_and(|it| !it.is_image);
        let hindrance = match &node {
            _ if !is_mapped_for_image(&place) => ANDROIDS_NAME,
            _ if paths::check(&place).is_err() => ODD_NAME,
            Node::Link(target) if paths::check(target).is_err() => ODD_NAME,
            Node::Link(_) if is_standard => {
                let target = self.stack.follow(path).map(|real| merged(&real));
                self.linked_folders.extend(target.map(|target| (place, target)));
                return Ok(());
            }
            Node::File(_) if is_standard => STANDARD_FOLDER,
            Node::Link(target) if MOUNTED.contains(&top_name(target)) => {
                self.outside_links.insert(paths::typed(&place), target.clone());
                return Ok(());
            }
            Node::Link(target) if !is_mapped_for_image(target) => LEADS_OUTSIDE,
            _ if self.nodes.get(&place).is_none() && self.nodes.obstacle(&place).is_none() => {
                return self.nodes.insert_from_image(place, node, self.owner);
            }
            _ if self.is_same_at(path, &place) => return Ok(()),
            _ => HIDDEN,
        };
        if !is_folder {
            self.dropped.push((path.to_owned(), hindrance));
        }
        Ok(())
    }

    /// Licences require that a package's copyright file ships, so no pattern takes it.
    fn is_excluded(&self, path: &str, place: &str, item: Item) -> bool {
        let is_folder = matches!(item, Item::Folder);
        let matches = |path: &str| {
            self.exclude.matched_path_or_any_parents(&path[1..], is_folder).is_ignore()
        };
        let is_legal = || {
            let leads_to_legal = matches!(item, Item::Link(_))
                && extras::is_legal(&join(path, "copyright"))
                && self.stack.open(&join(path, "copyright")).is_some();
            leads_to_legal || extras::is_legal(path)
        };
        !self.exclude.is_empty() && (matches(path) || matches(place)) && !is_legal()
    }

    /// Whether a link leads to or through another path with its own place, as /usr/bin/sh to /bin/sh.
    fn is_alias(&self, path: &str, place: &str) -> bool {
        let is_twin = |other: &str| other != path && merged(other) == place;
        let mut passes_twin = false;
        let end = self.stack.trace(path, |link| passes_twin |= is_twin(link));
        passes_twin || end.is_some_and(|end| is_twin(&end))
    }

    /// Whether two paths of the image lead to one entry, or to equal bytes.
    fn is_same_at(&self, first: &str, second: &str) -> bool {
        match [first, second].map(|path| self.stack.open(path).map(|(at, it)| (at, it.item))) {
            [Some((_, Item::File(a))), Some((_, Item::File(b)))] => {
                a.stored.sha256 == b.stored.sha256
            }
            [Some((a, _)), Some((b, _))] => a == b,
            _ => false,
        }
    }

    /// A link's absolute target in the root. Each `..` is taken as the image would take it.
    fn target_of(&self, link: &str, target: &str) -> String {
        let target = paths::link_target(folder_of(link), target);
        merged(&match format!("{target}/").rsplit_once("/../") {
            None => target,
            Some((start, rest)) => match self.stack.follow(start) {
                Some(real) => join(folder_of(&real), rest),
                None => link.to_owned(),
            },
        })
    }

    /// Arch's /usr/lib64 is a link to /usr/lib. The root keeps its folder, with a link to each entry.
    fn fill_linked_folders(&mut self) -> Result<()> {
        for (folder, target) in std::mem::take(&mut self.linked_folders) {
            for entry in self.nodes.children(&target) {
                let link = join(&folder, split(&entry).1);
                let is_free =
                    self.nodes.get(&link).is_none() && self.nodes.obstacle(&link).is_none();
                if is_free && !is_within(&link, &entry) && paths::check(&link).is_ok() {
                    self.nodes.insert_from_image(link, Node::Link(entry), self.owner)?;
                }
            }
        }
        Ok(())
    }
}
