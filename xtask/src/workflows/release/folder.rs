//! The release folder, which is filled out of sight and appears whole, by rename.

use std::{
    fs::TryLockError,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    error::{Error, Result},
    formats::digest::{Content, Sha256},
    world::{atomic, files, store::lock_file},
};

pub const SUMS: &str = "SHA256SUMS";
pub const SUMMARY: &str = "release.json";
const DRAFT: &str = "draft";
const REPLACED: &str = "replaced";
const SCRATCH: &str = "scratch";

#[derive(Serialize)]
pub struct Artifact {
    pub name: String,
    pub size: u64,
    pub sha256: Sha256,
}

pub struct Draft {
    destination: PathBuf,
    /// Named after the destination, so that the next run clears away what a killed one left.
    work: PathBuf,
    turn: Option<std::fs::File>,
}

/// Only an empty folder, or one with nothing but an earlier release, may be replaced.
fn require_replaceable(folder: &Path) -> Result<()> {
    let refusal = |why: String| {
        Err(Error::usage(format!("{} {why}", folder.display()))
            .hint("give --out a new folder, an empty one, or an earlier release to replace"))
    };
    match (folder.exists(), folder.is_dir()) {
        (false, _) => return Ok(()),
        (true, false) => return refusal("is not a folder".to_owned()),
        (true, true) => {}
    }
    let sums = files::read_text(&folder.join(SUMS))?.unwrap_or_default();
    let listed: Vec<_> = sums.lines().filter_map(|line| line.split_once("  ")).collect();
    let is_release = listed.iter().any(|(_, name)| *name == SUMMARY);
    for entry in fs_err::read_dir(folder)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let pinned = listed.iter().find(|(_, listed)| name == *listed).filter(|_| path.is_file());
        match pinned {
            None if is_release && name == SUMS => {}
            Some((sha256, _)) if is_release => {
                if files::existing_content(&path)?.sha256.to_string() != *sha256 {
                    return refusal(format!("holds {}, which has been edited", name.display()));
                }
            }
            _ => {
                return refusal(format!("holds {}, which is no part of a release", name.display()));
            }
        }
    }
    Ok(())
}

impl Draft {
    pub fn open(out: &Path) -> Result<Draft> {
        require_replaceable(out)?;
        let destination = files::real_path(out)?;
        let name = destination.file_name().unwrap_or_default().display();
        let work = destination.with_file_name(format!(".jnipack-release-{name}"));
        let turn = lock_file(&work.join("lock"))?;
        turn.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => error.into(),
            TryLockError::WouldBlock => {
                Error::environment(format!("another release is being made in {}", out.display()))
                    .hint("wait for it, or choose another --out")
            }
        })?;
        for part in [DRAFT, REPLACED, SCRATCH].map(|part| work.join(part)) {
            if part.exists() {
                fs_err::remove_dir_all(part)?;
            }
        }
        fs_err::create_dir(work.join(DRAFT))?;
        Ok(Draft { destination, work, turn: Some(turn) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.work.join(DRAFT).join(name)
    }

    /// A folder for what is no part of the release.
    pub fn scratch(&self) -> PathBuf {
        self.work.join(SCRATCH)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<Artifact> {
        fs_err::write(self.path(name), text)?;
        let Content { size, sha256 } = Content::of(text.as_bytes());
        Ok(Artifact { name: name.to_owned(), size, sha256 })
    }

    /// Adds the checksums of `artifacts`, and puts the folder in its place.
    pub fn publish(self, mut artifacts: Vec<Artifact>) -> Result<Vec<Artifact>> {
        let line = |it: &Artifact| format!("{}  {}\n", it.sha256, it.name);
        artifacts.push(self.write(SUMS, &artifacts.iter().map(line).collect::<String>())?);
        // The gates took a while, in which someone may have put a file there.
        require_replaceable(&self.destination)?;
        let replaced = self.work.join(REPLACED);
        if self.destination.exists() {
            let old = fs_err::metadata(&self.destination)?;
            atomic::copy_owner_and_mode(&old, &self.work.join(DRAFT), &self.destination)?;
            fs_err::rename(&self.destination, &replaced).map_err(|error| {
                Error::from(error).hint("if it is a mount point, or in use, name a folder in it")
            })?;
        }
        fs_err::rename(self.work.join(DRAFT), &self.destination)
            .inspect_err(|_| drop(fs_err::rename(&replaced, &self.destination)))?;
        Ok(artifacts)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // Windows deletes no folder with an open file in it.
        drop(self.turn.take());
        fs_err::remove_dir_all(&self.work).ok();
    }
}
