//! Takes files out of a verified package, into temporary files that are hashed as they are written.

use std::{
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::mpsc,
};

use tempfile::TempPath;

use super::{MemberPin, Package, npm::metadata::PackageJson};
use crate::{
    elf::is_elf,
    support::{
        archive::{self, MAX_FILE, Taken},
        atomic,
        digest::{Content, Hasher},
        error::{Error, Result},
        files,
        units::human_size,
    },
};

const CHUNK: usize = 1 << 20;
const CHUNKS_IN_FLIGHT: usize = 3;

/// A file that is deleted unless it is renamed into place.
pub struct Unpacked {
    pub path: TempPath,
    pub content: Content,
}

impl Unpacked {
    /// Copies `source` to a temporary file. Inflating is slow, so another thread hashes and writes.
    pub fn write(source: &mut dyn Read, folder: &Path) -> Result<Unpacked> {
        let mut file = atomic::temp_in(folder)?;
        let (send_full, full) = mpsc::channel::<(Vec<u8>, usize)>();
        let (send_empty, empty) = mpsc::channel();
        (0..CHUNKS_IN_FLIGHT).for_each(|_| drop(send_empty.send(vec![0; CHUNK])));
        std::thread::scope(|scope| {
            let writer = scope.spawn(move || {
                let mut hasher = Hasher::default();
                for (chunk, length) in full {
                    hasher.update(&chunk[..length]);
                    file.write_all(&chunk[..length])?;
                    send_empty.send(chunk).ok();
                }
                Ok(Unpacked { path: file.into_temp_path(), content: hasher.finish() })
            });
            let read = move || {
                for mut chunk in empty {
                    let mut length = 0;
                    while let read @ 1.. = source.read(&mut chunk[length..])? {
                        length += read;
                        if length == CHUNK {
                            break;
                        }
                    }
                    if send_full.send((chunk, length)).is_err() || length < CHUNK {
                        break;
                    }
                }
                io::Result::Ok(())
            };
            read()?;
            writer.join().expect("the writer does not panic")
        })
    }

    pub fn copy_of(path: &Path, folder: &Path) -> Result<Unpacked> {
        let mut file = fs_err::File::open(path)?;
        check_size(path, file.metadata()?.len())?;
        Unpacked::write(&mut file, folder)
    }
}

pub(super) fn check_size(path: &Path, size: u64) -> Result<()> {
    if size > MAX_FILE {
        let message = format!("{} is over the limit of {}", path.display(), human_size(MAX_FILE));
        return Err(Error::check(message).hint("no APK can hold it"));
    }
    Ok(())
}

/// A file from an offset on, as if it began there.
struct Tail {
    file: fs_err::File,
    offset: u64,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

impl Seek for Tail {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = if let SeekFrom::Start(at) = to {
            SeekFrom::Start(at.saturating_add(self.offset))
        } else {
            to
        };
        Ok(self.file.seek(to)?.saturating_sub(self.offset))
    }
}

impl Package {
    pub(super) fn open(&self) -> Result<impl BufRead + Seek + use<>> {
        let mut tail = Tail { file: fs_err::File::open(&self.path)?, offset: self.offset };
        tail.rewind()?;
        Ok(BufReader::with_capacity(256 << 10, tail))
    }

    pub fn is_archive(&self) -> Result<bool> {
        Ok(archive::is_archive(self.open()?.fill_buf()?))
    }

    pub fn listing(&self) -> Result<archive::Listing> {
        Ok(archive::scan(&mut self.open()?, |_, _, _| Ok(None::<()>))?.listing)
    }

    /// Every ELF file in the archive, and its package.json.
    pub fn unpack_native(&self, folder: &Path) -> Result<Taken<Unpacked>> {
        let taken = archive::scan(&mut self.open()?, |_, path, content| {
            let mut magic = Vec::new();
            content.take(4).read_to_end(&mut magic)?;
            let is_wanted = is_elf(&magic) || path == PackageJson::PATH;
            is_wanted.then(|| Unpacked::write(&mut magic.chain(content), folder)).transpose()
        })?;
        taken.listing.refuse_conda()?;
        Ok(taken)
    }

    /// Checks the pins of files inside it, and writes nothing.
    pub(super) fn check_members(&self, pins: &[MemberPin]) -> Result<()> {
        let members: Vec<_> = pins.iter().map(|pin| pin.member.as_str()).collect();
        let taken = self.extract(&members, |content| {
            let mut hasher = Hasher::default();
            let mut chunk = vec![0; CHUNK];
            while let read @ 1.. = content.read(&mut chunk)? {
                hasher.update(&chunk[..read]);
            }
            Ok(hasher.finish().sha256)
        })?;
        for MemberPin { member, sha256: pinned } in pins {
            let found = taken.members[&taken.listing.resolve(member)?];
            if found != *pinned {
                let message =
                    format!("{member}: its SHA-256 is {found}, but `sha256` pins {pinned}");
                return Err(Error::check(message).hint(
                    "check the source and `member`; if you meant to change the file, run `jnipack update`",
                ));
            }
        }
        Ok(())
    }

    pub fn unpack(&self, members: &[&str], folder: &Path) -> Result<Taken<Unpacked>> {
        self.extract(members, |content| Unpacked::write(content, folder))
    }

    pub fn extract<T>(
        &self,
        members: &[&str],
        keep: impl FnMut(&mut dyn Read) -> Result<T>,
    ) -> Result<Taken<T>> {
        archive::extract(&mut self.open()?, members, keep)
    }
}

/// The package.json among the members that were taken, if it has one that can be read.
pub fn package_json(taken: &Taken<Unpacked>) -> Option<PackageJson> {
    let text = files::read_text(&taken.members.get(PackageJson::PATH)?.path).ok()??;
    serde_json::from_str(&text).ok()
}
