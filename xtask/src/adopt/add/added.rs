//! What `add` reports.

use serde::Serialize;

use super::{draft::Draft, image::AddedImage};
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    checks::listing::RootPath,
    project::{
        Project,
        manifest::{FileSpec, Library, trim::TrimEntry},
    },
    sources::{pin::Placement, source::Source},
    support::finding::Finding,
    tree::Saving,
};

#[derive(Serialize)]
pub struct AddedFile {
    pub name: LibName,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    pub origin: Source,
    pub member: Option<String>,
    pub size: u64,
    pub provides: Vec<Soname>,
}

#[derive(Serialize)]
pub struct AddedPackage {
    pub name: String,
    #[serde(skip)]
    pub short_name: String,
    pub abi: Abi,
    pub version: String,
    /// The package that depends on this one; None if the manifest names it.
    pub needed_by: Option<String>,
    pub size: u64,
}

#[derive(Serialize)]
pub struct AddedFolder {
    pub at: RootPath,
    pub abi: Abi,
    pub origin: Source,
    pub size: u64,
}

#[derive(Serialize, Default)]
pub struct Added {
    pub files: Vec<AddedFile>,
    /// The new packages, dependencies included.
    pub packages: Vec<AddedPackage>,
    /// An image is among them, at `/`.
    pub folders: Vec<AddedFolder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<AddedImage>,
    /// A folder among them that declares its dependencies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<super::AddedProject>,
    /// The main program among `files`, if it got a probe.
    pub probe: Option<LibName>,
    /// The names of all new probes.
    pub probes: Vec<String>,
    /// The probes that run only on request, since their program may not know the version flag.
    pub optional_probes: Vec<String>,
    /// The new packages that only installers need, which `[trim]` now lists.
    pub trimmed: Vec<Saving>,
    /// What `[trim]` listed, and the new entry needs.
    pub untrimmed: Vec<TrimEntry>,
    /// Set if `jnipack trim` would save much.
    #[serde(skip)]
    pub advice: Option<String>,
    /// Whether the manifest's text changes.
    pub changed: bool,
    pub findings: Vec<Finding>,
}

impl Added {
    pub(super) fn between(
        old: &Project,
        draft: &Draft,
        programs: &[LibName],
        findings: Vec<Finding>,
    ) -> Added {
        let new = &draft.project;
        let mut added = Added { findings, changed: new.text != old.text, ..Added::default() };
        for file in &draft.ready {
            if !old.manifest.files.iter().any(|old| old.key() == file.spec.key()) {
                let FileSpec { abi, runtime, source: origin, member, place, .. } =
                    file.spec.clone();
                let Library { name, provides, .. } = place;
                let size = file.content.size;
                added.files.push(AddedFile { name, abi, runtime, origin, member, size, provides });
            }
        }
        for root in draft.roots.iter().flatten().map(|ready| &ready.root) {
            for (pin, package) in root.pins.iter().zip(&root.recorded.packages) {
                let (abi, size) = (root.abi, root.size_of(package));
                match &pin.placement {
                    Placement::Folder(at) if old.manifest.request_of(pin).is_none() => {
                        let origin = pin.source.clone();
                        added.folders.push(AddedFolder { at: at.clone(), abi, origin, size });
                    }
                    Placement::Package(name)
                        if old.lock.get(&pin.key()).is_none_or(|old| old.source != pin.source) =>
                    {
                        let (name, needed_by) = (name.clone(), pin.needed_by.clone());
                        let version = pin.full_version().to_owned();
                        added.packages.push(AddedPackage {
                            name,
                            short_name: pin.short_name().to_owned(),
                            abi,
                            version,
                            needed_by,
                            size,
                        });
                    }
                    _ => {}
                }
            }
        }
        let probes = &new.manifest.probes[old.manifest.probes.len()..];
        added.probe = (programs.iter())
            .find(|name| probes.iter().any(|probe| probe.program == name.as_str()))
            .cloned();
        added.probes = probes.iter().map(|probe| probe.name.clone()).collect();
        added.optional_probes =
            probes.iter().filter(|probe| probe.optional).map(|probe| probe.name.clone()).collect();
        added
    }
}
