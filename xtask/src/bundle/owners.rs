//! The package or folder that each file of a root belongs to, as the checks take it.

use std::collections::HashMap;

use crate::{
    checks::{
        InputImage, InputRoot, Owner,
        listing::{RootListing, RootPath},
    },
    project::{
        lock::tables_behind,
        manifest::Manifest,
        record::{RecordedImage, RecordedPackage, Root},
    },
};

/// The owners by name. Without a manifest, they allow no finding.
pub fn owners(manifest: Option<&Manifest>, root: &Root) -> HashMap<String, Owner> {
    let packages = root.pins.iter().filter(|pin| pin.is_package());
    let tables = manifest.map(|it| tables_behind(it, root.abi, packages)).unwrap_or_default();
    let parents = root
        .recorded
        .packages
        .iter()
        .filter_map(|it| Some((it.name.as_str(), it.needed_by.as_ref()?)));
    let parents: HashMap<_, _> = parents.collect();
    let owner = |RecordedPackage { name, needed_by, .. }: &RecordedPackage| {
        let of_packages = tables.get(name.as_str()).into_iter().flatten().map(|it| &it.allow);
        let folders = manifest.into_iter().flat_map(|it| it.folders_of(root.abi));
        // A project's dependencies take the `allow` of its folder.
        let above = std::iter::successors(Some(name), |it| parents.get(it.as_str()).copied());
        let top = above.take(parents.len() + 1).last().unwrap_or(name);
        let of_folder = folders.filter(|it| it.at.as_str() == top).map(|it| &it.allow);
        let allow = of_packages.chain(of_folder).flatten().cloned().collect();
        // Of an image, the manifest asks only for what its configuration starts.
        let is_requested = needed_by.is_none() && name != RootPath::top().as_str();
        (name.clone(), Owner { name: name.clone(), is_requested, allow })
    };
    root.recorded.packages.iter().map(owner).collect()
}

/// The root's listing, with the owner of each script and folder.
pub fn check_input(manifest: Option<&Manifest>, root: &Root, listing: RootListing) -> InputRoot {
    let by_name = owners(manifest, root);
    let mut input = InputRoot { listing, ..InputRoot::default() };
    for package in &root.recorded.packages {
        let paths = package.name.parse().map_or_else(|_| package.scripts.clone(), |at| vec![at]);
        input.owners.extend(paths.into_iter().map(|path| (path, by_name[&package.name].clone())));
    }
    let image = root.recorded.image.as_ref().zip(by_name.get(RootPath::top().as_str()));
    input.image = image.map(|(image, owner)| input_image(image, owner.clone()));
    input
}

fn input_image(RecordedImage { config, found, .. }: &RecordedImage, owner: Owner) -> InputImage {
    let folders = |start: &str| {
        let value = config.env.iter().rev().find_map(|variable| variable.strip_prefix(start));
        let folders = value?.split(':').filter(|folder| folder.starts_with('/'));
        Some(folders.map(str::to_owned).collect::<Vec<_>>())
    };
    InputImage {
        owner,
        entrypoint: config.entrypoint.clone(),
        cmd: config.cmd.clone(),
        healthcheck: config.healthcheck.iter().flat_map(|it| it.command.clone()).collect(),
        volumes: config.volumes.clone(),
        working_dir: config.working_dir.clone().unwrap_or_default(),
        // Docker's default has this one folder more than the launcher's.
        command_folders: folders("PATH=").unwrap_or_else(|| vec!["/usr/local/sbin".to_owned()]),
        library_folders: [
            folders("LD_LIBRARY_PATH=").unwrap_or_default(),
            found.library_folders.clone(),
        ]
        .concat(),
    }
}
