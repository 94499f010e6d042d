//! What a tree is built from.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;

use super::{
    cache, contents::Contents, control::Control, image, install::Additions, local::LocalFolder,
};
use crate::{
    checks::listing::RootPath,
    project::manifest::{CommandName, patterns::Pattern, root::Extra},
    sources::{alpine, oci::Layer, pypi::Scheme},
    support::{archive, digest::Sha256, error::Result, files, store::Store},
};

pub struct TreeInput {
    /// A package's name, or a folder's `at`.
    pub name: String,
    /// A verified archive or single file, or a local folder.
    pub path: PathBuf,
    /// A download's digest, under which the store keeps its decoded contents.
    pub sha256: Option<Sha256>,
    /// Where the archive starts in the file. An Alpine package has an unsigned part before it.
    pub offset: u64,
    pub kind: InputKind,
    /// Whether it is the user's own, from a `path`.
    pub is_own: bool,
    /// What installing a project makes beside its files.
    pub additions: Additions,
    /// The packages that it depends on, and whether the manifest names it.
    pub depends: Vec<String>,
    pub is_requested: bool,
}

pub enum InputKind {
    /// A Debian package, with the extras to include.
    Debian(BTreeSet<Extra>),
    Alpine(BTreeSet<Extra>),
    Wheel(Scheme),
    /// An npm package. The commands of a global one go on PATH.
    Npm {
        at: String,
        is_global: bool,
    },
    Folder {
        shape: Shape,
        member: Option<String>,
        at: RootPath,
        commands: BTreeMap<CommandName, RootPath>,
    },
    /// A container image, which lies below everything else.
    Image {
        layers: Vec<Layer>,
        exclude: Vec<Pattern>,
    },
}

/// How a folder's source is read.
pub enum Shape {
    File,
    /// An archive. Without a member, a file that turns out to be no archive is taken as it is.
    Archive,
    /// What ships of a folder on disk, and what to tell the user of the rest.
    Listed {
        folder: Arc<LocalFolder>,
        notices: Vec<String>,
    },
}

/// An input that has been read.
pub struct Source<'a> {
    pub input: &'a TreeInput,
    /// The input's index among all inputs.
    pub number: usize,
    /// Empty for an image, whose files are in `layers`.
    pub contents: Contents,
    pub layers: Vec<Contents>,
    pub control: Control,
}

impl TreeInput {
    pub fn new(name: String, path: PathBuf, kind: InputKind) -> Self {
        TreeInput {
            name,
            path,
            sha256: None,
            offset: 0,
            kind,
            is_own: false,
            additions: Vec::new(),
            depends: Vec::new(),
            is_requested: true,
        }
    }

    /// What messages call it.
    pub(super) fn label(&self) -> &str {
        if matches!(self.kind, InputKind::Image { .. }) { "the image" } else { &self.name }
    }

    pub(super) fn is_package(&self) -> bool {
        !matches!(self.kind, InputKind::Folder { .. })
    }

    pub(super) fn notices(&self) -> Vec<String> {
        let InputKind::Folder { shape: Shape::Listed { notices, .. }, .. } = &self.kind else {
            return Vec::new();
        };
        notices.iter().map(|notice| format!("{}: {notice}", self.name)).collect()
    }

    fn contents(&self, store: &Store, scratch: &Path) -> Result<Contents> {
        let InputKind::Folder { shape, member, .. } = &self.kind else {
            return cache::read_archive(self, store, scratch);
        };
        match shape {
            Shape::Listed { folder, .. } => folder.read(scratch),
            Shape::Archive if member.is_some() || archive::is_archive(&files::map(&self.path)?) => {
                cache::read_archive(self, store, scratch)
            }
            Shape::Archive | Shape::File => LocalFolder::of_file(&self.path)?.read(scratch),
        }
    }
}

impl<'a> Source<'a> {
    /// Reads every input in parallel. The result is sorted by name, with packages before folders.
    pub fn read_all(inputs: &'a [TreeInput], store: &Store, scratch: &Path) -> Result<Vec<Self>> {
        // Start the largest first, so that no core is left decoding a large archive at the end.
        let mut queue: Vec<_> = inputs.iter().enumerate().collect();
        queue.sort_by_cached_key(|(_, input)| Reverse(input.path.metadata().ok().map(|m| m.len())));
        let mut read: Vec<_> = (queue.into_iter().par_bridge())
            .map(|(number, input)| (input, Source::read(input, number, store, scratch)))
            .collect();
        read.sort_by_key(|(input, _)| {
            let is_alpine = matches!(input.kind, InputKind::Alpine(_));
            (!input.is_package(), &input.name, is_alpine, input.sha256, &input.path)
        });
        let named = |(input, source): (&TreeInput, Result<Self>)| {
            source.map_err(|error| error.about(input.label()))
        };
        read.into_iter().map(named).collect()
    }

    fn read(input: &'a TreeInput, number: usize, store: &Store, scratch: &Path) -> Result<Self> {
        let (contents, layers) = match &input.kind {
            InputKind::Image { layers, .. } => {
                let store = Some(store).filter(|_| input.sha256.is_some());
                (Contents::default(), image::decode_all(layers, store, scratch)?)
            }
            _ => (input.contents(store, scratch)?, Vec::new()),
        };
        let control = match input.kind {
            InputKind::Debian(_) => Control::of_deb(&contents)?,
            InputKind::Alpine(_) => {
                Control::of_apk(&alpine::package_info(&files::map(&input.path)?)?)
            }
            _ => Control::default(),
        };
        Ok(Source { input, number, contents, layers, control })
    }
}
