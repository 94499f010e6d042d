//! Starts a project in the current folder, or brings its shim up to date. Nothing of the user's is lost.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{
    android::names::Abi,
    fetch::ignore::IgnoreFile,
    project::{
        MANIFEST_FILE, Project, embedded,
        manifest::Editor,
        shim::{self, CopyState},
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
    /// The manifest has an `[app]`, and no Android project is here to take its place.
    #[serde(skip)]
    pub is_whole_app: bool,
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

/// `template` names an embedded manifest; without one the manifest has no files, and serves
/// `abis` if there are any.
pub fn init(template: Option<&str>, abis: &[Abi]) -> Result<Started> {
    let template = template.map(embedded::named).transpose()?;
    let module = app_module()?;
    let mut editor = Editor::new(template.map_or(EMPTY, |it| it.manifest));
    let abis: Vec<_> = Abi::ALL.into_iter().filter(|abi| abis.contains(abi)).collect();
    if !abis.is_empty() {
        editor.set_abis(&abis);
    }
    if let Some(module) = &module {
        editor.set_out(&format!("{module}src/main/jniLibs"));
    }
    let mut started = Started::default();
    let manifest = PathBuf::from(MANIFEST_FILE);
    started.write(manifest.clone(), &editor.text())?;
    // The template's lock belongs to the template's manifest and no other.
    if let Some(template) = template.filter(|_| started.kept.is_empty()) {
        started.write(manifest.with_extension("lock"), template.lock)?;
    }
    let project = Project::load(&manifest)?;
    let place = |path: &str| PathBuf::from(format!("{}{path}", gradle_root()));
    // New files would not compile beside an older copy's.
    if shim::FILES.iter().any(|file| !place(file.path).exists()) {
        shim::require_current(&project)?;
    }
    for file in shim::FILES {
        started.write(place(file.path), file.text)?;
    }
    let ignore = IgnoreFile::of(&project)?;
    let list = if ignore.extend(true)? { &mut started.written } else { &mut started.kept };
    list.push(ignore.path);
    started.min_sdk = project.manifest.min_sdk;
    started.is_whole_app = project.manifest.app.is_some() && module.is_none();
    started.out = project.libs(None);
    started.build_script = module.as_deref().and_then(build_script);
    let script = shim::SCRIPT.path;
    started.gradle_line = match &started.build_script {
        Some(path) if path.ends_with("build.gradle") => {
            format!("apply from: rootProject.file('{script}')")
        }
        _ => format!("apply(from = rootProject.file(\"{script}\"))"),
    };
    Ok(started)
}

#[derive(Serialize, Default)]
pub struct Updated {
    pub written: Vec<PathBuf>,
    /// Files that were up to date.
    pub kept: Vec<PathBuf>,
    /// Where the files that had been edited are now.
    pub edited: Vec<PathBuf>,
}

pub fn update(project: &Project) -> Result<Updated> {
    project.editable()?;
    let root = shim::find_root(project).unwrap_or_else(|| project.resolve(gradle_root()));
    let mut updated = Updated::default();
    for file in shim::FILES {
        let path = root.join(file.path);
        if let Some(bytes) = shim::read(&path)? {
            match file.state_of(&bytes) {
                CopyState::Current => {
                    updated.kept.push(path);
                    continue;
                }
                CopyState::Released => {}
                CopyState::Edited => {
                    let beside = unused_name_beside(&path);
                    atomic::write(&beside, bytes)?;
                    updated.edited.push(beside);
                }
            }
        }
        atomic::write(&path, file.text)?;
        updated.written.push(path);
    }
    let ignore = IgnoreFile::of(project)?;
    if ignore.extend(true)? {
        updated.written.push(ignore.path);
    }
    Ok(updated)
}

/// It ends in neither `.java` nor `.gradle`, so that no build takes it up.
fn unused_name_beside(path: &Path) -> PathBuf {
    let with_suffix = |number: u64| {
        let mut name = path.as_os_str().to_owned();
        name.push(if number == 1 { ".edited".to_owned() } else { format!(".edited-{number}") });
        PathBuf::from(name)
    };
    let is_unused = |name: &PathBuf| name.symlink_metadata().is_err();
    (1..).map(with_suffix).find(is_unused).expect("numbers never run out")
}
