//! What the manifest asked for, among all that packages and folders bring.

use std::collections::HashMap;

use super::{
    entry_point,
    input::{InputRoot, Owner},
    listing::{RootEntry, RootListing, RootPath},
    objects::{Objects, PerObject},
    root::{Root, is_command},
    shebang::{Interpreter, interpreter},
};
use crate::support::text::base_name;

/// A command of a package or folder that the manifest names.
pub struct RequestedCommand<'r> {
    pub path: &'r RootPath,
    /// Where its links lead.
    pub target: &'r RootPath,
    pub entry: &'r RootEntry,
    pub owner: &'r Owner,
    /// A folder's command, or the one that has its package's name.
    pub is_main: bool,
}

/// `files` has the owner of each of the root's ELF files, by its name in the library folder.
pub fn requested_commands<'r>(
    input: &'r InputRoot,
    listing: &'r RootListing,
    files: &HashMap<&str, &'r Owner>,
) -> Vec<RequestedCommand<'r>> {
    let owners = input.owners.values().chain(files.values().copied());
    let requested: HashMap<_, _> =
        owners.filter(|owner| owner.is_requested).map(|it| (it.name.as_str(), it)).collect();
    let command = |path: &'r RootPath| {
        let (target, entry) = listing.open(path.as_str())?;
        // Debian's python3 leaves the command of that name to a dependency.
        let namesake = requested.get(base_name(path.as_str())).copied();
        let of_file = match entry {
            RootEntry::Elf(name) => files.get(name.as_str()).copied(),
            _ => None,
        };
        let owners = [namesake, input.owner_of(path), input.owner_of(target), of_file];
        let owner = owners.into_iter().flatten().find(|owner| owner.is_requested)?;
        let is_main = namesake.is_some() || owner.is_folder();
        Some(RequestedCommand { path, target, entry, owner, is_main })
    };
    listing.entries.keys().filter(|path| is_command(path)).filter_map(command).collect()
}

pub fn commands<'r>(objects: &'r Objects<'r>, root: &'r Root) -> Vec<RequestedCommand<'r>> {
    let Some(input) = objects.root else { return Vec::new() };
    let with_owner = |id| Some((objects[id].name.as_str(), objects[id].owner()?));
    let files = objects.files().filter_map(with_owner).collect();
    let mut commands = requested_commands(input, &root.listing, &files);
    commands.extend(root.image.into_iter().flat_map(|image| entry_point::commands(root, image)));
    commands
}

/// The files whose loading must work: every `[[file]]`, and the programs behind those commands.
pub fn files(objects: &Objects, root: &Root) -> PerObject<bool> {
    let mut is_requested = objects.per_object(false);
    for command in commands(objects, root) {
        let program = match command.entry {
            RootEntry::File { shebang: Some(line), .. } => match interpreter(root, line) {
                Interpreter::Bundled(entry) => root.object(entry),
                Interpreter::Android | Interpreter::Missing(_) => None,
            },
            entry => root.object(entry),
        };
        if let Some(program) = program {
            is_requested[program] = true;
        }
    }
    for id in objects.ids() {
        let file = objects.file_of(id);
        is_requested[id] = is_requested[file] || objects[file].in_root().is_none();
    }
    is_requested
}
