//! Finds the manifest and its lock, and knows where their relative paths start.

pub mod app;
pub mod budget;
mod command;
pub mod embedded;
pub mod lock;
pub mod manifest;
pub mod plan;
pub mod probes;
pub mod record;
mod requests;
pub mod shim;
pub mod starter;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use self::{
    lock::Lock,
    manifest::{FileSpec, Manifest, Request},
};
use crate::{
    android::names::{Abi, RuntimeName},
    checks::allowable_codes,
    sources::{pin::Pin, source::Source},
    support::{
        atomic,
        digest::Sha256,
        error::{Error, Result},
        files,
        memo::Memo,
        store::{FolderLock, Store},
        text::{MAX_GENERATED_TEXT, MAX_TEXT, decode, encode_like, require_readable},
    },
};

pub const MANIFEST_FILE: &str = "jnipack.toml";

#[derive(Debug, Clone)]
pub struct Project {
    /// The manifest's file name without `.toml`.
    pub name: String,
    /// The manifest's path; None for a manifest embedded in the binary.
    pub path: Option<PathBuf>,
    pub text: String,
    pub manifest: Manifest,
    /// The lock; empty if there is none yet.
    pub lock: Lock,
    /// The lock file as it was last read or written, to tell when another program changes it.
    lock_text: Option<String>,
    /// The sources that the lock had when it was read.
    locked_sources: HashSet<Source>,
    /// The listings of its folders on disk, so that a command walks each once.
    pub listings: Memo,
}

impl Project {
    /// Loads `asked`, a path or a name, else the nearest `jnipack.toml`, else the default.
    pub fn find(asked: Option<&str>) -> Result<Project> {
        match Project::locate(asked)? {
            Some(path) => Project::load(&path),
            None => Project::built_in(asked.unwrap_or(embedded::DEFAULT)),
        }
    }

    /// The file that `find` reads; None if it takes a built-in manifest.
    pub fn locate(asked: Option<&str>) -> Result<Option<PathBuf>> {
        let name = match asked {
            Some(path) if path.ends_with(".toml") || path.contains(['/', '\\']) => {
                let path = PathBuf::from(path);
                return Ok(Some(if path.is_dir() { path.join(MANIFEST_FILE) } else { path }));
            }
            Some(name) => name,
            None => match upward(Path::new(MANIFEST_FILE))? {
                Some(path) => return Ok(Some(path)),
                None => embedded::DEFAULT,
            },
        };
        upward(&Path::new("manifests").join(format!("{name}.toml")))
    }

    pub fn built_in(name: &str) -> Result<Project> {
        let embedded = embedded::named(name)?;
        let manifest = Manifest::parse(name, embedded.manifest, &allowable_codes())?;
        Ok(Project {
            name: name.to_owned(),
            path: None,
            text: embedded.manifest.to_owned(),
            lock: Lock::parse(name, embedded.lock, &manifest)?,
            manifest,
            lock_text: None,
            locked_sources: HashSet::new(),
            listings: Memo::default(),
        })
    }

