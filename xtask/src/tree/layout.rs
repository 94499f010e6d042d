//! Puts every input's entries at their paths in the root.

use std::collections::BTreeMap;

use super::{
    clashes::{self, Claim, Outcome},
    contents::{Entry, FileKind},
    extras, image,
    input::{InputKind, Source},
    install,
    nodes::{Node, Nodes, TreeFile},
    paths,
    trim::ListedPackage,
};
use crate::{
    android::names::Abi,
    checks::{listing::is_mapped, starter::command_folders},
    project::record::ImageFacts,
    support::{
        archive,
        error::{Error, Result},
        paths::{below, folders_above, is_within, join, merged, split},
        text::{nearest, one_line, some_of},
    },
};

pub const STANDARD_FOLDER: &str = "every root has a folder there";
pub const ANDROIDS_NAME: &str = "that name is Android's or the launcher's";
pub const LEADS_OUTSIDE: &str = "a link cannot lead outside the root";

pub struct LaidOut<'a> {
    pub nodes: Nodes<'a>,
    /// What was dropped, and why.
    pub notices: Vec<String>,
    pub image: Option<ImageFacts>,
    /// In the order of the image's `packages`.
    pub in_image: Vec<ListedPackage>,
}

/// An entry, at the path that its input gives it.
struct Item<'a> {
    path: String,
    entry: &'a Entry,
    source: &'a Source<'a>,
}

struct Placer<'a> {
    nodes: Nodes<'a>,
    /// The sources by input number.
    sources: BTreeMap<usize, &'a Source<'a>>,
    /// The paths that were dropped, by input and reason.
    dropped: BTreeMap<(&'a str, &'static str), Vec<String>>,
}

