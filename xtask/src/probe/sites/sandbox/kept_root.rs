//! A large root stays unpacked in the store. Each start borrows it, and whatever the program changed
//! is put right afterwards, so every start sees what a fresh copy would hold.

use std::{
    collections::HashSet,
    fs::File,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rayon::prelude::*;

use super::{contents::remove_any, folder::is_noexec};
use crate::{
    checks::listing::RootListing,
    probe::sites::LocalFile,
    support::{
        archive::{ArchiveEntry, PlainEntry, plain_entries},
        atomic,
        error::Result,
        files,
        paths::folder_of,
        store::{Store, wait_for_next_tick},
    },
    tree,
};

/// Smaller archives are unpacked sooner than a kept root is checked and its clock tick waited for.
const LEAST_KEPT: u64 = 8 << 20;
/// A folder with a note for each archive that the root holds, named by its digest.
const NOTES: &str = "notes";

/// An entry's inode and change time, which no program can set. Zeros if it is missing.
type Stamp = [u8; 16];

fn stamp_of(path: &Path) -> Stamp {
    let Ok(found) = path.symlink_metadata() else { return Stamp::default() };
    let changed = found.ctime().wrapping_mul(1_000_000_000).wrapping_add(found.ctime_nsec());
    let halves = [found.ino().to_le_bytes(), changed.to_le_bytes()];
    halves.as_flattened().try_into().expect("two halves")
}

pub struct KeptRoot {
    folder: PathBuf,
    archives: Vec<LocalFile>,
    _turn: File,
}

/// One archive's entries, with each one's stamp when it was last known to be right.
struct Layer<'a> {
    entries: Vec<PlainEntry<'a>>,
    note: PathBuf,
    stamps: Vec<Stamp>,
    /// The time of its files, which the note has as its own.
    time: SystemTime,
}

impl KeptRoot {
    /// None for a small root, and where the store cannot hold it or another run is using it.
    pub fn open(store: &Store, key: &str, archives: Vec<LocalFile>) -> Option<KeptRoot> {
        if archives.iter().map(|it| it.content.size).sum::<u64>() < LEAST_KEPT {
            return None;
        }
        let (folder, _turn) = store.kept_root(key).ok()??;
        let kept = KeptRoot { folder, archives, _turn };
        // The programs' homes will lie in it.
        fs_err::set_permissions(&kept.folder, PermissionsExt::from_mode(0o700)).ok()?;
        remove_any(&kept.data()).ok()?;
        fs_err::create_dir(kept.data()).ok()?;
        (!is_noexec(&kept.folder).ok()?).then_some(kept)
    }

    /// The app's private folder. It lies here so that the root can be renamed into it.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// The root lies here only while it is right.
    fn resting_place(&self) -> PathBuf {
        self.folder.join("root")
    }

    fn note_of(&self, archive: &LocalFile) -> PathBuf {
        self.folder.join(NOTES).join(archive.content.sha256.to_string())
    }

    /// Puts the unpacked archives at `root`, which must be an empty folder in `data`.
    pub fn lend(&self, root: &Path) -> Result<()> {
        let was_kept = fs_err::rename(self.resting_place(), root).is_ok();
        let notes = self.folder.join(NOTES);
        let is_current = fs_err::read_dir(&notes).is_ok_and(|it| it.count() == self.archives.len())
            && self.archives.iter().all(|it| self.note_of(it).exists());
        if !was_kept {
            remove_any(&notes)?;
        }
        if was_kept && is_current { Ok(()) } else { self.restore(root, true) }
    }

    /// Call it once no program is left.
    pub fn take_back(&self, root: &Path) -> Result<()> {
        // A program may have put a link in place of the root, or of the folder above it.
        if fs_err::canonicalize(root)? == root {
            self.restore(root, false)?;
            fs_err::rename(root, self.resting_place())?;
        }
        Ok(())
    }

