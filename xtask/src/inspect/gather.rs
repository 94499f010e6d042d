//! Sorts what `inspect` is given into bundles: the files that would share a library folder.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use memmap2::Mmap;

use crate::{
    android::{manifest::AppManifest, names::Abi, platform::ABI_FOLDERS},
    bundle::{
        app_files::{AppFiles, file_name},
        found::{FoundFile, map_found, walk},
        layout::{Layout, Place},
        limits::MAX_LIBRARIES,
        package::{AppPackage, extract_hashed},
        staged::Staged,
    },
    checks::listing::RootListing,
    elf::{self, Foreign},
    project::{plan::RootArchive, record::Record},
    support::{
        error::{Error, Result},
        files,
    },
};

const MAX_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct FileGroup {
    /// The path shown in messages.
    pub path: String,
    /// The ABI's folder; None where the files are in no such folder.
    pub folder: Option<String>,
    pub files: Vec<FoundFile>,
    pub record: Option<Record>,
    /// The file list of the root that the record gives this ABI.
    pub listing: Option<RootListing>,
    pub app: Option<AppManifest>,
    /// Whether the files come from an AAR, and so are only some of an app's libraries.
    pub is_library: bool,
    /// Why the package that holds the files is not a whole app.
    pub incompleteness: Option<String>,
    /// The other libraries in the same folder; only for files that were named one by one.
    pub neighbours: Option<Vec<FoundFile>>,
}

pub fn groups(paths: &[PathBuf]) -> Result<Vec<FileGroup>> {
    let mut groups = Vec::new();
    let mut loose: Vec<(&Path, FoundFile)> = Vec::new();
    let mut packages = Vec::new();
    for path in paths {
        if path.is_dir() {
            groups.extend(require_code(path.display(), in_folder(path)?)?);
        } else if !path.exists() {
            return Err(Error::usage(format!("{} does not exist", path.display()))
                .hint("name an ELF file, a folder, an APK, an AAR or an AAB"));
        } else {
            let file = FoundFile { name: file_name(path), bytes: files::map(path)? };
            if is_package(&file) {
                packages.push((path.clone(), file.bytes));
            } else {
                loose.push((path, file));
            }
        }
    }
    for files in AppFiles::sort(packages)? {
        let found = in_packages(&files).map_err(|error| error.about(&files.label))?;
        groups.extend(require_code(&files.label, found)?);
    }
    groups.extend(of_loose(loose)?);
    Ok(groups)
}

fn require_code(label: impl std::fmt::Display, found: Vec<FileGroup>) -> Result<Vec<FileGroup>> {
    if found.is_empty() {
        return Err(Error::check(format!("{label} holds no native code to check"))
            .hint("if it should, run `jnipack fetch` before the app is built"));
    }
    Ok(found)
}

/// Whether `file` is an Android package. Its name counts too, so a damaged one is recognised.
fn is_package(file: &FoundFile) -> bool {
    let name = file.name.to_lowercase();
    match Foreign::of(&file.bytes) {
        Foreign::Zip => !name.ends_with(".so"),
        _ => {
            [".apk", ".apks", ".aar", ".aab"].iter().any(|suffix| name.ends_with(suffix))
                && file.bytes.starts_with(b"PK")
        }
    }
}

/// The groups in `files`, without duplicates: an `.apks`'s variants mostly hold the same libraries.
fn in_packages(files: &AppFiles) -> Result<Vec<FileGroup>> {
    let mut groups: Vec<FileGroup> = Vec::new();
    for (_, package) in files.packages()? {
        for new in in_package(&files.label, &package)? {
            let is_same = |known: &FileGroup| {
                let [old_files, new_files] =
                    [known, &new].map(|group| group.files.iter().map(FoundFile::named_bytes));
                known.folder == new.folder && old_files.eq(new_files)
            };
            if !groups.iter().any(is_same) {
                groups.push(new);
            }
        }
    }
    Ok(groups)
}

fn in_package(label: &str, package: &AppPackage) -> Result<Vec<FileGroup>> {
    let record = package.record()?;
    let app = AppManifest::of_package(&package.zip).ok();
    let incompleteness = app.as_ref().and_then(|app| package.incompleteness(app));
    if let Some(why) = incompleteness.as_ref().filter(|_| package.libraries().next().is_none()) {
        return Err(Error::check(format!("{why}, and holds no native code"))
            .hint("name the base and all its splits, or their .apks"));
    }
    let mut by_folder: BTreeMap<String, Vec<FoundFile>> = BTreeMap::new();
    for library in package.libraries() {
        by_folder.entry(library.folder.to_owned()).or_default().push(library.extract()?);
    }
    let read = |asset: Place| package.entry(asset).map(|it| Ok(extract_hashed(it)?.0)).transpose();
    let group = |(folder, files): (String, _)| {
        Ok(FileGroup {
            path: label.to_owned(),
            app: app.clone(),
            is_library: package.layout == Layout::Aar,
            incompleteness: incompleteness.clone(),
            listing: listing(&folder, record.as_ref(), read)?,
            folder: Some(folder),
            files,
            record: record.clone(),
            neighbours: None,
        })
    };
    by_folder.into_iter().map(group).collect()
}

