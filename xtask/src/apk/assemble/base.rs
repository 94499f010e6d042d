//! The app that the libraries go into: a given APK, less what is replaced, or one of jnipack's own.

use std::collections::HashSet;

use rayon::prelude::*;

use super::{AssembleOptions, Purpose};
use crate::{
    android::{
        container::{MANIFEST_ENTRY, RESOURCES_ENTRY},
        manifest::{AppManifest, MAX_RESOURCES, PackageName},
        minimal,
        platform::V2_SDK,
        zip::{Method, ZipBuilder, ZipEntry},
    },
    apk::checks::{check_abis, check_app, require_whole},
    app::{OwnApp, OwnFile},
    bundle::{
        layout::{Layout, Place, is_signature_entry},
        package::AppPackage,
        staged::{Staged, StagedFile},
        verify::require_clean,
    },
    context::Context,
    project::{Project, manifest::Manifest, record::Record},
    support::{
        error::{Error, Result},
        finding::Finding,
    },
};

const MINIMAL_PACKAGE: &str = "dev.jnipack.probe";
/// Recent enough for the rules that a published app lives under, such as no execution from its data folder.
const MINIMAL_TARGET_SDK: u32 = 35;

pub struct Base<'a> {
    pub app: AppManifest,
    /// None of them fails.
    pub findings: Vec<Finding>,
    /// What is kept of the given APK.
    entries: Vec<ZipEntry<'a>>,
    own_files: Vec<OwnFile>,
}

fn minimal_app(package: PackageName, record: &Record, debuggable: bool) -> OwnApp {
    let min_sdk = record.min_sdk.max(V2_SDK);
    let bare = AppManifest::bare(package, min_sdk, MINIMAL_TARGET_SDK.max(min_sdk));
    let manifest = AppManifest { debuggable, ..bare };
    let file = OwnFile { path: MANIFEST_ENTRY.into(), content: minimal::manifest(&manifest) };
    OwnApp { manifest, files: vec![file] }
}

impl<'a> Base<'a> {
    pub fn own(
        context: &Context,
        project: &Project,
        options: &AssembleOptions,
        staged: &Staged,
    ) -> Result<Self> {
        let record = &staged.record;
        let default = || MINIMAL_PACKAGE.parse().expect("a valid name");
        let package = options.package.clone().unwrap_or_else(default);
        let OwnApp { manifest, files } = match (options.purpose, options.whole_app(project)) {
            (Purpose::ProbeApp, _) => OwnApp::for_probes(package, record),
            (purpose, Some(app)) => {
                OwnApp::whole(context, project, app, staged, purpose == Purpose::Install)?
            }
            (purpose, None) => minimal_app(package, record, purpose == Purpose::Pack),
        };
        Ok(Base { app: manifest, findings: Vec::new(), entries: Vec::new(), own_files: files })
    }

    /// Refuses an APK that would not work once it holds the files of `record`.
    pub fn read(
        bytes: &'a [u8],
        manifest: &Manifest,
        record: &Record,
        will_be_signed: bool,
    ) -> Result<Self> {
        let package = AppPackage::parse(bytes)?;
        let app = AppManifest::read(&package.zip)?;
        require_whole(&package, &app)?;
        let mut findings = check_app(&app, manifest, Layout::Apk);
        require_clean(&findings)?;
        if will_be_signed && app.min_sdk < V2_SDK {
            return Err(Error::check(format!(
                "its minSdk is {}, and below {V2_SDK} Android needs a v1 signature, which jnipack does not write",
                app.min_sdk
            ))
            .hint(format!("raise minSdk to {V2_SDK}, or pass --unsigned and sign with apksigner")));
        }

        // The base's own record names its old files, some of which may have left the manifest.
        let old = package.record().ok().flatten();
        let files = old.iter().chain([record]).flat_map(StagedFile::all);
        let places = files.map(|file| file.place).chain([Place::RECORD]);
        let replaced: HashSet<_> = places.map(|place| Layout::Apk.path(place)).collect();
        let is_kept =
            |entry: &ZipEntry| !is_signature_entry(&entry.name) && !replaced.contains(&*entry.name);

        let mut abis: Vec<_> = record.files.iter().map(|file| file.abi).collect();
        abis.sort();
        abis.dedup();
        let own = package.libraries().filter(|library| is_kept(library.entry));
        findings.extend(check_abis(&abis, own));

        let mut entries = package.zip.entries;
        entries.retain(is_kept);
        // A damaged entry must not be signed.
        let damage = entries.par_iter().find_map_first(|entry| entry.check().err());
        damage.map_or(Ok(()), Err)?;
        Ok(Base { app, findings, entries, own_files: Vec::new() })
    }

    pub fn zip_builder(&self) -> Result<ZipBuilder<'a>> {
        let mut zip = ZipBuilder::default();
        for file in &self.own_files {
            if file.is_stored() {
                zip.store(&file.path, file.content.clone())?;
            } else {
                zip.compress(&file.path, &file.content)?;
            }
        }
        for entry in &self.entries {
            if entry.name == RESOURCES_ENTRY && entry.method == Method::Deflated {
                zip.store(RESOURCES_ENTRY, entry.read(MAX_RESOURCES)?)?;
            } else {
                zip.copy(entry)?;
            }
        }
        Ok(zip)
    }
}
