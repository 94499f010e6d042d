//! The distribution's packages in a tree, whether the manifest or an image brought them, and their files' bytes.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use memmap2::Mmap;

use crate::{
    elf::Facts,
    support::{error::Result, files, text::base_name},
    tree::{
        input::{InputKind, Source},
        nodes::{Placed, TreeFile},
    },
};

/// A package of an image's database.
pub struct ListedPackage {
    pub name: String,
    /// The names that it depends on, and the others that it provides.
    pub depends: Vec<String>,
    pub provides: Vec<String>,
    /// Its paths in the root.
    pub paths: Vec<String>,
}

/// A package's index in `Packages::all`.
pub type PackageId = usize;

pub struct Package<'a> {
    pub name: &'a str,
    pub depends: Vec<PackageId>,
    pub is_requested: bool,
    /// Its number among the inputs; None if it is the image's.
    pub input: Option<usize>,
}

pub struct Packages<'a> {
    pub all: Vec<Package<'a>>,
    by_input: HashMap<usize, PackageId>,
    by_image_path: HashMap<&'a str, PackageId>,
    bytes: HashMap<&'a Path, Mmap>,
}

impl<'a> Packages<'a> {
    pub fn of(sources: &'a [Source], in_image: &'a [ListedPackage]) -> Result<Self> {
        let is_package =
            |it: &&Source| matches!(it.input.kind, InputKind::Debian(_) | InputKind::Alpine(_));
        let own: Vec<_> = sources.iter().filter(is_package).collect();
        let ids: HashMap<_, _> = own.iter().zip(0..).map(|(it, id)| (&it.input.name, id)).collect();
        let package = |source: &&'a Source| Package {
            name: &source.input.name,
            depends: source
                .input
                .depends
                .iter()
                .filter_map(|name| ids.get(name).copied())
                .collect(),
            is_requested: source.input.is_requested,
            input: Some(source.number),
        };
        let mut all: Vec<_> = own.iter().map(package).collect();

        let mut providers = HashMap::<_, Vec<_>>::new();
        let mut by_image_path = HashMap::new();
        for (listed, id) in in_image.iter().zip(all.len()..) {
            for name in listed.provides.iter().chain([&listed.name]) {
                providers.entry(name).or_default().push(id);
            }
            by_image_path.extend(listed.paths.iter().map(|path| (path.as_str(), id)));
        }
        all.extend(in_image.iter().map(|listed| Package {
            name: &listed.name,
            depends:
                listed.depends.iter().flat_map(|it| providers.get(it)).flatten().copied().collect(),
            is_requested: false,
            input: None,
        }));

        let contents = sources.iter().flat_map(|it| it.layers.iter().chain([&it.contents]));
        let paths = contents.map(|it| it.data.as_path()).filter(|it| *it != Path::new(""));
        let bytes = paths.map(|path| Ok((path, files::map(path)?))).collect::<Result<_>>()?;
        let by_input = own.iter().zip(0..).map(|(source, id)| (source.number, id)).collect();
        Ok(Packages { all, by_input, by_image_path, bytes })
    }

    /// None for the user's own files, wheels, npm packages, and what an image's author added.
    pub fn of_entry(&self, path: &str, placed: &Placed) -> Option<PackageId> {
        if placed.is_image {
            self.by_image_path.get(path)
        } else {
            self.by_input.get(&placed.owner?)
        }
        .copied()
    }

    /// `first` and all that they depend on, by way of the packages that `may_enter` accepts.
    pub fn with_dependencies(
        &self,
        first: impl IntoIterator<Item = PackageId>,
        may_enter: impl Fn(PackageId) -> bool,
    ) -> BTreeSet<PackageId> {
        let (mut pending, mut found) = (Vec::from_iter(first), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if may_enter(id) && found.insert(id) {
                pending.extend(&self.all[id].depends);
            }
        }
        found
    }

    pub fn bytes(&self, file: &TreeFile) -> &[u8] {
        &self.bytes[file.contents.data.as_path()][file.stored.offset as usize..]
            [..file.stored.size as usize]
    }
}

/// The file names of an ELF file's libraries and loader.
pub fn linked_names(bytes: &[u8]) -> Vec<String> {
    let Ok(facts) = Facts::read(bytes) else { return Vec::new() };
    facts.needed.iter().chain(&facts.interpreter).map(|name| base_name(name).to_owned()).collect()
}
