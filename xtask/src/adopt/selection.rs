//! Which of a manifest's entries `remove` takes away.

use std::collections::BTreeSet;

use crate::{
    android::names::{Abi, RuntimeName},
    checks::{FileAnalysis, role::Role},
    project::{
        Project,
        manifest::{
            FileSpec, Manifest, TablePlace,
            root::{FolderSpec, PackageSpec},
        },
        record::Root,
    },
    sources::{requirement::Requirement, source::Source},
    support::{
        error::{Error, Result},
        text::nearest,
    },
};

#[derive(Default)]
pub struct Selection<'a> {
    pub files: Vec<&'a FileSpec>,
    pub packages: Vec<&'a PackageSpec>,
    pub folders: Vec<&'a FolderSpec>,
}

/// Whether `name` names `source`. An npm wrapper's name also matches its `-linux-` builds.
fn is_source_called(source: &Source, name: &str) -> bool {
    let name = name.strip_prefix(&format!("{}:", source.kind())).unwrap_or(name);
    let rest = source.package_name().strip_prefix(name);
    source.spec() == name || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("-linux-"))
}

fn is_package_called(package: &Requirement, name: &str) -> bool {
    let whole = package.to_string();
    let (distribution, spec) = whole.split_once(':').unwrap_or_default();
    let name = name.strip_prefix(&format!("{distribution}:")).unwrap_or(name);
    name == spec || name == package.short_name()
}

fn has_command(folder: &FolderSpec, name: &str) -> bool {
    folder.names_command(name) || folder.at.as_str().strip_prefix("/usr/bin/") == Some(name)
}

/// The package that holds the program of the command `name`.
fn package_of_command<'a>(roots: &'a [Root], name: &str) -> Option<&'a str> {
    roots.iter().find_map(|root| {
        let path = root.command(name)?;
        root.files.iter().find(|file| file.path.as_ref() == Some(path))?.package.as_deref()
    })
}

fn no_such_entry(project: &Project, roots: &[Root], name: &str) -> Error {
    let manifest = &project.manifest;
    let package = package_of_command(roots, name).unwrap_or(name);
    let mut same =
        project.lock.pins().iter().filter(|pin| [pin.name(), pin.short_name()].contains(&package));
    if let Some(parent) = same.find_map(|pin| pin.needed_by.as_ref()) {
        return Error::usage(format!(
            "`{name}` is no entry of the manifest: {parent} needs {package}"
        ))
        .hint(format!(
            "to leave it out, add `exclude = [\"{package}\"]` to the [[package]] that brings it"
        ));
    }
    let files = manifest.files.iter().flat_map(|file| {
        file.commands.iter().map(|command| command.as_str()).chain([file.name.as_str()])
    });
    let packages = manifest.packages.iter().map(|it| it.request.package.short_name());
    let folders = manifest.folders.iter().map(|folder| match &folder.image {
        Some(image) => image.command.as_str(),
        None => folder.at.as_str(),
    });
    let names: BTreeSet<_> = files.chain(packages).chain(folders).collect();
    let error =
        Error::usage(format!("the manifest has no package, folder, file or command `{name}`"));
    match nearest(name, names, 5).join(", ") {
        close if close.is_empty() => error.hint("it has no entries: check --manifest"),
        close => error.hint(format!("the nearest are {close}")),
    }
}

/// The files that `start` loads, itself included, as indices into `all`.
fn loaded_from(all: &[(Abi, FileAnalysis)], start: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let mut pending: Vec<_> = start.collect();
    let mut loaded = BTreeSet::new();
    while let Some(at) = pending.pop() {
        if !loaded.insert(at) {
            continue;
        }
        let (abi, file) = &all[at];
        let parts = || {
            std::iter::once(file).chain(file.embedded.iter().filter(|it| it.dead_weight.is_none()))
        };
        let needed: BTreeSet<_> =
            parts().flat_map(|part| &part.needs).filter_map(|need| need.file.as_deref()).collect();
        let is_needed = |other: &FileAnalysis| {
            needed.contains(other.name.as_str())
                || other.path.as_ref().is_some_and(|path| needed.contains(path.as_str()))
                || (other.role == Role::Loader && parts().any(|part| part.libc == other.libc))
        };
        pending.extend((0..all.len()).filter(|at| all[*at].0 == *abi && is_needed(&all[*at].1)));
    }
    loaded
}

impl<'a> Selection<'a> {
    fn is_empty(&self) -> bool {
        self.files.is_empty() && self.packages.is_empty() && self.folders.is_empty()
    }