    fn read<'a>(&self, archive: &LocalFile, tar: &'a [u8]) -> Result<Layer<'a>> {
        let (note, entries) = (self.note_of(archive), plain_entries(tar)?);
        let mut stamps = std::fs::read(&note).unwrap_or_default().as_chunks().0.to_vec();
        let mut time = note.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::now());
        if stamps.len() != entries.len() {
            RootListing::of_tars([tar]).map_err(|error| error.about(&archive.name))?;
            (stamps, time) = (vec![[!0; _]; entries.len()], SystemTime::now());
        }
        Ok(Layer { entries, note, stamps, time })
    }

    /// Makes `root` hold the archives' entries and nothing else. With `has_other_archives`, any folder
    /// may hold what an earlier one left.
    fn restore(&self, root: &Path, has_other_archives: bool) -> Result<()> {
        let tars =
            self.archives.iter().map(|it| files::map(&it.path)).collect::<Result<Vec<_>>>()?;
        let layers = self.archives.iter().zip(&tars).map(|(archive, tar)| self.read(archive, tar));
        let layers = layers.collect::<Result<Vec<_>>>()?;
        let mut changed = HashSet::from([""]);
        fs_err::set_permissions(root, PermissionsExt::from_mode(0o755))?;
        let mut written = Vec::new();
        for layer in &layers {
            written.push(layer.restore(root, has_other_archives, &mut changed)?);
        }
        let all = layers.iter().flat_map(|layer| &layer.entries).map(|entry| entry.path.as_str());
        let wanted: HashSet<_> = all.filter(|path| changed.contains(folder_of(path))).collect();
        for folder in &changed {
            for found in fs_err::read_dir(root.join(folder))? {
                let name = found?.file_name();
                let path = Path::new(folder).join(name);
                if path.to_str().is_none_or(|path| !wanted.contains(path)) {
                    remove_any(&root.join(path))?;
                }
            }
        }
        remove_any(&self.folder.join(NOTES))?;
        for (layer, written) in layers.iter().zip(written) {
            layer.save(root, &written, &changed)?;
        }
        wait_for_next_tick(&fs_err::metadata(self.folder.join(NOTES))?);
        Ok(())
    }
}

impl Layer<'_> {
    /// Writes what is not as it was, and says which entries those are. `changed` gets each folder
    /// that may hold more than it should.
    fn restore<'l>(
        &'l self,
        root: &Path,
        doubts_folders: bool,
        changed: &mut HashSet<&'l str>,
    ) -> Result<Vec<bool>> {
        let found: Vec<_> =
            self.entries.par_iter().map(|it| stamp_of(&root.join(&it.path))).collect();
        // What seems right below another inode was reached through a link, or lies in a moved folder.
        let mut replaced = HashSet::new();
        let mut is_written = Vec::new();
        for ((entry, found), known) in self.entries.iter().zip(found).zip(&self.stamps) {
            let (path, folder) = (entry.path.as_str(), folder_of(&entry.path));
            let is_replaced = found[..8] != known[..8] || replaced.contains(folder);
            let is_folder = matches!(entry.kind, ArchiveEntry::Folder);
            let is_wrong = is_replaced || found != *known;
            is_written.push(is_wrong && !is_folder);
            if is_wrong {
                changed.insert(folder);
            }
            if is_folder && is_replaced {
                replaced.insert(path);
            }
            if is_folder && (is_wrong || doubts_folders) {
                changed.insert(path);
                open_folder(&root.join(path))?;
            } else if is_wrong && found != Stamp::default() {
                remove_any(&root.join(path))?;
            }
        }
        let entries = self.entries.iter().zip(&is_written).filter(|(_, is_written)| **is_written);
        tree::write_entries(&Vec::from_iter(entries.map(|(entry, _)| entry)), root, self.time)?;
        Ok(is_written)
    }

    fn save(&self, root: &Path, is_written: &[bool], changed: &HashSet<&str>) -> Result<()> {
        let stamp = |((entry, known), is_written): ((&PlainEntry, &Stamp), &bool)| {
            let is_new = *is_written || changed.contains(entry.path.as_str());
            if is_new { stamp_of(&root.join(&entry.path)) } else { *known }
        };
        let stamps: Vec<_> =
            self.entries.par_iter().zip(&self.stamps).zip(is_written).map(stamp).collect();
        atomic::write(&self.note, stamps.as_flattened())?;
        Ok(File::open(&self.note)?.set_modified(self.time)?)
    }
}

/// Makes a real folder with the archives' mode, whatever stands there.
fn open_folder(path: &Path) -> Result<()> {
    super::contents::make_folder(path)?;
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}
