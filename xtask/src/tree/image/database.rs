//! The packages that an image's dpkg or apk database lists.

use std::collections::HashSet;

use super::stack::Stack;
use crate::{
    android::names::Abi,
    project::record::{ImagePackage, PackageFormat},
    support::{
        error::Result,
        paths::{join, merged, split},
        text::one_line,
    },
    tree::{
        contents::FileKind,
        extras::DOC,
        nodes::{Node, Nodes},
        paths,
        staged::is_staged,
        trim::ListedPackage,
    },
};

const DPKG: &str = "/var/lib/dpkg";
const APK: [&str; 2] = ["/lib/apk/db/installed", "/usr/lib/apk/db/installed"];
/// The states in which dpkg remembers a package whose files are gone.
const REMOVED: [&str; 2] = ["not-installed", "config-files"];

/// A package, and its paths and relations as the database writes them.
type Listed = (ImagePackage, ListedPackage);

/// The packages by name, each with the size of what ships of it.
pub fn packages(
    abi: Abi,
    stack: &Stack,
    nodes: &Nodes,
) -> Result<(Vec<ImagePackage>, Vec<ListedPackage>)> {
    let mut listed = of_dpkg(stack)?;
    if let Some(path) = APK.into_iter().find(|path| stack.open(path).is_some()) {
        listed.extend(stack.text(path)?.split("\n\n").filter_map(of_apk));
    }
    let key = |(it, _): &Listed| (it.name.clone(), it.architecture.clone(), it.format);
    listed.sort_by_cached_key(key);
    listed.dedup_by_key(|it| key(it));
    // A path that two packages list counts once, and so do equal ELF files.
    let (mut counted, mut staged) = (HashSet::new(), HashSet::new());
    let mut size_of = |place: &String| {
        let Node::File(file) = &nodes.get(place)?.node else { return None };
        let is_new = if is_staged(abi, place, file) {
            staged.insert(file.stored.sha256)
        } else {
            counted.insert(place.clone())
        };
        is_new.then_some(file.stored.size)
    };
    let measure = |(package, listed): Listed| {
        let paths: Vec<_> =
            listed.paths.iter().filter_map(|it| Some(merged(&stack.place(it)?))).collect();
        let copyright = nodes.follow(&format!("{DOC}/{}/copyright", package.name)).filter(|path| {
            nodes.file(path).is_some_and(|it| !matches!(it.stored.kind, FileKind::Loadable(_)))
        });
        let size = paths.iter().filter_map(&mut size_of).sum();
        let copyright = copyright.as_deref().map(paths::typed);
        (ImagePackage { size, copyright, ..package }, ListedPackage { paths, ..listed })
    };
    Ok(listed.into_iter().map(measure).collect())
}

/// A field's value. Both databases write one field a line, and dpkg indents what continues one.
fn field(paragraph: &str, key: &str) -> Option<String> {
    let value = paragraph.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(one_line(value.trim())).filter(|value| !value.is_empty())
}

fn package(paragraph: &str, format: PackageFormat, keys: [&str; 5]) -> Option<ImagePackage> {
    let [name, version, architecture, source, license] = keys.map(|key| field(paragraph, key));
    let (name, version) = name.zip(version)?;
    let (size, copyright) = (0, None);
    Some(ImagePackage { name, version, format, architecture, source, license, size, copyright })
}

/// Reads `status`, and the file for each package that images without dpkg keep in `status.d`.
fn of_dpkg(stack: &Stack) -> Result<Vec<Listed>> {
    let mut files = stack.children(&format!("{DPKG}/status.d"));
    files.retain(|path| !path.ends_with(".md5sums"));
    files.insert(0, format!("{DPKG}/status"));
    let mut listed = Vec::new();
    for file in files {
        for paragraph in stack.text(&file)?.split("\n\n") {
            let status = field(paragraph, "Status").unwrap_or_default();
            let keys = ["Package", "Version", "Architecture", "Source", "License"];
            let package = package(paragraph, PackageFormat::Deb, keys);
            let Some(package) = package.filter(|_| !REMOVED.iter().any(|it| status.ends_with(it)))
            else {
                continue;
            };
            let info = format!("{DPKG}/info/{}", package.name);
            let architecture = package.architecture.as_deref().unwrap_or_default();
            let mut paths = Vec::new();
            for list in [format!("{info}.list"), format!("{info}:{architecture}.list")] {
                paths.extend(stack.text(&list)?.lines().map(str::to_owned));
            }
            let sums = stack.text(&format!("{}/{}.md5sums", split(&file).0, package.name))?;
            paths.extend(sums.lines().filter_map(|line| Some(join("", line.split_once("  ")?.1))));
            // Of `a (>= 1) | b:any`, both alternatives count.
            let names = |key| {
                let relations = field(paragraph, key).unwrap_or_default();
                let names = relations
                    .split([',', '|'])
                    .filter_map(|it| it.trim().split([' ', ':', '(']).next());
                Vec::from_iter(names.filter(|it| !it.is_empty()).map(str::to_owned))
            };
            let (depends, provides) =
                ([names("Pre-Depends"), names("Depends")].concat(), names("Provides"));
            let name = package.name.clone();
            listed.push((package, ListedPackage { name, depends, provides, paths }));
        }
    }
    Ok(listed)
}

fn of_apk(paragraph: &str) -> Option<Listed> {
    let mut folder = String::new();
    let mut paths = Vec::new();
    for line in paragraph.lines() {
        match line.split_once(':') {
            Some(("F", path)) => folder = join("", path),
            Some(("R", name)) => paths.push(join(&folder, name)),
            _ => {}
        }
    }
    let package = package(paragraph, PackageFormat::Apk, ["P", "V", "A", "o", "L"])?;
    let [depends, provides] = ["D", "p"].map(|key| {
        let relations = field(paragraph, key).unwrap_or_default();
        let names = relations.split(' ').filter_map(|it| it.split(['<', '=', '>', '~']).next());
        names.filter(|it| !it.is_empty()).map(str::to_owned).collect()
    });
    let name = package.name.clone();
    Some((package, ListedPackage { name, depends, provides, paths }))
}
