//! Chooses and downloads one ABI's packages and folders, and builds their tree.

use std::{collections::HashMap, path::PathBuf};

use super::{Resolver, Trust};
use crate::{
    android::names::Abi,
    bundle::{layout::Place, staged::Staged},
    checks::listing::{RootEntry, RootListing, RootPath},
    project::record::{Recorded, RecordedPackage, RecordedRoot, Root},
    sources::{
        pin::Pin,
        pypi::BundledPython,
        requirement::{PackageRequest, Requirement},
    },
    support::{digest::Content, error::Result},
    tree::{self, BuiltTree, FileBytes, TreeInput, TreeOutput},
};

/// A root whose files are on disk.
pub struct ReadyRoot {
    pub root: Root,
    /// What its packages were chosen for.
    pub requests: Vec<PackageRequest>,
    pub listing: RootListing,
    /// The archives and the ELF files, by name.
    pub bytes: HashMap<String, FileBytes>,
    /// What was left out of the tree, and why.
    pub notices: Vec<String>,
    /// The packages of `[trim]` that it lacks.
    pub unknown_trimmed: Vec<String>,
}

type Part = (Pin, TreeInput);

impl Resolver<'_> {
    pub fn roots(&self) -> Result<Vec<ReadyRoot>> {
        let ready = |abi| {
            let own = self.folders(abi, true)?;
            let requests = self.project.package_requests(abi)?;
            let known = self.known_root(abi, &requests, &own);
            let staged =
                known.map(|root| self.root_in_place(root, &requests)).transpose()?.flatten();
            staged.map_or_else(|| self.build(abi, requests, own, true), Ok)
        };
        self.project.manifest.root_abis().map(ready).collect()
    }

    /// What the ABI's root must be staged as.
    pub fn expected_root(&self, abi: Abi) -> Result<Root> {
        let own = self.folders(abi, true)?;
        let requests = self.project.package_requests(abi)?;
        let known = self.known_root(abi, &requests, &own);
        known.map_or_else(|| Ok(self.build(abi, requests, own, false)?.root), Ok)
    }

    /// The root before a change: as expected or, if that cannot be built, as staged.
    pub fn last_root(&self, abi: Abi) -> Option<Root> {
        let project = Some(self.project).filter(|project| project.manifest.has_root(abi))?;
        self.expected_root(abi).ok().or_else(|| {
            let staged = Staged::read(&project.libs(None)).ok()??;
            Root::recorded(&staged.record, abi, &project.lock)
        })
    }

    pub fn last_roots(&self) -> Vec<Root> {
        Abi::ALL.into_iter().filter_map(|abi| self.last_root(abi)).collect()
    }

    /// All that a root made of `pins` depends on.
    fn inputs(&self, abi: Abi, requests: &[PackageRequest], pins: &[Pin]) -> String {
        let manifest = &self.project.manifest;
        let packages: Vec<_> = manifest.packages_of(abi).collect();
        let (folders, is_split) =
            (Vec::from_iter(manifest.folders_of(abi)), manifest.splits_archives());
        format!("{packages:?} {folders:?} {requests:?} {pins:?} {is_split} {:?}", manifest.trim)
    }

    /// The root that the store has noted for the lock's pins and these folders on disk.
    fn known_root(&self, abi: Abi, requests: &[PackageRequest], own: &[Part]) -> Option<Root> {
        let locked = self.project.lock.root(abi).filter(|pin| pin.is_package() || !pin.is_local());
        let mut pins: Vec<_> = locked.chain(own.iter().map(|(pin, _)| pin)).cloned().collect();
        for pin in pins.iter_mut().filter(|pin| pin.is_package() && pin.is_local()) {
            pin.archive_sha256 = Some(self.sources.obtain_unidentified(&pin.wanted()).ok()?.sha256);
        }
        pins.sort_by_cached_key(|pin| (pin.key(), pin.source.kind()));
        self.recall(abi.as_str(), &self.inputs(abi, requests, &pins))
    }

    /// The staged library or archive of this name.
    fn staged_file(&self, abi: Abi, name: &str) -> Option<(PathBuf, Content)> {
        let path = match name.parse() {
            Ok(library) => Place::Library(abi, &library).in_folder(self.staged?),
            Err(_) => Place::Archive(name).in_folder(self.staged?),
        };
        let content = self.sources.store.content_of(&path).ok()??;
        Some((path, content))
    }

    /// `root` as it is staged, if every file is right.
    fn root_in_place(&self, root: Root, requests: &[PackageRequest]) -> Result<Option<ReadyRoot>> {
        let archives = root.recorded.archives().map(|it| (it.asset.as_str(), it.content()));
        let mut bytes = HashMap::new();
        for (name, content) in
            archives.chain(root.files.iter().map(|it| (it.name.as_str(), it.content())))
        {
            match self.staged_file(root.abi, name) {
                Some((path, found)) if found == content => {
                    bytes.insert(name.to_owned(), FileBytes::Staged(path));
                }
                _ => return Ok(None),
            }
        }
        let listing = tree::listing(root.recorded.archives().map(|it| bytes[&it.asset].path()))?;
        Ok(Some(ReadyRoot {
            root,
            requests: requests.to_vec(),
            listing,
            bytes,
            notices: Vec::new(),
            unknown_trimmed: Vec::new(),
        }))
    }

    /// The pins and the tree's inputs, in one order. `parts` are the folders on disk.
    pub(super) fn tree_inputs(
        &self,
        abi: Abi,
        requests: &[PackageRequest],
        mut parts: Vec<Part>,
    ) -> Result<(Vec<Pin>, Vec<TreeInput>)> {
        parts.extend(self.folders(abi, false)?);
        parts.extend(self.download_packages(abi, requests)?);
        parts.sort_by_cached_key(|(pin, _)| (pin.key(), pin.source.kind()));
        let (pins, mut inputs): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        for spec in self.project.manifest.folders_of(abi) {
            let Some(folder) = self.project.project_folder(spec) else { continue };
            let input = inputs
                .iter_mut()
                .find(|it| it.name == spec.at.as_str())
                .expect("each folder is an input");
            for requirement in folder.requirements() {
                input.additions.extend(match requirement {
                    Requirement::NodeProject(_) => tree::node_additions(&folder)?,
                    _ => tree::python_additions(
                        &folder,
                        &BundledPython::packaged(&pins, abi)?.scheme(),
                    )?,
                });
            }
        }
        Ok((pins, inputs))
    }

    fn build(
        &self,
        abi: Abi,
        requests: Vec<PackageRequest>,
        own: Vec<Part>,
        writes_libraries: bool,
    ) -> Result<ReadyRoot> {
        let (pins, mut inputs) = self.tree_inputs(abi, &requests, own)?;
        if self.trust == Trust::PinsOnly {
            // Without its digest, a download is not looked up among the store's decoded ones.
            inputs.iter_mut().for_each(|input| input.sha256 = None);
        }
        let staged = &|name: &str| self.staged_file(abi, name);
        let splits_archives = self.project.manifest.splits_archives();
        let output =
            TreeOutput { scratch: self.scratch, staged, writes_libraries, splits_archives };
        let tree =
            tree::build(abi, &inputs, &self.project.manifest.trim, self.sources.store, output)?;
        let root = self.describe(abi, pins, &tree)?;
        self.note(abi.as_str(), &self.inputs(abi, &requests, &root.pins), &root);
        let archives = tree.archives.into_iter().map(|(archive, bytes)| (archive.asset, bytes));
        let files =
            tree.elf_files.into_iter().filter_map(|it| Some((it.name.to_string(), it.bytes?)));
        let bytes = archives.chain(files).collect();
        Ok(ReadyRoot {
            root,
            requests,
            listing: tree.listing,
            bytes,
            notices: tree.notices,
            unknown_trimmed: tree.unknown_trimmed,
        })
    }

    /// `pins` are in the order of the tree's inputs.
    fn describe(&self, abi: Abi, pins: Vec<Pin>, tree: &BuiltTree) -> Result<Root> {
        let is_script = |path: &&RootPath| {
            matches!(tree.listing.open(path.as_str()), Some((_, RootEntry::File { .. })))
        };
        let packages: Vec<_> = (pins.iter().zip(&tree.inputs))
            .map(|(pin, input)| RecordedPackage {
                name: pin.name().to_owned(),
                version: match self.project.manifest.request_of(pin) {
                    Some(request) => request.version_in(&pin.source),
                    None => pin.version.clone(),
                },
                origin: pin.source.public(),
                archive_sha256: pin.archive_sha256,
                needed_by: pin.needed_by.clone(),
                data_size: input.data_size,
                copyright: input.copyright.clone(),
                scripts: input.commands.iter().filter(is_script).cloned().collect(),
                trimmed: input.is_trimmed,
            })
            .collect();
        let mut elf_files: Vec<_> = tree.elf_files.iter().collect();
        elf_files.sort_by_key(|elf| elf.input);
        let files = elf_files.into_iter().map(|elf| {
            let RecordedPackage { name, version, origin, archive_sha256, .. } =
                &packages[elf.input];
            Recorded {
                version: version.clone(),
                archive_sha256: *archive_sha256,
                path: Some(elf.path.clone()),
                package: Some(name.clone()),
                ..Recorded::new(abi, elf.name.clone(), origin.clone().into(), elf.content)
            }
        });
        let files = files.collect();
        let archive = |at: usize| tree.archives.get(at).map(|(archive, _)| archive.clone());
        let (archive, own_archive) = (archive(0).expect("every root has one"), archive(1));
        let recorded = RecordedRoot {
            archive,
            own_archive,
            packages,
            image: self.recorded_image(abi, tree.image.clone().unwrap_or_default())?,
        };
        Ok(Root { abi, pins, recorded, commands: tree.commands.clone(), files })
    }
}
