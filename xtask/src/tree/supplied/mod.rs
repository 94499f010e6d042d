//! What the common maintainer scripts and triggers would have made. None of them is run.

mod alternatives;
mod libraries;
mod library_cache;
mod settings;
pub mod shell;

pub use self::{libraries::configured_folders, library_cache::supply as supply_library_cache};
use super::{
    input::Source,
    nodes::{Node, Nodes, Placed},
};
use crate::{
    android::names::Abi,
    support::{
        error::Result,
        paths::{merged, split},
    },
};

/// Adds what the scripts would have made, without replacing anything that an input brought.
pub fn supply<'a>(abi: Abi, sources: &[Source], nodes: &mut Nodes<'a>) -> Result<()> {
    alternatives::supply(sources, nodes)?;
    busybox_applets(nodes)?;
    libraries::supply(abi, nodes)?;
    settings::supply(sources, nodes)
}

/// Each of Alpine's busybox packages lists its applets' paths in a file named after its program.
fn busybox_applets(nodes: &mut Nodes) -> Result<()> {
    for list in nodes.children("/etc/busybox-paths.d") {
        let program = format!("/usr/bin/{}", split(&list).1);
        let Some(owner) = nodes.resolve(&program).and_then(Placed::installer) else { continue };
        for applet in nodes.text(&list)?.lines() {
            nodes.supply(&merged(applet), Node::Link(program.clone()), owner)?;
        }
    }
    Ok(())
}