/// The file list of the root for the folder's ABI; None if the record has no such root.
fn listing(
    folder: &str,
    record: Option<&Record>,
    read: impl Fn(Place) -> Result<Option<Mmap>>,
) -> Result<Option<RootListing>> {
    let abi = folder.parse::<Abi>().ok();
    let Some((abi, root)) = abi.and_then(|abi| record?.roots.get_key_value(&abi)) else {
        return Ok(None);
    };
    let mut archives = Vec::new();
    for (archive, is_own) in root.archives().zip([false, true]) {
        let is_split = RootArchive::library_abi(&archive.asset).is_some();
        let asset = RootArchive::file_name(*abi, is_own, is_split);
        let bytes = read(Place::Archive(&asset))?.filter(|it| it.len() as u64 == archive.size);
        archives.push(bytes.ok_or_else(|| {
            Error::check(format!("{asset} is missing, or is not the one that the record lists"))
                .hint("run `jnipack fetch`, then build again")
        })?);
    }
    let listing = RootListing::of_tars(archives.iter().map(|bytes| &bytes[..]));
    listing.map(Some).map_err(|error| error.about(format!("the root for {abi}")))
}

/// A group with no files yet: the ABI that a folder is named after, and what lies beside it.
fn empty_group(folder: &Path) -> Result<FileGroup> {
    let path = folder.display().to_string();
    // Keep a link that is named after an ABI unresolved, since its target may have another name.
    let is_named = ABI_FOLDERS.contains(&file_name(folder).as_str());
    let folder =
        if is_named { std::path::absolute(folder)? } else { fs_err::canonicalize(folder)? };
    let abi = Some(file_name(&folder)).filter(|name| ABI_FOLDERS.contains(&name.as_str()));
    let parent = folder.parent().filter(|_| abi.is_some());
    let record = parent.map(Staged::read).transpose()?.flatten().map(|staged| staged.record);
    let read = |asset: Place| {
        let path = parent.map(|parent| asset.in_folder(parent)).filter(|path| path.exists());
        path.map(|path| map_found(&path)).transpose()
    };
    let listing = listing(&file_name(&folder), record.as_ref(), read)?;
    Ok(FileGroup { path, folder: abi, record, listing, ..FileGroup::default() })
}

/// A group for each folder that is named after an ABI, and one for any other native code.
fn in_folder(root: &Path) -> Result<Vec<FileGroup>> {
    let mut groups = Vec::new();
    let mut roots = vec![root.to_owned()];
    let mut entries = 0;
    while let Some(root) = roots.pop() {
        let group = empty_group(&root)?;
        let folder = &group.folder;
        let mut found = Vec::new();
        walk(&root, |name, path| {
            entries += 1;
            let is_library = folder.is_some() || name.ends_with(".so");
            let is_abi_folder = folder.is_none()
                && ABI_FOLDERS.contains(&file_name(path).as_str())
                && path.is_dir();
            if is_abi_folder {
                roots.push(path.to_owned());
            } else if path.is_file() || (is_library && !path.is_dir()) {
                let bytes = map_found(path)?;
                if is_library || elf::is_elf(&bytes) {
                    found.push(FoundFile { name: name.to_owned(), bytes });
                }
            }
            if entries > MAX_ENTRIES || found.len() > MAX_LIBRARIES {
                return Err(Error::usage(format!(
                    "{} is over the limit of {MAX_ENTRIES} entries or {MAX_LIBRARIES} native files",
                    root.display()
                ))
                .hint("name the folder that holds the bundle"));
            }
            Ok(!is_abi_folder)
        })?;
        if !found.is_empty() {
            groups.push(FileGroup { files: found, ..group });
        }
    }
    groups.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(groups)
}

/// Files that are named together are checked together, unless they lie in different ABIs' folders.
fn of_loose(loose: Vec<(&Path, FoundFile)>) -> Result<Vec<FileGroup>> {
    let mut groups: Vec<FileGroup> = Vec::new();
    for (path, file) in loose {
        let parent = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let new = empty_group(parent)?;
        let fits = |group: &&mut FileGroup| {
            group.folder == new.folder && group.files.iter().all(|it| it.name != file.name)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => {
                group.path += &format!(" {}", path.display());
                group.files.push(file);
            }
            None => groups.push(FileGroup {
                path: path.display().to_string(),
                files: vec![file],
                neighbours: Some(neighbours(parent)?),
                ..new
            }),
        }
    }
    Ok(groups)
}

/// The libraries in a folder, any of which may change the findings for the file that was asked about.
fn neighbours(folder: &Path) -> Result<Vec<FoundFile>> {
    let entries = fs_err::read_dir(folder)?.take(MAX_ENTRIES).map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<PathBuf>>>()?;
    paths.retain(|path| file_name(path).contains(".so") && path.is_file());
    paths.retain(|path| RootArchive::library_abi(&file_name(path)).is_none());
    paths.sort();
    let open = |path: PathBuf| Ok(FoundFile { name: file_name(&path), bytes: files::map(&path)? });
    paths.into_iter().take(MAX_LIBRARIES).map(open).collect()
}
