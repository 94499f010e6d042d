//! Lays out an aligned zip archive as a list of byte runs, so that no entry's data is copied.

use std::borrow::Cow;

use super::{
    CENTRAL_HEADER, ENCRYPTED, END_RECORD, HAS_DESCRIPTOR, LOCAL_HEADER, Method, ZipEntry,
};
use crate::android::platform::PAGE_SIZE;
use crate::support::{
    deflate,
    error::{Error, Result},
};

/// 1 January 1981, 01:01:02, which the Android Gradle Plugin gives every entry too.
const FIXED_DOS_TIME: u32 = 0x0221_0821;
const VERSION_WITH_DEFLATE: u16 = 20;
const ALIGNMENT_FIELD: u16 = 0xd935;
const LOCAL_HEADER_SIZE: u64 = 30;

fn needs_zip64(why: impl std::fmt::Display) -> Error {
    Error::check(format!("the APK would need zip64, in which Android finds no signature: {why}"))
        .hint("ship fewer or smaller files, or build one APK for each ABI")
}

/// Converts to a 32-bit zip field. `u32::MAX` is refused too, because it marks zip64.
pub fn field(value: u64) -> Result<u32> {
    (u32::try_from(value).ok().filter(|&value| value < u32::MAX))
        .ok_or_else(|| needs_zip64("it reaches 4 GiB"))
}

#[derive(Default)]
pub struct ZipBuilder<'a> {
    runs: Vec<Cow<'a, [u8]>>,
    length: u64,
    directory: Vec<u8>,
    count: u16,
}

struct Header<'n> {
    name: &'n [u8],
    flags: u16,
    method: Method,
    dos_time: u32,
    crc32: u32,
    size: u64,
}

impl<'n> Header<'n> {
    fn new(name: &'n str, method: Method, crc32: u32, size: u64) -> Self {
        Header { name: name.as_bytes(), flags: 0, method, dos_time: FIXED_DOS_TIME, crc32, size }
    }
}

impl<'a> ZipBuilder<'a> {
    /// Copies an entry from another archive without recompressing it.
    pub fn copy(&mut self, entry: &ZipEntry<'a>) -> Result<()> {
        let ZipEntry { raw_name: name, flags, method, dos_time, crc32, size, .. } = *entry;
        let header = Header {
            name,
            flags: flags & !(HAS_DESCRIPTOR | ENCRYPTED),
            method,
            dos_time,
            crc32,
            size,
        };
        self.add(header, vec![entry.data.into()])
    }

    pub fn store(&mut self, name: &str, content: Vec<u8>) -> Result<()> {
        let crc32 = crc32fast::hash(&content);
        let size = content.len() as u64;
        self.add(Header::new(name, Method::Stored, crc32, size), vec![content.into()])
    }

    /// Deflates a small file, which is not worth a place in the store.
    pub fn compress(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let stream = deflate::whole(content);
        let (crc32, size) = (crc32fast::hash(content), content.len() as u64);
        self.add(Header::new(name, Method::Deflated, crc32, size), vec![stream.into()])
    }

    /// Adds an entry that is already deflated. `size` and `crc32` describe the uncompressed
    /// content.
    pub fn deflated(
        &mut self,
        name: &str,
        size: u64,
        crc32: u32,
        stream: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.add(Header::new(name, Method::Deflated, crc32, size), stream.map(Cow::from).collect())
    }

    fn add(&mut self, header: Header, data: Vec<Cow<'a, [u8]>>) -> Result<()> {
        self.count += 1;
        if self.count == u16::MAX {
            return Err(needs_zip64("it reaches 65,535 entries"));
        }
        let data_size: u64 = data.iter().map(|run| run.len() as u64).sum();
        let common = [
            &[VERSION_WITH_DEFLATE, header.flags, header.method as u16]
                .map(u16::to_le_bytes)
                .concat()[..],
            &[header.dos_time, header.crc32, field(data_size)?, field(header.size)?]
                .map(u32::to_le_bytes)
                .concat(),
            &(header.name.len() as u16).to_le_bytes(),
        ]
        .concat();
        let extra = self.padding(&header);
        let extra_length = (extra.len() as u16).to_le_bytes();
        let local =
            [&LOCAL_HEADER.to_le_bytes()[..], &common, &extra_length, header.name, &extra].concat();
        // The zeros: no extra field, comment, disk number or attributes.
        let central: [&[u8]; _] = [
            &CENTRAL_HEADER.to_le_bytes(),
            &VERSION_WITH_DEFLATE.to_le_bytes(),
            &common,
            &[0; 12],
            &field(self.length)?.to_le_bytes(),
            header.name,
        ];
        self.directory.extend(central.concat());
        self.length += local.len() as u64 + data_size;
        self.runs.push(local.into());
        self.runs.extend(data);
        Ok(())
    }

    /// The extra field that puts a stored entry's data where Android can map it.
    fn padding(&self, header: &Header) -> Vec<u8> {
        let alignment = match header.method {
            Method::Deflated => return Vec::new(),
            Method::Stored if header.name.ends_with(b".so") => PAGE_SIZE as u16,
            Method::Stored => 4,
        };
        let start = self.length + LOCAL_HEADER_SIZE + header.name.len() as u64;
        let length = ((start + 6).next_multiple_of(alignment.into()) - start) as u16;
        let mut extra = [ALIGNMENT_FIELD, length - 4, alignment].map(u16::to_le_bytes).concat();
        extra.resize(length.into(), 0);
        extra
    }

    /// Everything before the directory, in order.
    pub fn body(&self) -> Vec<&[u8]> {
        self.runs.iter().map(AsRef::as_ref).collect()
    }

    pub fn directory(&self) -> &[u8] {
        &self.directory
    }

    /// The end record, for a directory that starts `gap` bytes after the body.
    pub fn end_record(&self, gap: usize) -> Result<Vec<u8>> {
        let offset = self.length + gap as u64;
        let size = self.directory.len() as u64;
        field(offset + size)?;
        let parts: [&[u8]; _] = [
            &END_RECORD.to_le_bytes(),
            &[0, 0, self.count, self.count].map(u16::to_le_bytes).concat(),
            &[field(size)?, field(offset)?].map(u32::to_le_bytes).concat(),
            &[0; 2],
        ];
        Ok(parts.concat())
    }
}