pub fn lay_out<'a>(abi: Abi, sources: &'a [Source<'a>]) -> Result<LaidOut<'a>> {
    let mut layout = Placer {
        nodes: Nodes::new(),
        sources: sources.iter().map(|source| (source.number, source)).collect(),
        dropped: BTreeMap::new(),
    };
    let named = |source: &Source, error: Error| error.about(source.input.label());
    let mut items = Vec::new();
    let (mut image, mut in_image) = (None, Vec::new());
    for source in sources {
        let laid = image::lay_down(abi, source, &mut layout.nodes);
        if let Some((facts, listed, dropped)) = laid.map_err(|error| named(source, error))? {
            dropped.into_iter().for_each(|(path, reason)| layout.drop_path(source, path, reason));
            (image, in_image) = (Some(facts), listed);
        }
        items.extend(items_of(source).map_err(|error| named(source, error))?);
    }
    // Links come first, the shallowest first, since other entries land where they lead.
    items.sort_by_cached_key(|item| match item.entry {
        Entry::Link(_) => merged(&item.path).matches('/').count(),
        Entry::Folder | Entry::File(_) => usize::MAX,
    });
    if image.is_some() {
        items.iter().for_each(|item| layout.clear_links_for(item));
    }
    for item in &items {
        layout.add(item).map_err(|error| named(item.source, error))?;
    }
    layout.settle_links();
    for source in sources {
        layout.add_commands(source).map_err(|error| named(source, error))?;
    }
    let notice = |((name, reason), paths): (&(&str, &str), &Vec<String>)| {
        format!("{name}: left out {}: {reason}", some_of(paths, 3))
    };
    let notices = layout.dropped.iter().map(notice).collect();
    Ok(LaidOut { nodes: layout.nodes, notices, image, in_image })
}

fn items_of<'a>(source: &'a Source<'a>) -> Result<Vec<Item<'a>>> {
    let entries = &source.contents.index.entries;
    let (at, member) = match &source.input.kind {
        InputKind::Folder { at, member, .. } => {
            (at.as_str(), find_member(entries, member.as_deref().unwrap_or_default())?)
        }
        _ => ("", String::new()),
    };
    let mut items = Vec::new();
    for (name, entry) in entries {
        let rest = match below(name, &member) {
            _ if member.is_empty() => name,
            None if *name == member => "",
            None => continue,
            Some(rest) => rest,
        };
        if name.split('/').any(|part| part == "..") {
            return Err(paths::refusal(name, "has `..` in its path"));
        }
        let path = match (&source.input.kind, entry) {
            (InputKind::Wheel(scheme), Entry::File(_)) => install::wheel::place(scheme, name)?,
            (InputKind::Npm { at, .. }, Entry::File(_)) => {
                match install::npm::place(name, |it| entries.contains_key(it)) {
                    Some(inner) => join(at, &inner),
                    None => continue,
                }
            }
            // pip and npm write only regular files.
            (InputKind::Wheel(_) | InputKind::Npm { .. }, _) => continue,
            _ => join(at, rest),
        };
        paths::check(&path)?;
        items.push(Item { path, entry, source });
    }
    Ok(items)
}

/// The real path of `member`, which may be a link or lie below one.
fn find_member(entries: &BTreeMap<String, Entry>, member: &str) -> Result<String> {
    let mut listing = archive::Listing::default();
    for (name, entry) in entries {
        if let Entry::Link(target) = entry {
            listing.entries.insert(name.clone(), archive::Node::Link(target.clone()));
        }
    }
    let exists =
        |real: &String| real.is_empty() || entries.keys().any(|name| is_within(name, real));
    listing.follow(member).filter(exists).ok_or_else(|| {
        let mut known: Vec<_> =
            entries.keys().flat_map(|name| [name.as_str(), split(name).0]).collect();
        known.sort_unstable();
        known.dedup();
        let close = nearest(member, known.into_iter().filter(|name| !name.is_empty()), 5);
        Error::usage(format!("the source has no folder or file `{member}`")).hint(format!(
            "remove `member` to take all of it, or set it to one of these:\n    {}",
            close.join("\n    ")
        ))
    })
}

impl<'a> Placer<'a> {
    fn drop_path(&mut self, source: &'a Source, path: String, reason: &'static str) {
        self.dropped.entry((source.input.label(), reason)).or_default().push(one_line(&path));
    }

    /// Removes the image's links where a `[[folder]]` has folders, since its files must stay in it.
    fn clear_links_for(&mut self, item: &Item) {
        let InputKind::Folder { at, .. } = &item.source.input.kind else { return };
        let own = matches!(item.entry, Entry::Folder).then_some(item.path.as_str());
        let folders = own.into_iter().chain(folders_above(&item.path));
        let folders: Vec<_> = folders.filter(|it| below(it, at.as_str()).is_some()).collect();
        for folder in folders.into_iter().rev() {
            if let Some(path) = self.nodes.place(folder)
                && self.nodes.get(&path).is_some_and(|it| matches!(it.node, Node::Link(_)))
            {
                self.nodes.clear_image(&path);
            }
        }
    }

    /// Removes what the image has in the way of `node`. Returns false if the image's entry stays.
    fn clear_image_for(&mut self, path: &str, node: &Node, source: &Source) -> bool {
        let taken = self.nodes.obstacle(path).unwrap_or(path);
        let Some(old) = self.nodes.get(taken).filter(|it| it.is_image) else { return true };
        let are_folders = matches!((&old.node, node), (Node::Folder, Node::Folder));
        if are_folders || extras::is_left_out(source, path) {
            return false;
        }
        self.nodes.clear_image(taken);
        true
    }

    fn add(&mut self, item: &Item<'a>) -> Result<()> {
        let source = item.source;
        let declared = merged(&item.path);
        let landed = match item.entry {
            Entry::Folder => self.nodes.follow(&declared),
            Entry::File(_) | Entry::Link(_) => self.nodes.place(&declared),
        };
        let path = landed.ok_or_else(|| paths::refusal(&item.path, "lies in a circle of links"))?;
        let is_folder = matches!(item.entry, Entry::Folder);
        let hindrance = if is_mapped(&path) {
            (!is_folder && !paths::can_hold_file(&path)).then_some(STANDARD_FOLDER)
        } else {
            Some(ANDROIDS_NAME)
        };
        if let InputKind::Folder { at, .. } = &source.input.kind {
            let is_own = self.nodes.follow(at.as_str()).is_some_and(|at| is_within(&path, &at));
            if !is_own && item.path != at.as_str() {
                return Err(paths::refusal(&item.path, "lies below a link that leaves the folder"));
            }
            if let Some(reason) = hindrance {
                return Err(Error::usage(format!("programs would not see {path}: {reason}"))
                    .hint("set `at` to another path, such as `/app` or `/opt/tool/NAME`"));
            }
        } else if let Some(reason) = hindrance {
            // Base packages bring /dev and /proc as empty folders, which need no notice.
            if !is_folder {
                self.drop_path(source, path, reason);
            }
            return Ok(());
        }
        let node = match item.entry {
            Entry::Folder => Node::Folder,
            Entry::File(stored) => {
                let mut stored = *stored;
                // Windows, zip and npm keep no reliable mode.
                stored.is_executable |=
                    !source.input.is_package() && stored.kind == FileKind::Script;
                Node::File(TreeFile { contents: &source.contents, stored })
            }
            Entry::Link(target) => {
                paths::check(target)?;
                // A relative target starts from the link's folder as it was before /usr was merged.
                let folder = split(if path == declared { &item.path } else { &path }).0;
                let target = merged(&paths::link_target(folder, target));
                if target == path {
                    return Ok(());
                }
                Node::Link(target)
            }
        };
        self.claim(path, node, source)
    }

    fn claim(&mut self, path: String, node: Node<'a>, source: &'a Source<'a>) -> Result<()> {
        if !self.clear_image_for(&path, &node, source) {
            return Ok(());
        }
        let obstacle = self.nodes.obstacle(&path);
        let Some(placed) = self.nodes.get(obstacle.unwrap_or(&path)) else {
            return self.nodes.insert(path, node, source.number);
        };
        let Some(holder) = placed.owner.map(|owner| self.sources[&owner]) else {
            return match node {
                Node::Folder => Ok(()),
                // Like dpkg, keep the system's folder where a package has a link.
                Node::Link(_) => {
                    self.drop_path(source, path, STANDARD_FOLDER);
                    Ok(())
                }
                _ => Err(paths::refusal(&path, "is a file, and every root has a folder there")),
            };
        };
        let old = Claim { node: placed.node.clone(), source: holder };
        if let Some(obstacle) = obstacle {
            return Err(clashes::error(obstacle, &old, &Claim { node: Node::Folder, source }));
        }
        // Wheels often share a file, such as an `__init__.py`. As with pip, the later one stays.
        let are_wheels =
            [holder, source].iter().all(|it| matches!(it.input.kind, InputKind::Wheel(_)));
        if are_wheels && matches!(old.node, Node::File(_)) {
            return self.nodes.insert(path, node, source.number);
        }
        let new = Claim { node, source };
        let is_left_out = |claim: &Claim| extras::is_left_out(claim.source, &path);
        let Outcome { winner, diverted } = clashes::settle(&path, old, new, is_left_out)?;
        self.nodes.insert(path, winner.node, winner.source.number)?;
        diverted
            .map_or(Ok(()), |(to, loser)| self.nodes.supply(&to, loser.node, loser.source.number))
    }

    /// Takes the `..` out of each target, and drops the links that lead outside the root.
    /// The image's links were settled as it was laid down.
    fn settle_links(&mut self) {
        let mut settled = Vec::new();
        for (path, node, owner) in self.nodes.iter() {
            let (Node::Link(target), Some(_)) = (node, self.nodes.installer(path)) else {
                continue;
            };
            let target = match format!("{target}/").rsplit_once("/../") {
                None => Some(target.clone()),
                Some((start, rest)) => {
                    self.nodes.follow(start).map(|real| merged(&join(split(&real).0, rest)))
                }
            };
            settled.push((path.to_owned(), target.filter(|target| is_mapped(target)), owner));
        }
        for (path, target, owner) in settled {
            if let Some((target, node)) = target.zip(self.nodes.node_mut(&path)) {
                *node = Node::Link(target);
            } else {
                self.nodes.remove(&path);
                self.drop_path(self.sources[&owner], path, LEADS_OUTSIDE);
            }
        }
    }

    fn add_commands(&mut self, source: &'a Source<'a>) -> Result<()> {
        let InputKind::Folder { commands, .. } = &source.input.kind else { return Ok(()) };
        for (name, target) in commands {
            let real = self.nodes.follow(target.as_str()).unwrap_or_default();
            let Some(Node::File(file)) = self.nodes.node_mut(&real) else {
                let own = self.nodes.iter().filter(|(_, node, owner)| {
                    *owner == source.number && matches!(node, Node::File(_))
                });
                let close = nearest(target.as_str(), own.map(|(path, ..)| path), 5);
                return Err(Error::usage(format!(
                    "the command `{name}` names {target}, which is not a file"
                ))
                .hint(format!(
                    "give its path from `at`. The nearest:\n    {}",
                    close.join("\n    ")
                )));
            };
            file.stored.is_executable = true;
            // The image's command of this name must not come first on PATH.
            let mut links: Vec<_> = (command_folders())
                .filter_map(|folder| self.nodes.place(&format!("{folder}/{name}")))
                .filter(|link| self.nodes.get(link).is_some_and(|it| it.is_image))
                .collect();
            links.push(format!("/usr/bin/{name}"));
            for link in links {
                if self.nodes.follow(&link).as_ref() != Some(&real) {
                    self.claim(link, Node::Link(merged(target.as_str())), source)?;
                }
            }
        }
        Ok(())
    }
}
