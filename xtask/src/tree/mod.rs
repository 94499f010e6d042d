//! Turns packages and folders into the programs' root: ELF files for the library folder, and
//! reproducible archives of the rest. The tree itself is never on disk, so any host can build it.

mod cache;
mod clashes;
mod contents;
mod control;
mod extras;
mod image;
mod input;
mod install;
mod layout;
mod local;
mod nodes;
mod output;
mod paths;
mod staged;
mod supplied;
#[cfg(test)]
mod tests;
mod trim;
#[cfg(target_os = "linux")]
mod unpack;
mod write;

use std::collections::{BTreeMap, HashSet};

#[cfg(target_os = "linux")]
pub use self::unpack::{unpack, write_entries};
use self::{input::Source, layout::LaidOut, nodes::Node, trim::Packages, write::Layer};
pub use self::{
    input::{InputKind, Shape, TreeInput},
    install::{node_additions, python_additions},
    local::{
        LocalFolder, LocalSource, LocalState, local_folders, local_part, local_source, mark_mirror,
    },
    output::{FileBytes, TreeOutput},
    staged::{TreeElf, is_name_for},
    trim::{Reason, Saving, Starts, Survey},
};
use crate::{
    android::names::Abi,
    checks::{
        listing::{RootListing, RootPath},
        starter::command_folders,
    },
    project::{
        manifest::{CommandName, trim::Trim},
        plan::RootArchive,
        record::ImageFacts,
    },
    support::{
        archive::MAX_FILE,
        error::{Error, Result},
        files,
        paths::below,
        store::Store,
        units::human_size,
    },
};

pub struct BuiltTree {
    /// Sorted by name.
    pub elf_files: Vec<TreeElf>,
    /// The archive of the downloads' files, then that of the user's own if there are any.
    pub archives: Vec<(RootArchive, FileBytes)>,
    pub listing: RootListing,
    pub commands: BTreeMap<CommandName, RootPath>,
    /// In the order of the inputs.
    pub inputs: Vec<InputSummary>,
    /// What could not be placed, and why.
    pub notices: Vec<String>,
    /// The packages of `[trim]` that it lacks.
    pub unknown_trimmed: Vec<String>,
    pub image: Option<ImageFacts>,
}

#[derive(Default)]
pub struct InputSummary {
    /// The bytes of its files in the archive.
    pub data_size: u64,
    /// A regular file of the archive.
    pub copyright: Option<RootPath>,
    /// The paths of its commands.
    pub commands: Vec<RootPath>,
    /// Whether `[trim]` leaves only its licence.
    pub is_trimmed: bool,
}

/// Lays out and installs the inputs, before `[trim]` takes anything. Also gives each one's copyright file.
fn assemble<'a>(
    abi: Abi,
    sources: &'a [Source<'a>],
) -> Result<(LaidOut<'a>, Vec<Option<RootPath>>)> {
    let mut laid_out = layout::lay_out(abi, sources)?;
    install::install(sources, &mut laid_out.nodes)?;
    supplied::supply(abi, sources, &mut laid_out.nodes)?;
    let copyrights = extras::leave_out(sources, &mut laid_out.nodes);
    Ok((laid_out, copyrights))
}

/// Finds what `[trim]` could list.
pub fn survey(
    abi: Abi,
    inputs: &[TreeInput],
    trim: &Trim,
    starts: &Starts,
    store: &Store,
    scratch: &std::path::Path,
) -> Result<Survey> {
    let sources = Source::read_all(inputs, store, scratch)?;
    let (LaidOut { nodes, in_image, .. }, _) = assemble(abi, &sources)?;
    Ok(trim::survey(inputs, &nodes, &Packages::of(&sources, &in_image)?, trim, starts))
}

/// The result does not depend on the order of `inputs`.
pub fn build(
    abi: Abi,
    inputs: &[TreeInput],
    trim: &Trim,
    store: &Store,
    output: TreeOutput,
) -> Result<BuiltTree> {
    let sources = Source::read_all(inputs, store, output.scratch)?;
    let (LaidOut { mut nodes, notices: dropped, mut image, in_image }, copyrights) =
        assemble(abi, &sources)?;
    let trimmed = if trim.is_empty() {
        Default::default()
    } else {
        trim::apply(trim, &Packages::of(&sources, &in_image)?, &mut nodes, image.as_mut())?
    };
    supplied::supply_library_cache(abi, &mut nodes)?;
    let notices =
        inputs.iter().flat_map(TreeInput::notices).chain(dropped).chain(trimmed.notices).collect();

    let summary = |(input, copyright)| InputSummary {
        copyright,
        is_trimmed: trimmed.inputs.contains(&input),
        ..InputSummary::default()
    };
    let mut summaries: Vec<_> = copyrights.into_iter().enumerate().map(summary).collect();
    let mut total_size = 0;
    let mut libraries = HashSet::new();
    for (path, node, owner) in nodes.iter() {
        let Node::File(file) = node else { continue };
        if !staged::is_staged(abi, path, file) {
            summaries[owner].data_size += file.stored.size;
        } else if !libraries.insert(file.stored.sha256) {
            continue;
        }
        total_size += file.stored.size;
    }
    if total_size > MAX_FILE {
        let [size, limit] = [total_size, MAX_FILE].map(human_size);
        return Err(Error::check(format!("the root holds {size}, over the limit of {limit}"))
            .hint("take fewer packages and folders, or `exclude` some dependencies"));
    }

    let names = staged::Names::of(abi, &nodes);
    let pack = |is_own: bool| {
        let is_in = |owner: Option<usize>| owner.is_some_and(|it| inputs[it].is_own) == is_own;
        let name = RootArchive::file_name(abi, is_own, output.splits_archives);
        Layer::of(&nodes, &names, is_in).pack(name, store, output)
    };
    let layers = [false].into_iter().chain(inputs.iter().any(|it| it.is_own).then_some(true));
    let (archives, elf_files) =
        rayon::join(|| layers.map(pack).collect::<Result<Vec<_>>>(), || names.stage(output));
    let archives = archives?;
    let listing = listing(archives.iter().map(|(_, bytes)| bytes.path()))?;
    let commands = commands(&listing);
    for path in commands.values() {
        if let Some(owner) = nodes.owner(path.as_str()) {
            summaries[owner].commands.push(path.clone());
        }
    }
    let elf_files = elf_files?;
    Ok(BuiltTree {
        elf_files,
        archives,
        listing,
        commands,
        inputs: summaries,
        notices,
        unknown_trimmed: trimmed.unknown,
        image,
    })
}

/// Lists a root from its archives.
pub fn listing(
    archives: impl IntoIterator<Item = impl AsRef<std::path::Path>>,
) -> Result<RootListing> {
    const MOST_HELD: usize = 8 << 20;
    let mut listing = RootListing::default();
    for path in archives {
        let tar = files::map(path.as_ref())?;
        let mut held = 0;
        // The kernel maps the pages around each header too, and so nearly all of the archive.
        listing.add_tar(&tar, |size| {
            held += size + 512;
            if held > MOST_HELD {
                files::release(&tar);
                held = 0;
            }
        })?;
    }
    Ok(listing)
}

fn commands(listing: &RootListing) -> BTreeMap<CommandName, RootPath> {
    let mut commands = BTreeMap::new();
    for folder in command_folders() {
        for path in listing.entries.keys() {
            if let Some(Ok(name)) = below(path.as_str(), folder).map(str::parse)
                && listing.open(path.as_str()).is_some_and(|(_, entry)| entry.can_run())
            {
                commands.entry(name).or_insert_with(|| path.clone());
            }
        }
    }
    commands
}
