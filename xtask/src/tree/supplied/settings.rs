//! The files in /etc that packages make when they are installed.

use crate::{
    support::{
        error::Result,
        paths::{merged, split},
    },
    tree::{
        input::Source,
        nodes::{Node, Nodes},
    },
};

/// The priority of a PHP module that states none.
const PHP_PRIORITY: &str = "20";

pub fn supply(sources: &[Source], nodes: &mut Nodes) -> Result<()> {
    default_files(sources, nodes)?;
    shells(nodes)?;
    php_modules(nodes)
}

/// `ucf TEMPLATE DESTINATION` copies a package's default, where the user has no file yet.
fn default_files(sources: &[Source], nodes: &mut Nodes) -> Result<()> {
    for source in sources {
        for command in &source.control.commands {
            if let Some([.., template, destination]) = command.arguments_of("ucf")
                && destination.starts_with("/etc/")
                && let Some(file) = nodes.file(template)
            {
                nodes.supply(&merged(destination), Node::File(file), source.number)?;
            }
        }
    }
    Ok(())
}

/// Writes /etc/shells as `update-shells` does, with each shell under /bin and under /usr/bin.
fn shells(nodes: &mut Nodes) -> Result<()> {
    let lists = nodes.children("/usr/share/debianutils/shells.d");
    let Some(owner) = lists.first().and_then(|list| nodes.installer(list)) else { return Ok(()) };
    let mut shells = vec!["/bin/sh".to_owned(), "/usr/bin/sh".to_owned()];
    for list in lists {
        for shell in nodes.text(&list)?.lines().filter(|line| line.starts_with('/')) {
            for path in [shell.to_owned(), merged(shell)] {
                if !shells.contains(&path) && nodes.file(&path).is_some() {
                    shells.push(path);
                }
            }
        }
    }
    nodes.supply("/etc/shells", Node::Supplied((shells.join("\n") + "\n").into()), owner)
}

/// As `phpenmod` does, each module is switched on for each way to run PHP.
fn php_modules(nodes: &mut Nodes) -> Result<()> {
    for version in nodes.children("/etc/php") {
        let mut folders: Vec<_> =
            nodes.children(&version).iter().map(|server| format!("{server}/conf.d")).collect();
        folders.retain(|folder| nodes.get(folder).is_some());
        for module in nodes.children(&format!("{version}/mods-available")) {
            let Some(owner) = nodes.installer(&module) else { continue };
            let text = nodes.text(&module)?;
            let priority = text.lines().find_map(|line| line.strip_prefix("; priority="));
            let name = format!("{}-{}", priority.unwrap_or(PHP_PRIORITY).trim(), split(&module).1);
            for folder in &folders {
                nodes.supply(&format!("{folder}/{name}"), Node::Link(module.clone()), owner)?;
            }
        }
    }
    Ok(())
}
