//! What an image starts, and whether that can start.

use super::{
    checker::Checker,
    input::InputImage,
    listing::{RootEntry, RootPath, is_mapped_for_image},
    policy::{ANDROID_FOLDER, BROKEN_ENTRY_POINT, Rule},
    requested::RequestedCommand,
    root::Root,
    starter::MOUNTED,
};
use crate::{
    android::names::Abi,
    support::{
        finding::Finding,
        paths::top_name,
        text::{base_name, one_line},
    },
};

/// Finds a program as a container's runtime does: by its path, or on the image's PATH.
fn find<'r>(
    root: &'r Root,
    image: &InputImage,
    word: &str,
) -> Option<(&'r RootPath, &'r RootEntry)> {
    if word.contains('/') {
        let folder = if word.starts_with('/') { "" } else { &image.working_dir };
        return root.listing.open(&format!("{folder}/{word}"));
    }
    let found = root.on_path(word).collect::<Vec<_>>();
    found.iter().find(|(_, entry)| entry.can_run()).or(found.first()).copied()
}

/// The words that may name a program: the first, and what it hands over to, as `tini -- app`, an
/// entry script and `sh -c` do.
fn programs(line: &[String], own_words: usize) -> Vec<&str> {
    let mut words: Vec<_> = line.iter().take(own_words + 1).map(String::as_str).collect();
    for window in line.windows(3) {
        if base_name(&window[0]).ends_with("sh") && window[1] == "-c" {
            words.extend(window[2].split_whitespace().find(|word| *word != "exec"));
        }
    }
    words
}

/// The programs that the image's configuration names. Nothing else of it needs to work.
pub fn commands<'r>(root: &'r Root, image: &'r InputImage) -> Vec<RequestedCommand<'r>> {
    let line = [&image.entrypoint[..], &image.cmd].concat();
    let words = [programs(&line, image.entrypoint.len()), programs(&image.healthcheck, 0)].concat();
    let found = words.into_iter().filter_map(|word| find(root, image, word));
    let command = |(target, entry)| RequestedCommand {
        path: target,
        target,
        entry,
        owner: &image.owner,
        is_main: true,
    };
    found.filter(|(_, entry)| entry.can_run()).map(command).collect()
}

pub fn check(checker: &mut Checker) {
    let root = &checker.search.root;
    let Some(image) = root.image else { return };
    let findings =
        first_word(root, image, checker.objects.abi).into_iter().chain(folders(root, image));
    let with_allowance = |it: Finding| Finding { allowed: image.owner.allows(it.code, None), ..it };
    checker.root_findings.extend(findings.map(with_allowance));
}

/// Reports a Volume or a WorkingDir that lies in one of Android's own folders.
fn folders(root: &Root, image: &InputImage) -> Vec<Finding> {
    let volumes = image.volumes.iter().map(|path| ("a Volume", path));
    let finding = |(what, path): (&str, &String)| {
        let real = root.listing.follow(path)?;
        let is_fine =
            real.is_empty() || is_mapped_for_image(&real) || MOUNTED.contains(&top_name(&real));
        let cause = format!("the image has {what} there, but that folder is Android's own");
        let fix = "build the image with another path, such as one in /var/lib";
        let Rule { code, severity } = ANDROID_FOLDER;
        (!is_fine).then(|| Finding::new(code, severity, one_line(path), cause, fix))
    };
    volumes.chain([("its WorkingDir", &image.working_dir)]).filter_map(finding).collect()
}

/// Reports a first word that is no program. The other checks find what a program lacks.
fn first_word(root: &Root, image: &InputImage, abi: Abi) -> Option<Finding> {
    let word = image.entrypoint.iter().chain(&image.cmd).next()?;
    let cause = match find(root, image, word).map(|(_, entry)| entry) {
        None if word.contains('/') => "the root has no such file".to_owned(),
        None => "no folder on its PATH has it".to_owned(),
        Some(RootEntry::Folder) => "it is a folder".to_owned(),
        Some(RootEntry::File { foreign: Some(_), .. } | RootEntry::File { is_elf: true, .. }) => {
            format!("it is no program for {abi}")
        }
        Some(RootEntry::File { is_executable: false, .. }) => "it is not executable".to_owned(),
        Some(RootEntry::File { shebang: None, .. }) => "it has no `#!` line".to_owned(),
        Some(_) => return None,
    };
    let fix = "correct the image, take the file out of `exclude`, or lay a `[[folder]]` over it";
    let Rule { code, severity } = BROKEN_ENTRY_POINT;
    let cause = format!("the image starts this, and {cause}");
    Some(Finding::new(code, severity, one_line(word), cause, fix))
}