    pub fn load(path: &Path) -> Result<Project> {
        let text = files::read_input_text(path)?.ok_or_else(|| {
            Error::usage(format!("the manifest {} does not exist", path.display()))
                .hint("check --manifest, or start one with `jnipack init`")
        })?;
        let manifest = Manifest::parse(&path.display().to_string(), &text, &allowable_codes())?;
        let lock_path = path.with_extension("lock");
        let lock_text = files::read_generated_text(&lock_path)?;
        let lock = match &lock_text {
            Some(text) => Lock::parse(&lock_path.display().to_string(), text, &manifest)?,
            None => Lock::default(),
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let locked_sources = lock.pins().iter().map(|pin| pin.source.clone()).collect();
        Ok(Project {
            name,
            path: Some(path.to_owned()),
            text,
            manifest,
            lock,
            lock_text,
            locked_sources,
            listings: Memo::default(),
        })
    }

    /// What to call the manifest in a message.
    pub fn label(&self) -> String {
        match &self.path {
            Some(path) => path.display().to_string(),
            None => format!("the built-in manifest `{}`", self.name),
        }
    }

    pub fn lock_path(&self) -> Option<PathBuf> {
        self.path.as_ref().map(|path| path.with_extension("lock"))
    }

    /// The manifest's folder, where its relative paths start.
    pub fn folder(&self) -> &Path {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// Where a path written in the manifest leads.
    pub fn resolve(&self, relative: &str) -> PathBuf {
        self.folder().join(relative.replace('\\', "/"))
    }

    /// Whether a path written in the manifest is `file`, by any name.
    pub fn leads_to(&self, relative: &str, file: &Path) -> bool {
        let real = files::real_path(&self.resolve(relative));
        real.is_ok() && real == files::real_path(file)
    }

    /// The staging folder: the one given, else the manifest's `out`, else `jniLibs`.
    pub fn libs(&self, given: Option<&Path>) -> PathBuf {
        let is_own = self.path.as_ref().is_some_and(|path| path.ends_with(MANIFEST_FILE));
        match (given, &self.manifest.out) {
            (Some(given), _) => given.to_owned(),
            (None, Some(out)) => self.resolve(out),
            (None, None) if is_own => self.resolve("jniLibs"),
            (None, None) => PathBuf::from("jniLibs"),
        }
    }

    /// The manifest's path, for a command that changes it.
    pub fn editable(&self) -> Result<&Path> {
        self.path.as_deref().ok_or_else(|| {
            Error::usage(format!(
                "there is no {MANIFEST_FILE}, and {} cannot be changed",
                self.label()
            ))
            .hint("run `jnipack init`, or `jnipack init --empty` to start from nothing")
        })
    }

    /// Waits until no other run is changing the manifest or its lock, and reloads them if they
    /// changed. Other runs then wait until the result is dropped.
    pub fn lock_for_editing(&mut self, store: &Store) -> Result<Option<FolderLock>> {
        let Some(path) = self.path.clone().filter(|path| path.is_file()) else { return Ok(None) };
        let real = files::real_path(&path)?;
        let folder_lock = store.lock_folder(real.parent().unwrap_or(&real), None)?;
        atomic::clear_abandoned(&folder_lock.real_folder);
        if !self.is_as_on_disk()? {
            *self = Project::load(&path)?;
        }
        Ok(Some(folder_lock))
    }

    /// Whether the manifest and the lock still hold what was last read or written.
    pub fn is_as_on_disk(&self) -> Result<bool> {
        let Some(path) = &self.path else { return Ok(true) };
        Ok(files::read_text(path)?.as_ref() == Some(&self.text)
            && files::read_generated_text(&path.with_extension("lock"))? == self.lock_text)
    }

    /// Refuses to write over what an editor or git has put in the lock since it was read.
    fn require_unchanged_lock(&self) -> Result<()> {
        match self.lock_path() {
            Some(path) if files::read_generated_text(&path)? != self.lock_text => {
                Err(changed_meanwhile(&path))
            }
            _ => Ok(()),
        }
    }

    /// The same project, in memory, with another manifest.
    pub fn with_text(&self, text: String) -> Result<Project> {
        let manifest = Manifest::parse(&self.label(), &text, &allowable_codes())?;
        Ok(Project { text, manifest, ..self.clone() })
    }

    /// Writes an edited manifest, in the old file's encoding, and then its lock.
    pub fn save(&mut self, edited: Project) -> Result<()> {
        self.require_unchanged_lock()?;
        // Both files are checked before either is written.
        readable_text(&edited.lock)?;
        if edited.text != self.text {
            let path = self.editable()?;
            let on_disk = fs_err::read(path)?;
            if decode(&on_disk)? != self.text {
                return Err(changed_meanwhile(path));
            }
            let bytes = encode_like(&on_disk, &edited.text);
            require_readable(path.display(), bytes.len(), MAX_TEXT)?;
            atomic::write(path, bytes)?;
        }
        (self.text, self.manifest) = (edited.text, edited.manifest);
        self.save_lock(edited.lock)
    }

    /// Writes the lock if it differs. A built-in manifest's lock changes only in memory.
    pub fn save_lock(&mut self, lock: Lock) -> Result<()> {
        if let Some(path) = self.lock_path().filter(|_| lock != self.lock) {
            self.require_unchanged_lock()?;
            let text = readable_text(&lock)?;
            atomic::write(&path, &text)?;
            self.lock_text = Some(text);
        }
        self.lock = lock;
        Ok(())
    }

    /// Whether the lock on disk lacks this download, so that more may still be written of it.
    pub fn is_new_pin(&self, pin: &Pin) -> bool {
        self.path.is_some() && !self.locked_sources.contains(&pin.source)
    }

    /// Refuses a lock that lacks a pin of the bundle.
    pub fn require_locked(&self, runtime: Option<&RuntimeName>) -> Result<()> {
        self.manifest.bundle(runtime).into_iter().try_for_each(|it| self.locked(it).map(drop))?;
        self.require_locked_roots()
    }

    pub fn require_locked_roots(&self) -> Result<()> {
        self.manifest.folders.iter().try_for_each(|folder| self.locked(folder).map(drop))?;
        for abi in Abi::ALL {
            let (requests, locked) = (self.package_requests(abi)?, self.lock.package_requests(abi));
            let changed = requests.iter().find(|it| it.declared.is_some() && !locked.contains(it));
            if let Some(project) = changed.map(|request| request.package.name()) {
                return Err(self.stale(format!("the dependencies of {project} have changed"), None));
            }
            if !self.lock.has_packages_for(abi, &requests) {
                let why = format!("its packages for {abi} are not those of {}", self.label());
                return Err(self.stale(why, None));
            }
        }
        Ok(())
    }

    /// Also refuses a lock whose pins a plain `fetch` would change.
    pub fn require_current_lock(&self, runtime: Option<&RuntimeName>) -> Result<()> {
        self.require_locked(runtime)?;
        let kept = self.lock.kept_for(&self.manifest);
        let differs = |pin: &&Pin| kept.get(&pin.key()) != self.lock.get(&pin.key());
        match self.lock.pins().iter().chain(kept.pins()).find(differs) {
            Some(pin) => {
                Err(self
                    .stale(format!("it differs from {} over {}", self.label(), pin.name()), None))
            }
            None => Ok(()),
        }
    }

    /// The lock's pin for `request`; an error if it is missing or stale.
    pub fn locked(&self, request: &Request) -> Result<&Pin> {
        self.lock.valid(request).ok_or_else(|| {
            let why = format!("it does not pin {} as {} asks", request.placement(), self.label());
            self.stale(why, request.runtime.as_ref())
        })
    }

    /// The size and digest of a file as its source has it, where no archive must be opened to tell.
    pub fn upstream(&self, file: &FileSpec) -> (Option<u64>, Option<Sha256>) {
        let path = file.source.local_path().filter(|_| file.member.is_none());
        let on_disk = path.and_then(|path| files::content(&self.resolve(path)).ok()?);
        let pinned = self.lock.kept(file).map(|pin| (pin.size, pin.sha256)).unwrap_or_default();
        on_disk.map_or(pinned, |content| (Some(content.size), Some(content.sha256)))
    }

    fn stale(&self, why: String, runtime: Option<&RuntimeName>) -> Error {
        let message = if self.lock == Lock::default() {
            format!("{} has no lock", self.label())
        } else {
            format!("the lock is stale: {why}")
        };
        let runtime = runtime.map(|name| format!(" --runtime {name}")).unwrap_or_default();
        Error::usage(message)
            .hint(format!("run `jnipack fetch{runtime}` without --locked, and commit the lock"))
    }
}

fn readable_text(lock: &Lock) -> Result<String> {
    let text = lock.to_toml();
    require_readable("the lock", text.len(), MAX_GENERATED_TEXT)?;
    Ok(text)
}

fn changed_meanwhile(path: &Path) -> Error {
    Error::environment(format!("{} was changed meanwhile", path.display()))
        .hint("nothing was written: run the command again")
}

/// The nearest `relative` at or above the current folder, as a path from the current folder.
fn upward(relative: &Path) -> Result<Option<PathBuf>> {
    let levels = std::env::current_dir()?.ancestors().count();
    let above = |level| std::iter::repeat_n("..", level).collect::<PathBuf>().join(relative);
    Ok((0..levels).map(above).find(|path| path.is_file()))
}
