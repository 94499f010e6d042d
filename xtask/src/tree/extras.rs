//! Leaves out manuals, documentation and translations, and keeps each package's copyright file.

use std::collections::BTreeSet;

use super::{
    contents::FileKind,
    input::{InputKind, Source},
    nodes::{Node, Nodes},
    paths,
};
use crate::{
    checks::listing::RootPath,
    project::manifest::root::Extra,
    support::paths::{below, is_within, split},
};

pub const DOC: &str = "/usr/share/doc";
const FOLDERS: [(&str, Extra); 9] = [
    ("/usr/share/man", Extra::Man),
    ("/usr/share/info", Extra::Man),
    (DOC, Extra::Doc),
    ("/usr/share/doc-base", Extra::Doc),
    ("/usr/share/gtk-doc", Extra::Doc),
    ("/usr/share/help", Extra::Doc),
    ("/usr/share/bug", Extra::Doc),
    ("/usr/share/lintian/overrides", Extra::Doc),
    ("/usr/share/locale", Extra::Locale),
];
/// The names of files that are always kept, since licences require that they ship.
const LEGAL_NAMES: [&str; 5] = ["copyright", "COPYING", "LICENSE", "LICENCE", "NOTICE"];

fn extra_of(path: &str) -> Option<Extra> {
    // Keep this file: glibc reads it to find a locale by name.
    if path == "/usr/share/locale/locale.alias" {
        return None;
    }
    FOLDERS.iter().find(|(folder, _)| is_within(path, folder)).map(|(_, extra)| *extra)
}

pub fn is_legal(path: &str) -> bool {
    let (folder, name) = split(path);
    below(folder, DOC).is_some_and(|package| !package.contains('/'))
        && LEGAL_NAMES.iter().any(|start| name.starts_with(start))
}

pub fn is_left_out(source: &Source, path: &str) -> bool {
    let (InputKind::Debian(included) | InputKind::Alpine(included)) = &source.input.kind else {
        return false;
    };
    extra_of(path).is_some_and(|extra| !included.contains(&extra)) && !is_legal(path)
}

fn copyright_path(source: &Source, nodes: &Nodes) -> Option<String> {
    let name = &source.input.name;
    let legal_files_in = |folder: &str| {
        let mut children = nodes.children(folder);
        children.retain(|path| {
            let name = split(path).1.to_uppercase();
            nodes.owner(path) == Some(source.number)
                && LEGAL_NAMES.iter().any(|start| name.starts_with(&start.to_uppercase()))
        });
        children
    };
    let candidates = match &source.input.kind {
        InputKind::Debian(_) => vec![format!("{DOC}/{name}/copyright")],
        InputKind::Alpine(_) => nodes.children(&format!("/usr/share/licenses/{name}")),
        InputKind::Folder { at, .. } => legal_files_in(at.as_str()),
        InputKind::Image { .. } => Vec::new(),
        InputKind::Npm { at, .. } => legal_files_in(at),
        InputKind::Wheel(scheme) => {
            let info = format!("{}/{}", scheme.site, super::install::wheel::dist_info(source)?);
            let licenses = format!("{info}/licenses");
            [legal_files_in(&licenses), legal_files_in(&info), nodes.children(&licenses)].concat()
        }
    };
    let is_text = |path: &String| {
        nodes.file(path).is_some_and(|file| !matches!(file.stored.kind, FileKind::Loadable(_)))
    };
    candidates.into_iter().find(is_text)
}

/// Removes the unwanted extras. Returns each input's copyright file, in the order of the inputs.
pub fn leave_out(sources: &[Source], nodes: &mut Nodes) -> Vec<Option<RootPath>> {
    let mut by_number: Vec<_> = sources.iter().collect();
    by_number.sort_by_key(|source| source.number);

    let mut kept = BTreeSet::new();
    let mut keep = |path: &str| {
        let real = nodes.trace(path, |link| kept.extend([link.to_owned()]))?;
        kept.insert(real.clone());
        Some(real)
    };
    let copyrights = (by_number.iter())
        .map(|source| Some(paths::typed(&keep(&copyright_path(source, nodes)?)?)))
        .collect();
    for (path, ..) in nodes.iter().filter(|(path, ..)| is_legal(path)) {
        keep(path);
    }

    let live_links = nodes.live_links();
    let unwanted: Vec<_> = (nodes.iter())
        .filter(|(path, _, owner)| is_left_out(by_number[*owner], path) && !kept.contains(*path))
        .map(|(path, ..)| path.to_owned())
        .collect();
    // Go in reverse, so that a folder is emptied before it is tested.
    for path in unwanted.iter().rev() {
        if nodes.holds_nothing(path) {
            nodes.remove(path);
        }
    }
    // Drop links that now dangle, and dangling links to another package's extras.
    let is_orphan = |path: &str, target: &str| {
        nodes.installer(path).is_some()
            && nodes.resolve(path).is_none()
            && (live_links.contains(path) || extra_of(target).is_some())
    };
    let orphans: Vec<_> = (nodes.iter())
        .filter(|(path, node, _)| matches!(node, Node::Link(target) if is_orphan(path, target)))
        .map(|(path, ..)| path.to_owned())
        .collect();
    orphans.iter().for_each(|path| nodes.remove(path));
    copyrights
}
