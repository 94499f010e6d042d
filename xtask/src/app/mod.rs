//! The whole app of an `[app]` table: all that its APK holds besides the bundle.

mod icon;
pub mod install;
mod manifest;
pub mod terminal;

use self::icon::Icon;
use crate::{
    android::{
        container::{MANIFEST_ENTRY, RESOURCES_ENTRY},
        manifest::{AppManifest, PackageName},
    },
    bundle::layout::{Layout, Place},
    context::Context,
    project::{Project, app::App, record::Record},
    support::{
        error::{Error, Result},
        text::nearest,
    },
};

/// The launcher and the app's classes, which `gradle-shim/app/build` makes.
pub const CLASSES: &[u8] = include_bytes!("../../../gradle-shim/app/classes.dex");
pub const CLASSES_ENTRY: &str = "classes.dex";
const SETTINGS_ASSET: &str = "jnipack-app.json";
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
pub fn assets(context: &Context, project: &Project, app: &App) -> Result<Vec<OwnFile>> {
    let settings = serde_json::to_vec(&app.settings).expect("settings are texts and numbers");
    let mut assets = vec![OwnFile::new(SETTINGS_ASSET, settings)];
    assets.extend(terminal::assets(context, project, app)?);
    Ok(assets)
}

/// Refuses a `run` that the launcher would refuse on the phone.
fn require_startable(app: &App, record: &Record) -> Result<()> {
    let program = app.settings.run[0].as_str();
    for (abi, plan) in &record.plans {
        let has_starter = plan.any_path.is_some();
        let is_known = plan.programs.contains_key(program)
            || plan.commands.keys().any(|command| command.as_str() == program);
        if !is_known && !(has_starter && program.starts_with('/')) {
            let commands = plan.commands.keys().map(|command| command.as_str());
            let names = plan.programs.keys().map(String::as_str).chain(commands);
            let close = nearest(program, names, 3).join(", ");
            return Err(Error::check(format!(
                "the app runs `{program}`, but the bundle has no such program for {abi}"
            ))
            .hint(format!(
                "`jnipack add` it, or give a path such as /bin/sh; the nearest names are {close}"
            )));
        }
    }
    Ok(())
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
        record: &Record,
        debuggable: bool,
    ) -> Result<OwnApp> {
        require_startable(app, record)?;
        let manifest = AppManifest {
            version_name: app.version.clone(),
            launcher_activity: Some(manifest::ACTIVITY.to_owned()),
            debuggable,
            ..bare_manifest(app.id.clone(), record)
        };
        let mut files = vec![
            OwnFile::new(MANIFEST_ENTRY, manifest::of_app(&manifest, app)),
            OwnFile::new(CLASSES_ENTRY, CLASSES),
        ];
        files.extend(Icon::of(project, app)?.into_files(&app.id));
        for OwnFile { path, content } in assets(context, project, app)? {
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
