//! The app that the libraries go into: a given APK, less what is replaced, or a minimal one.

use rayon::prelude::*;

use super::{AssembleOptions, Purpose};
use crate::{
    android::{
        container::{Container, MANIFEST_ENTRY, RESOURCES_ENTRY},
        manifest::{AppManifest, MAX_RESOURCES},
        minimal,
        zip::{Method, ZipArchive, ZipBuilder, ZipEntry},
    },
    apk::{
        checks::{check_abis, check_app},
        signing::V2_SDK,
    },
    bundle::{
        layout::{RECORD_ENTRY, is_signature_entry, library_entry, recorded},
        verify::require_clean,
    },
    project::{record::Record, shim},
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
    /// What is kept of the given APK; None for the minimal app.
    entries: Option<Vec<ZipEntry<'a>>>,
}

impl<'a> Base<'a> {
    pub fn minimal(options: &AssembleOptions, record: &Record) -> Self {
        let package = options.package.clone();
        let min_sdk = record.min_sdk.max(V2_SDK);
        let app = AppManifest {
            package: package.unwrap_or_else(|| MINIMAL_PACKAGE.parse().expect("a valid name")),
            version_name: None,
            launcher_activity: None,
            min_sdk,
            target_sdk: MINIMAL_TARGET_SDK.max(min_sdk),
            debuggable: options.purpose == Purpose::Probing,
            extracts_libraries: true,
        };
        Base { app, findings: Vec::new(), entries: None }
    }

    /// Refuses an APK that would not work once it holds the files of `record`.
    pub fn read(bytes: &'a [u8], record: &Record, will_be_signed: bool) -> Result<Self> {
        let archive = ZipArchive::parse(bytes)?;
        let app = AppManifest::read(&archive)?;
        shim::check_compiled(&archive, record)?;
        let mut findings = check_app(&app, record.min_sdk);
        require_clean(&findings)?;
        if will_be_signed && app.min_sdk < V2_SDK {
            return Err(Error::check(format!(
                "its minSdk is {}, and below {V2_SDK} Android needs a v1 signature, which jnipack does not write",
                app.min_sdk
            ))
            .hint(format!("raise minSdk to {V2_SDK}, or pass --unsigned and sign with apksigner")));
        }

        // The base's own record names its old libraries, some of which may have left the manifest.
        let old = recorded(&archive).ok().flatten();
        let files = record.files.iter().chain(old.iter().flat_map(|old| &old.files));
        let mut replaced: Vec<_> = files.map(|file| library_entry(file.abi, &file.name)).collect();
        replaced.push(RECORD_ENTRY.to_owned());
        let mut entries = archive.entries;
        entries.retain(|it| {
            !is_signature_entry(&it.name) && !replaced.iter().any(|name| *name == it.name)
        });
        // A signature over a damaged entry would vouch for it.
        let damage = entries.par_iter().find_map_first(|entry| entry.check().err());
        damage.map_or(Ok(()), Err)?;

        let mut abis: Vec<_> = record.files.iter().map(|file| file.abi).collect();
        abis.sort();
        abis.dedup();
        let own = entries.iter().filter_map(|entry| Container::Apk.library(&entry.name));
        findings.extend(check_abis(&abis, own));
        Ok(Base { app, findings, entries: Some(entries) })
    }

    pub fn layout(&self) -> Result<ZipBuilder<'a>> {
        let mut layout = ZipBuilder::default();
        let Some(entries) = &self.entries else {
            layout.store(MANIFEST_ENTRY, minimal::manifest(&self.app))?;
            return Ok(layout);
        };
        for entry in entries {
            if entry.name == RESOURCES_ENTRY && entry.method == Method::Deflated {
                layout.store(RESOURCES_ENTRY, entry.read(MAX_RESOURCES)?)?;
            } else {
                layout.copy(entry)?;
            }
        }
        Ok(layout)
    }
}
