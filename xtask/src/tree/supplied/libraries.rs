//! What `ldconfig` would make: links named after sonames, and a way into its other folders.
//!
//! Libraries in the folders of ld.so.conf get a link where glibc looks anyway, with or without a cache.

use std::collections::BTreeSet;

use crate::{
    android::names::{Abi, Soname},
    elf::Facts,
    support::{
        error::Result,
        files,
        path_tree::{PathTree, TreeNode},
        paths::{merged, split},
    },
    tree::{
        nodes::{Node, Nodes, TreeFile},
        staged::is_staged,
    },
};

pub fn is_library_name(name: &str) -> bool {
    name.starts_with("lib") && name.contains(".so")
}

pub fn soname(file: &TreeFile) -> Result<Option<Soname>> {
    let data = files::map(&file.contents.data)?;
    let bytes = &data[file.stored.offset as usize..][..file.stored.size as usize];
    Ok(Facts::read(bytes).ok().and_then(|facts| facts.soname?.parse().ok()))
}

/// The folders that ld.so.conf names. `text` reads a file of `tree`.
pub fn configured_folders(
    tree: &PathTree<String, impl TreeNode>,
    text: impl Fn(&str) -> Result<String>,
) -> Result<Vec<String>> {
    let mut lists = tree.children("/etc/ld.so.conf.d");
    lists.retain(|path| path.ends_with(".conf"));
    lists.push("/etc/ld.so.conf".to_owned());
    let mut folders = Vec::new();
    for list in lists {
        let text = text(&list)?;
        let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        folders.extend(lines.filter(|line| line.starts_with('/')).map(merged));
    }
    Ok(folders)
}

pub fn supply(abi: Abi, nodes: &mut Nodes) -> Result<()> {
    let searched = format!("/usr/lib/{}-linux-gnu", abi.arch());
    if nodes.get(&searched).is_none() {
        return Ok(());
    }
    let built_in = [searched.clone(), "/usr/lib".to_owned()];
    let mut seen = BTreeSet::new();
    for folder in
        built_in.iter().cloned().chain(configured_folders(nodes, |path| nodes.text(path))?)
    {
        if !nodes.follow(&folder).is_some_and(|real| seen.insert(real)) {
            continue;
        }
        let is_built_in = built_in.contains(&folder);
        let children = nodes.children(&folder);
        let is_versioned_link = |path: &&String| {
            path.contains(".so.")
                && nodes.get(path).is_some_and(|at| matches!(at.node, Node::Link(_)))
        };
        // Nearly every package brings its own link, and then its library need not be read.
        let linked: BTreeSet<_> = children
            .iter()
            .filter(is_versioned_link)
            .filter_map(|link| nodes.follow(link))
            .collect();
        for path in &children {
            let name = split(path).1;
            let (Some(file), Some(real), Some(owner)) =
                (nodes.file(path), nodes.follow(path), nodes.installer(path))
            else {
                continue;
            };
            let is_library = is_library_name(name);
            if !is_library || !is_staged(abi, path, &file) || is_built_in && linked.contains(&real)
            {
                continue;
            }
            let soname = soname(&file)?;
            let soname = soname.as_ref().map_or(name, Soname::as_str);
            nodes.supply(&format!("{folder}/{soname}"), Node::Link(path.clone()), owner)?;
            if !is_built_in {
                nodes.supply(&format!("{searched}/{soname}"), Node::Link(path.clone()), owner)?;
            }
        }
    }
    Ok(())
}
