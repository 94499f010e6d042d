//! The app's sources and assets, for a Gradle project that builds them into its own app.

use std::path::Path;

use super::OwnFile;
use crate::{
    bundle::staged::Staged,
    context::Context,
    project::{Project, shim},
    support::{atomic, error::Result},
};

macro_rules! sources {
    ($($class:literal),* $(,)?) => {
        &[$((
            concat!("java/dev/jnipack/", $class, ".java"),
            include_str!(concat!("../../../gradle-shim/app/java/dev/jnipack/", $class, ".java")),
        )),*]
    };
}

const SOURCES: &[(&str, &str)] = sources![
    "AppActivity",
    "AppDialogs",
    "AppDownload",
    "AppFileNames",
    "AppFiles",
    "AppLaunch",
    "AppLinks",
    "AppNotification",
    "AppPanel",
    "AppPermissions",
    "AppProgram",
    "AppResults",
    "AppServer",
    "AppService",
    "AppSettings",
    "AppState",
    "AppTerminal",
    "AppWebPage",
    "AppWindow",
    "LocalConnection",
    "TerminalBacklog",
    "TerminalPage",
    "TerminalSession",
];

/// Writes `java` and `assets` below `folder`.
pub fn write(context: &Context, project: &Project, folder: &Path) -> Result<()> {
    let app = super::required(project)?;
    shim::require_this_release(project)?;
    let staged = Staged::open(&project.libs(None))?;
    for OwnFile { path, content } in super::assets(context, project, app, &staged)? {
        atomic::write(&folder.join("assets").join(path), content)?;
    }
    SOURCES.iter().try_for_each(|(path, text)| atomic::write(&folder.join(path), text))
}

#[test]
fn every_class_but_the_probe_apps_is_listed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/gradle-shim/app/java/dev/jnipack");
    let names = fs_err::read_dir(folder).unwrap().map(|it| it.unwrap().file_name());
    let mut found: Vec<_> = names.map(|it| format!("java/dev/jnipack/{}", it.display())).collect();
    found.retain(|path| !path.contains("/Probe"));
    found.sort();
    assert_eq!(Vec::from_iter(SOURCES.iter().map(|(path, _)| *path)), found);
}

/// Before Java 18, a build reads sources in its machine's own encoding.
#[test]
fn the_sources_are_ascii() {
    let launcher = shim::FILES.iter().map(|file| (file.path, file.text));
    for (path, text) in SOURCES.iter().copied().chain(launcher) {
        assert!(text.is_ascii(), "{path}");
    }
}