    /// Selects the entries that `name` matches: by their name, else their source, else a command.
    pub fn named(project: &'a Project, roots: &[Root], name: &str) -> Result<Selection<'a>> {
        let Manifest { files, packages, folders, .. } = &project.manifest;
        let packages_called = |name: &str| {
            packages.iter().filter(|it| is_package_called(&it.request.package, name)).collect()
        };
        let by_name = Selection {
            files: files.iter().filter(|file| file.name.as_str() == name).collect(),
            packages: packages_called(name),
            folders: folders
                .iter()
                .filter(|it| it.at.as_str() == name || it.at.as_str() == name.trim_end_matches('/'))
                .collect(),
        };
        let by_source = Selection {
            files: files.iter().filter(|file| is_source_called(&file.source, name)).collect(),
            packages: Vec::new(),
            folders: folders.iter().filter(|it| is_source_called(&it.source, name)).collect(),
        };
        let by_command = Selection {
            files: files.iter().filter(|file| file.is_called(name)).collect(),
            packages: Vec::new(),
            folders: folders.iter().filter(|folder| has_command(folder, name)).collect(),
        };
        let packages = package_of_command(roots, name).map(packages_called).unwrap_or_default();
        [by_name, by_source, by_command, Selection { packages, ..Selection::default() }]
            .into_iter()
            .find(|selection| !selection.is_empty())
            .ok_or_else(|| no_such_entry(project, roots, name))
    }

    /// Selects npm too if Node is selected, since `add` adds them together.
    pub fn add_npm_without_node(&mut self, manifest: &'a Manifest, npm_folder: &str) {
        let is_node = |file: &&FileSpec| file.is_called("node");
        if self.files.iter().any(is_node) {
            let npm = manifest.folders.iter().filter(|folder| folder.at.as_str() == npm_folder);
            let npm: Vec<_> = npm.filter(|folder| !self.folders.contains(folder)).collect();
            self.folders.extend(npm);
        }
    }

    /// Also selects the libraries, loaders and library packages that only the selected files load.
    /// `analyses` describe the bundle with `runtime`.
    pub fn add_unneeded(
        &mut self,
        manifest: &'a Manifest,
        runtime: Option<&RuntimeName>,
        analyses: &[(Abi, FileAnalysis)],
    ) {
        let bundle = manifest.bundle(runtime);
        let file = |at: &usize| {
            let (abi, analysis) = &analyses[*at];
            bundle.iter().copied().find(|it| it.abi == *abi && it.name.as_str() == analysis.name)
        };
        let is_owner = |at: &usize, abi: Abi, name: &str| {
            analyses[*at].0 == abi && analyses[*at].1.package.as_deref() == Some(name)
        };
        let folder =
            |at: &usize| manifest.folders.iter().find(|it| is_owner(at, it.abi, it.at.as_str()));
        let is_selected = |at: &usize| {
            file(at).is_some_and(|file| self.files.contains(&file))
                || folder(at).is_some_and(|folder| self.folders.contains(&folder))
        };
        let (selected, others): (Vec<_>, Vec<_>) = (0..analyses.len()).partition(is_selected);
        let served = loaded_from(analyses, selected.iter().copied());
        // A package's dependencies meet its own needs, so packages keep no library here.
        let staying = others
            .into_iter()
            .filter(|at| folder(at).is_some() || (file(at).is_some() && !served.contains(at)));
        let needed = loaded_from(analyses, staying);

        let unneeded = served.iter().filter(|at| !needed.contains(at) && !selected.contains(at));
        let unneeded: Vec<_> = unneeded.filter_map(file).collect();
        self.files.extend(&unneeded);
        for spec in &manifest.packages {
            let name = spec.request.package.name();
            let holds_one =
                |files: &BTreeSet<usize>| files.iter().any(|at| is_owner(at, spec.abi, name));
            let is_library = name.starts_with("lib") || name.starts_with("zlib");
            if is_library
                && holds_one(&served)
                && !holds_one(&needed)
                && !self.packages.contains(&spec)
            {
                self.packages.push(spec);
            }
        }
        self.add_from_other_runtimes(manifest, runtime, &unneeded);
    }

    /// Selects the other runtimes' files that match the `unneeded` ones. Those files were not read,
    /// so they are matched by name and `provides`.
    fn add_from_other_runtimes(
        &mut self,
        manifest: &'a Manifest,
        runtime: Option<&RuntimeName>,
        unneeded: &[&FileSpec],
    ) {
        let others = manifest
            .files
            .iter()
            .filter(|it| it.runtime.is_some() && it.runtime.as_ref() != runtime);
        for other in others {
            let gone: Vec<_> =
                unneeded.iter().filter(|it| it.abi == other.abi && it.runtime.is_some()).collect();
            let mut own = manifest.files_of(runtime).filter(|file| file.abi == other.abi);
            let is_all_gone = !gone.is_empty() && own.all(|file| self.files.contains(&file));
            let has_match_gone = gone.iter().any(|file| {
                file.name == other.name
                    || file.provides.iter().any(|it| other.provides.contains(it))
            });
            if (is_all_gone || has_match_gone) && !self.files.contains(&other) {
                self.files.push(other);
            }
        }
    }

    /// The tables to remove. A table that serves two ABIs stays while either needs it.
    pub fn tables(&self, manifest: &Manifest) -> BTreeSet<TablePlace> {
        let files = manifest.files.iter().map(|file| (file.table(), self.files.contains(&file)));
        let packages = (manifest.packages.iter())
            .map(|it| (TablePlace::Package(it.position), self.packages.contains(&it)));
        let folders = (manifest.folders.iter()).map(|it| (it.table(), self.folders.contains(&it)));
        let (going, staying): (Vec<_>, Vec<_>) =
            files.chain(packages).chain(folders).partition(|(_, is_selected)| *is_selected);
        let going = going.into_iter().map(|(place, _)| place);
        going.filter(|place| staying.iter().all(|(other, _)| other != place)).collect()
    }

    pub fn emptied_runtimes(&self, manifest: &Manifest) -> BTreeSet<TablePlace> {
        let is_emptied = |runtime: &RuntimeName| {
            let mut files = manifest.files_of(Some(runtime)).peekable();
            files.peek().is_some() && files.all(|file| self.files.contains(&file))
        };
        let emptied = manifest.runtimes.iter().enumerate().filter(|(_, name)| is_emptied(name));
        emptied.map(|(at, _)| TablePlace::Runtime(at)).collect()
    }
}
