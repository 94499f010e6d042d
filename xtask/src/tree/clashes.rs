//! Decides between two inputs that have the same path.

use std::cmp::Ordering;

use super::{input::Source, nodes::Node};
use crate::support::{
    error::{Error, Result},
    paths::merged,
};

pub struct Claim<'a> {
    pub node: Node<'a>,
    pub source: &'a Source<'a>,
}

pub struct Outcome<'a> {
    pub winner: Claim<'a>,
    /// The other claim, with the path that a diversion gives it.
    pub diverted: Option<(String, Claim<'a>)>,
}

pub fn settle<'a>(
    path: &str,
    mut old: Claim<'a>,
    new: Claim<'a>,
    is_left_out: impl Fn(&Claim) -> bool,
) -> Result<Outcome<'a>> {
    let only = |winner| Ok(Outcome { winner, diverted: None });
    let [is_old_left_out, is_new_left_out] = [&old, &new].map(is_left_out);
    match (&mut old.node, &new.node) {
        (Node::Folder, Node::Folder) => return only(old),
        (Node::Folder, _) | (_, Node::Folder) => return Err(error(path, &old, &new)),
        _ if is_new_left_out => return only(old),
        _ if is_old_left_out => return only(new),
        (Node::Link(first), Node::Link(second)) if first == second => return only(old),
        (Node::File(first), Node::File(second)) if first.stored.sha256 == second.stored.sha256 => {
            first.stored.is_executable |= second.stored.is_executable;
            return only(old);
        }
        _ => {}
    }
    if let Some(to) = diversion(new.source, path) {
        return Ok(Outcome { winner: new, diverted: Some((to, old)) });
    }
    if let Some(to) = diversion(old.source, path) {
        return Ok(Outcome { winner: old, diverted: Some((to, new)) });
    }
    let rank = |claim: &Claim, other: &Claim| {
        let control = &claim.source.control;
        let replaces = control.replaces(&other.source.input.name, &other.source.control);
        replaces.then_some(control.replaces_priority)
    };
    match rank(&new, &old).cmp(&rank(&old, &new)) {
        Ordering::Greater => only(new),
        Ordering::Less => only(old),
        Ordering::Equal => Err(error(path, &old, &new)),
    }
}

/// Where this package's `dpkg-divert` moves other packages' files at `path`.
fn diversion(source: &Source, path: &str) -> Option<String> {
    source.control.commands.iter().find_map(|command| {
        let mut words = command.arguments_of("dpkg-divert")?.iter().map(String::as_str);
        let mut to = format!("{path}.distrib");
        let mut from = None;
        while let Some(word) = words.next() {
            match word {
                "--divert" => to = merged(words.next()?),
                "--package" | "--admindir" | "--instdir" | "--root" => _ = words.next(),
                "--remove" | "--list" | "--listpackage" | "--truename" => return None,
                _ if word.starts_with('/') => from = Some(merged(word)),
                _ => {}
            }
        }
        // Such a diversion only protects a file while Debian moves it into /usr.
        (from? == path && !to.ends_with(".usr-is-merged")).then_some(to)
    })
}

/// The error for a clash at `path`. It does not name the input of `new`, which the caller adds.
pub fn error(path: &str, old: &Claim, new: &Claim) -> Error {
    let kind = |claim: &Claim| match claim.node {
        Node::Folder => "folder",
        Node::Link(_) => "link",
        Node::File(_) | Node::Supplied(_) => "file",
    };
    let [first, second] = [old, new].map(|claim| claim.source.input);
    let problem =
        format!("its {} {path} clashes with a {} of {}", kind(new), kind(old), first.label());
    Error::check(problem).hint(if old.source.number == new.source.number {
        "check that the source names the right file".to_owned()
    } else if first.is_package() && second.is_package() {
        format!(
            "keep one of them: remove the other, or write `exclude = [\"{}\"]` or \
             `exclude = [\"{}\"]` in the [[package]] that brings it",
            first.name, second.name
        )
    } else {
        "change the [[folder]]'s `at` or `commands`, or `exclude` the package".to_owned()
    })
}
