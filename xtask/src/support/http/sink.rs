//! Where a download goes: memory, or a file that is hashed as it is written.

use std::io::{self, Seek, Write};

use crate::support::digest::{Content, Hasher};

pub trait Sink: Write {
    fn length(&self) -> u64;
    fn clear(&mut self) -> io::Result<()>;
}

impl Sink for Vec<u8> {
    fn length(&self) -> u64 {
        self.len() as u64
    }

    fn clear(&mut self) -> io::Result<()> {
        Vec::clear(self);
        Ok(())
    }
}

pub struct HashedFile<'a> {
    file: &'a mut fs_err::File,
    hasher: Hasher,
}

impl<'a> HashedFile<'a> {
    pub fn after_its_bytes(file: &'a mut fs_err::File) -> io::Result<Self> {
        let mut hasher = Hasher::default();
        io::copy(&mut fs_err::File::open(file.path())?, &mut hasher)?;
        file.seek(io::SeekFrom::End(0))?;
        Ok(HashedFile { file, hasher })
    }

    pub fn content(&self) -> Content {
        self.hasher.clone().finish()
    }
}

impl Write for HashedFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Sink for HashedFile<'_> {
    fn length(&self) -> u64 {
        self.content().size
    }

    fn clear(&mut self) -> io::Result<()> {
        self.hasher = Hasher::default();
        self.file.set_len(0)?;
        self.file.rewind()
    }
}
