//! Lays out wheels, npm packages and a project's own package as pip and npm would. Nothing of
//! theirs is run.

pub(super) mod npm;
mod project;
pub(super) mod wheel;

pub use self::project::{node_additions, python_additions};
use super::{
    input::{InputKind, Source},
    nodes::{Node, Nodes},
};
use crate::{sources::pypi::Scheme, support::error::Result};

/// What installing makes beside a package's own files.
#[derive(Debug)]
pub enum Addition {
    /// A file, which is executable if it starts with `#!`.
    Text(String),
    Link(String),
    /// A link to a file, which becomes executable.
    Command(String),
}

pub type Additions = Vec<(String, Addition)>;

/// Makes the additions, except where another input than the image has taken a path.
fn add(nodes: &mut Nodes, additions: &Additions, owner: usize) -> Result<()> {
    for (path, addition) in additions {
        let node = match addition {
            Addition::Text(text) => Node::Supplied(text.clone().into_bytes()),
            Addition::Link(target) => Node::Link(target.clone()),
            Addition::Command(target) if npm::make_runnable(nodes, target)? => {
                Node::Link(target.clone())
            }
            Addition::Command(_) => continue,
        };
        if let Some(place) = nodes.place(path)
            && !matches!(&node, Node::Link(target) if nodes.follow(target).as_ref() == Some(&place))
        {
            nodes.clear_image(&place);
        }
        nodes.supply(path, node, owner)?;
    }
    Ok(())
}

pub(super) fn install(sources: &[Source], nodes: &mut Nodes) -> Result<()> {
    // The project's own commands come before its dependencies'.
    for source in sources {
        add(nodes, &source.input.additions, source.number)?;
    }
    for source in sources {
        let installed = match &source.input.kind {
            InputKind::Wheel(scheme) => wheel::install(source, scheme, nodes),
            InputKind::Npm { at, is_global } => npm::install(source, at, *is_global, nodes),
            _ => Ok(()),
        };
        installed.map_err(|error| error.about(&source.input.name))?;
    }
    Ok(())
}

/// As in a virtual environment, `python` is the same as `python3`.
fn python_alias(scheme: &Scheme) -> (String, Addition) {
    (format!("{}/bin/python", scheme.prefix), Addition::Link(wheel::PYTHON.to_owned()))
}
