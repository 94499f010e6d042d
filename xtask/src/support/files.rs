//! Reading files: as text within a limit, mapped, or hashed.
//!
//! A path that the user gave may be a pipe. One that jnipack found by itself may not, since
//! nothing may ever write to it.

use std::{
    collections::BTreeMap,
    io::{ErrorKind, Read},
    path::{Component, Path, PathBuf},
    sync::{Mutex, mpsc},
    time::Duration,
};

use memmap2::Mmap;

use super::{
    digest::Content,
    error::{Error, Result},
    text::{MAX_GENERATED_TEXT, MAX_TEXT, decode},
    units::human_size,
};

/// The most that is read from a pipe: the size of the largest APK.
const MAX_PIPED: u64 = 4 << 30;
const WAIT_FOR_WRITER: Duration = Duration::from_secs(10);
/// The most links to follow in one path, as in Linux.
const MAX_LINKS: usize = 40;

/// Whether `path` is a pipe, a socket or a device.
pub fn is_special(path: &Path) -> bool {
    std::fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Opens a file; None if it does not exist. Refuses a pipe or a device.
pub fn open(path: &Path) -> Result<Option<fs_err::File>> {
    if is_special(path) {
        return Err(Error::environment(format!("{} is not a regular file", path.display()))
            .hint("move it away, or put a file in its place"));
    }
    match fs_err::File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

/// Like `open`, for a path that the user gave, which may be a pipe.
pub fn open_input(path: &Path) -> Result<Option<fs_err::File>> {
    if !is_special(path) {
        return open(path);
    }
    // Opening a named pipe blocks until it has a writer.
    let (sender, receiver) = mpsc::channel();
    let pipe = path.to_owned();
    std::thread::spawn(move || sender.send(fs_err::File::open(pipe)));
    let opened = receiver.recv_timeout(WAIT_FOR_WRITER).map_err(|_| {
        let seconds = WAIT_FOR_WRITER.as_secs();
        Error::environment(format!("nothing opened {} for writing in {seconds} s", path.display()))
            .hint("start the pipe's writer first, or give a file")
    })?;
    Ok(Some(opened?))
}

/// Reads a text file of up to `MAX_TEXT` bytes; None if it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    open(path)?.map(|file| text_of(file, MAX_TEXT)).transpose()
}

/// Like `read_text`, for a lock, a record or a note of the store.
pub fn read_generated_text(path: &Path) -> Result<Option<String>> {
    open(path)?.map(|file| text_of(file, MAX_GENERATED_TEXT)).transpose()
}

/// Like `read_text`, for a path that the user gave, which may be a pipe.
pub fn read_input_text(path: &Path) -> Result<Option<String>> {
    open_input(path)?.map(|file| text_of(file, MAX_TEXT)).transpose()
}

fn text_of(mut file: fs_err::File, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let size = file.by_ref().take(limit + 1).read_to_end(&mut bytes)?;
    if size as u64 > limit {
        return Err(over_limit(file.path(), limit));
    }
    decode(&bytes).map_err(|error| error.about(file.path().display()))
}

fn over_limit(path: &Path, limit: u64) -> Error {
    Error::usage(format!("{} is over the limit of {}", path.display(), human_size(limit)))
        .hint("check that this is the right file")
}

/// Maps a file, so that only the pages in use are read and none of them is heap.
/// A pipe is copied to a temporary file first.
pub fn map(path: &Path) -> Result<Mmap> {
    let file = if is_special(path) { piped(path)? } else { fs_err::File::open(path)?.into_file() };
    map_file(&file).map_err(|error| error.about(path.display()))
}

pub fn map_file(file: &std::fs::File) -> Result<Mmap> {
    // SAFETY: jnipack never writes into a file that may be mapped. Another program can: its changes
    // then show through, and a truncation ends jnipack with SIGBUS, before any output is renamed.
    Ok(unsafe { Mmap::map(file) }?)
}

/// Lets go of the pages that were read, which count as memory until then. They can be read again.
pub fn release(map: &Mmap) {
    #[cfg(unix)]
    // SAFETY: the mapping is shared and read-only, so its bytes stay the file's.
    unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok();
    #[cfg(not(unix))]
    let _ = map;
}

/// A file with no name, in the system's temporary folder.
pub fn temporary() -> Result<std::fs::File> {
    tempfile::tempfile().map_err(no_temporary_folder)
}

pub fn no_temporary_folder(error: std::io::Error) -> Error {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    let folder = std::env::temp_dir();
    Error::environment(format!(
        "cannot write to the temporary folder {}: {error}",
        folder.display()
    ))
    .hint(format!("make that folder, or set {variable} to another"))
}

/// A temporary copy of a pipe's content. It is cached, since a pipe can be read only once.
fn piped(path: &Path) -> Result<std::fs::File> {
    static COPIES: Mutex<BTreeMap<PathBuf, std::fs::File>> = Mutex::new(BTreeMap::new());
    let mut copies = COPIES.lock().expect("no copy panics");
    if !copies.contains_key(path) {
        let pipe = open_input(path)?.ok_or_else(|| std::io::Error::from(ErrorKind::NotFound))?;
        let mut copy = temporary()?;
        if std::io::copy(&mut pipe.take(MAX_PIPED + 1), &mut copy)? > MAX_PIPED {
            return Err(over_limit(path, MAX_PIPED));
        }
        copies.insert(path.to_owned(), copy);
    }
    Ok(copies[path].try_clone()?)
}

/// A file's size and digest; None if it does not exist.
pub fn content(path: &Path) -> Result<Option<Content>> {
    open(path)?.map(|file| Ok(Content::of_reader(file)?)).transpose()
}

pub fn existing_content(path: &Path) -> Result<Content> {
    content(path)?.ok_or_else(|| Error::environment(format!("{} does not exist", path.display())))
}

/// Deletes a file that may already be gone.
pub fn remove(path: &Path) -> Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// The absolute path with every link followed. Unlike `canonicalize`, its end need not exist.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    follow(&std::path::absolute(path)?, &mut 0).ok_or_else(|| {
        Error::usage(format!("{} leads into a circle of links", path.display()))
            .hint("remove the link, or name another path")
    })
}

fn follow(path: &Path, links: &mut usize) -> Option<PathBuf> {
    if let Ok(real) = std::fs::canonicalize(path) {
        return Some(real);
    }
    let Some(parent) = path.parent() else { return Some(path.to_owned()) };
    let parent = follow(parent, links)?;
    let joined = match path.components().next_back()? {
        Component::ParentDir => return Some(parent.parent().unwrap_or(&parent).to_owned()),
        name => parent.join(name),
    };
    let Ok(target) = std::fs::read_link(&joined) else { return Some(joined) };
    *links += 1;
    (*links <= MAX_LINKS).then(|| follow(&parent.join(target), links))?
}

/// Removes a tree, even folders that a program made read-only, as Go does with its modules.
pub fn remove_tree(folder: &Path) -> std::io::Result<()> {
    fn unlock(folder: &Path) -> std::io::Result<()> {
        #[cfg(unix)]
        fs_err::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                unlock(&entry.path())?;
            }
        }
        Ok(())
    }
    fs_err::remove_dir_all(folder).or_else(|_| unlock(folder).and(fs_err::remove_dir_all(folder)))
}
