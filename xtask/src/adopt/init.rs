//! Starts a project in the current folder, and overwrites nothing.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::ignore::IgnoreFile;
use crate::{
    project::{
        MANIFEST_FILE, Project,
        embedded::{self, GRADLE_SHIM},
        manifest::Editor,
    },
    support::{atomic, error::Result},
};

const EMPTY: &str = "# `jnipack add` fills this in.\nabi = \"arm64-v8a\"\nmin-sdk = 28\n";

#[derive(Serialize, Default)]
pub struct Started {
    pub written: Vec<PathBuf>,
    /// Files that were there already.
    pub kept: Vec<PathBuf>,
    /// The staging folder.
    pub out: PathBuf,
    /// The least `minSdk` that the app may have.
    pub min_sdk: u32,
    /// The app module's build script, and the line that it needs.
    pub build_script: Option<PathBuf>,
    pub gradle_line: String,
}

impl Started {
    fn write(&mut self, path: PathBuf, text: &str) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            self.kept.push(path);
        } else {
            atomic::write(&path, text)?;
            self.written.push(path);
        }
        Ok(())
    }
}

/// Gradle's root folder: here, or `android/` as Flutter and React Native have it.
fn gradle_root() -> &'static str {
    if !Path::new("app").is_dir() && Path::new("android/app").is_dir() { "android/" } else { "" }
}

fn build_script(module: &str) -> Option<PathBuf> {
    let scripts = ["build.gradle.kts", "build.gradle"].map(|name| format!("{module}{name}").into());
    scripts.into_iter().find(|path: &PathBuf| path.is_file())
}

/// The app module's folder, with a final slash unless it is the current one: `app`, else the first
/// that has an Android manifest.
fn app_module() -> Result<Option<String>> {
    let app = format!("{}app/", gradle_root());
    if Path::new(&app).join("src/main").is_dir() || build_script(&app).is_some() {
        return Ok(Some(app));
    }
    let folders = fs_err::read_dir(".")?.flatten().flat_map(|it| it.file_name().into_string());
    let mut modules: Vec<_> = folders.map(|name| name + "/").chain([String::new()]).collect();
    modules.retain(|it| Path::new(it).join("src/main/AndroidManifest.xml").is_file());
    let is_app = |module: &String| {
        let script = build_script(module).and_then(|path| fs_err::read_to_string(path).ok());
        script.is_some_and(|script| script.contains("applicationId"))
    };
    Ok(modules.into_iter().min_by_key(|module| (!is_app(module), module.clone())))
}

/// `template` names an embedded manifest; without one the manifest has no files.
pub fn init(template: Option<&str>) -> Result<Started> {
    let template = template.map(embedded::named).transpose()?;
    let module = app_module()?;
    let mut editor = Editor::new(template.map_or(EMPTY, |it| it.manifest));
    if let Some(module) = &module {
        editor.set_out(&format!("{module}src/main/jniLibs"));
    }
    let (mut started, manifest) = (Started::default(), PathBuf::from(MANIFEST_FILE));
    started.write(manifest.clone(), &editor.text())?;
    // The template's lock belongs to the template's manifest and no other.
    if let Some(template) = template.filter(|_| started.kept.is_empty()) {
        started.write(manifest.with_extension("lock"), template.lock)?;
    }
    let project = Project::load(&manifest)?;
    for (path, text) in GRADLE_SHIM {
        started.write(format!("{}{path}", gradle_root()).into(), text)?;
    }
    let ignore = IgnoreFile::of(&project)?;
    let list = if ignore.extend(true)? { &mut started.written } else { &mut started.kept };
    list.push(ignore.path);
    started.min_sdk = project.manifest.min_sdk;
    started.out = project.libs(None);
    started.build_script = module.as_deref().and_then(build_script);
    let script = GRADLE_SHIM[0].0;
    started.gradle_line = match &started.build_script {
        Some(path) if path.ends_with("build.gradle") => {
            format!("apply from: rootProject.file('{script}')")
        }
        _ => format!("apply(from = rootProject.file(\"{script}\"))"),
    };
    Ok(started)
}
