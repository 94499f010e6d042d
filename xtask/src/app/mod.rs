//! The whole app of an `[app]` table: all that its APK holds besides the bundle.

pub mod for_gradle;
mod icon;
mod manifest;
mod settings;
pub mod terminal;

use self::icon::Icon;
use crate::{
    android::{
        container::{MANIFEST_ENTRY, RESOURCES_ENTRY},
        manifest::{AppManifest, PackageName},
    },
    bundle::{
        layout::{Layout, Place},
        staged::Staged,
    },
    context::Context,
    project::{Project, app::App, record::Record},
    support::error::{Error, Result},
};

/// The launcher and the app's classes, which `gradle-shim/app/build` makes.
pub const CLASSES: &[u8] = include_bytes!("../../../gradle-shim/app/classes.dex");
pub const CLASSES_ENTRY: &str = "classes.dex";
/// What Google Play asks for.
const TARGET_SDK: u32 = 36;
/// The launcher needs `java.nio.file`.
const LAUNCHER_SDK: u32 = 26;

/// A file that jnipack itself puts into an app.
pub struct OwnFile {
    pub path: String,
    pub content: Vec<u8>,
}

impl OwnFile {
    fn new(path: impl Into<String>, content: impl Into<Vec<u8>>) -> OwnFile {
        OwnFile { path: path.into(), content: content.into() }
    }

    /// Android maps the table of resources, and a picture is compressed already.
    pub fn is_stored(&self) -> bool {
        [MANIFEST_ENTRY, RESOURCES_ENTRY].contains(&&*self.path) || self.path.ends_with(".png")
    }
}

/// An app with code, which still lacks the bundle.
pub struct OwnApp {
    pub manifest: AppManifest,
    pub files: Vec<OwnFile>,
}

/// The manifest's `[app]`, for a command that cannot do without one.
pub fn required(project: &Project) -> Result<&App> {
    project.manifest.app.as_ref().ok_or_else(|| {
        Error::usage(format!("{} has no `[app]` table", project.label())).hint(
            "add one, such as:\n    [app]\n    id = \"org.example.notes\"\n    name = \"Notes\"\n    \
             view = \"web\"    # or \"terminal\"\n    run = [\"notes\", \"--port\", \"{{port}}\"]",
        )
    })
}

/// The assets that the app's classes read, by their names.
fn assets(
    context: &Context,
    project: &Project,
    app: &App,
    staged: &Staged,
) -> Result<Vec<OwnFile>> {
    let mut assets = vec![settings::asset(project, app, staged)?];
    assets.extend(terminal::assets(context, project, app)?);
    Ok(assets)
}

fn bare_manifest(id: PackageName, record: &Record) -> AppManifest {
    let min_sdk = record.min_sdk.max(LAUNCHER_SDK);
    AppManifest::bare(id, min_sdk, TARGET_SDK.max(min_sdk))
}

impl OwnApp {
    pub fn whole(
        context: &Context,
        project: &Project,
        app: &App,
        staged: &Staged,
        debuggable: bool,
    ) -> Result<OwnApp> {
        let manifest = AppManifest {
            version_name: app.version.clone(),
            launcher_activity: Some(manifest::ACTIVITY.to_owned()),
            debuggable,
            ..bare_manifest(app.id.clone(), &staged.record)
        };
        let mut files = vec![
            OwnFile::new(MANIFEST_ENTRY, manifest::of_app(&manifest, app)),
            OwnFile::new(CLASSES_ENTRY, CLASSES),
        ];
        files.extend(Icon::of(project, app)?.into_files(&app.id));
        for OwnFile { path, content } in assets(context, project, app, staged)? {
            files.push(OwnFile::new(Layout::Apk.path(Place::Asset(&path)), content));
        }
        Ok(OwnApp { manifest, files })
    }

    /// An app that has no screen, and starts programs for `am instrument`.
    pub fn for_probes(id: PackageName, record: &Record) -> OwnApp {
        let manifest = bare_manifest(id, record);
        let files = vec![
            OwnFile::new(MANIFEST_ENTRY, manifest::of_probe_app(&manifest)),
            OwnFile::new(CLASSES_ENTRY, CLASSES),
        ];
        OwnApp { manifest, files }
    }
}
