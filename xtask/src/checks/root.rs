//! The root as programs see it under the starter: the packages and folders, and the launcher's
//! links over them.

use std::collections::HashMap;

use super::{
    input::{InputImage, InputRoot},
    links::{LinkedFile, file_links, merged_links},
    listing::{RootEntry, RootListing, RootPath},
    objects::{ObjectId, Objects},
    role::Launch,
    starter::command_folders,
};
use crate::{
    elf::Libc,
    support::paths::{folder_of, folders_above},
};

/// Debian keeps some programs here, off PATH. They are checked like commands.
const GAMES_FOLDER: &str = "/usr/games";

pub struct Root<'a> {
    pub listing: RootListing,
    /// The library folder's files, by their paths from it.
    pub by_name: HashMap<&'a str, ObjectId>,
    pub image: Option<&'a InputImage>,
}

pub fn is_command(path: &RootPath) -> bool {
    command_folders().chain([GAMES_FOLDER]).any(|folder| folder == folder_of(path.as_str()))
}

/// A `[[file]]` as the record will describe it. None for any other file.
fn linked_file<'a>(objects: &'a Objects, id: ObjectId) -> Option<LinkedFile<'a>> {
    let object = &objects[id];
    let declared = object.declared.filter(|it| it.in_root.is_none())?;
    let commands = declared.commands.iter().filter(|_| object.is_program());
    let needs_loader = declared.starter && object.launch() == Some(Launch::Loader);
    let facts = object.facts.as_ref().ok().filter(|_| needs_loader);
    Some(LinkedFile {
        name: &object.name,
        role: objects.role(id),
        is_glibc_loader: object.loader_of() == Some(Libc::Glibc),
        provides: &declared.provides,
        commands: commands.map(String::as_str).collect(),
        loader_path: facts.and_then(|it| it.interpreter.as_deref()),
    })
}

impl<'a> Root<'a> {
    pub fn new(objects: &'a Objects<'a>) -> Self {
        let listing = objects.root.map(|InputRoot { listing, .. }| listing.clone());
        let by_name = objects.files().map(|id| (objects[id].name.as_str(), id)).collect();
        let image = objects.root.and_then(|root| root.image.as_ref());
        let mut root = Root { listing: listing.unwrap_or_default(), by_name, image };
        for (link, folder) in merged_links() {
            root.put(&folder, RootEntry::Folder);
            root.put(&link, RootEntry::Link(folder));
        }
        let files: Vec<_> = objects.files().filter_map(|id| linked_file(objects, id)).collect();
        for (link, file) in file_links(objects.abi, &files) {
            if let (Some(link), Ok(file)) = (root.listing.place(&link), file.parse()) {
                root.put(&link, RootEntry::Elf(file));
            }
        }
        root
    }

    /// Adds an entry, and the folders above it that are missing.
    fn put(&mut self, path: &str, entry: RootEntry) {
        for folder in folders_above(path).flat_map(str::parse) {
            self.listing.entries.entry(folder).or_insert(RootEntry::Folder);
        }
        self.listing.entries.extend(path.parse().map(|path| (path, entry)));
    }

    /// What an absolute path leads to.
    pub fn entry(&self, path: &str) -> Option<&RootEntry> {
        Some(self.listing.open(path).filter(|_| path.starts_with('/'))?.1)
    }

    pub fn object(&self, entry: &RootEntry) -> Option<ObjectId> {
        match entry {
            RootEntry::Elf(name) => self.by_name.get(name.as_str()).copied(),
            _ => None,
        }
    }

    /// The file of the library folder that an absolute path leads to.
    pub fn file(&self, path: &str) -> Option<ObjectId> {
        self.object(self.entry(path)?)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        let is_top =
            path.starts_with('/') && path.split('/').all(|part| matches!(part, "" | "." | ".."));
        is_top || self.entry(path) == Some(&RootEntry::Folder)
    }

    pub fn command(&self, name: &str) -> Option<&RootEntry> {
        self.on_path(name).next().map(|(_, entry)| entry)
    }

    /// What each folder on PATH has under this name. An image's own folders come first.
    pub fn on_path(&self, name: &str) -> impl Iterator<Item = (&RootPath, &RootEntry)> {
        let of_image = self.image.iter().flat_map(|it| &it.command_folders).map(String::as_str);
        let folders = of_image.chain(command_folders().map(|folder| folder as &str));
        folders.filter_map(move |folder| self.listing.open(&format!("{folder}/{name}")))
    }

    /// The folders in which a loader looks: the image's, then its own.
    pub fn library_folders(&self, built_in: &[&str]) -> Vec<String> {
        let of_image = self.image.iter().flat_map(|image| &image.library_folders).cloned();
        of_image.chain(built_in.iter().map(|folder| folder.to_string())).collect()
    }
}
