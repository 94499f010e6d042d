//! A container image, as the bottom of the root.
//!
//! Each layer is decoded alone, into its files' bytes and a list of changes. `stack` applies the
//! lists in order, and `place` moves the result to where the root has it.

mod database;
mod decode;
mod place;
mod settings;
mod stack;

pub use self::decode::{LayerIndex, decode_all};
use self::stack::Stack;
use super::{
    input::{InputKind, Source},
    nodes::Nodes,
    trim::ListedPackage,
};
use crate::{android::names::Abi, project::record::ImageFacts, support::error::Result};

/// The paths that were left out, each with the reason.
pub type Dropped = Vec<(String, &'static str)>;

/// Lays the image into `nodes`, which hold no other input yet. None if `source` is no image.
pub fn lay_down<'a>(
    abi: Abi,
    source: &'a Source<'a>,
    nodes: &mut Nodes<'a>,
) -> Result<Option<(ImageFacts, Vec<ListedPackage>, Dropped)>> {
    let InputKind::Image { exclude, .. } = &source.input.kind else { return Ok(None) };
    let stack = Stack::of(&source.layers)?;
    let (outside_links, dropped) = place::place(&stack, exclude, source.number, nodes)?;
    let (packages, listed) = database::packages(abi, &stack, nodes)?;
    let facts = ImageFacts {
        packages,
        distribution: settings::distribution(&stack)?,
        users: settings::accounts(&stack, settings::USERS)?,
        groups: settings::accounts(&stack, settings::GROUPS)?,
        library_folders: settings::library_folders(abi, &stack)?,
        outside_links,
    };
    Ok(Some((facts, listed, dropped)))
}
