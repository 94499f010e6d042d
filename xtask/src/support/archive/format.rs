//! Detects an archive's format from its first bytes, and undoes its compression.

use std::io::{self, BufRead, Cursor, Read};

use ruzstd::decoding::{
    BlockDecodingStrategy, FrameDecoder,
    errors::{FrameDecoderError, ReadFrameHeaderError},
};

use super::errors::{over_limit, unreadable, unsupported};
use crate::support::error::{Error, Result};

pub(super) const TAR_BLOCK: usize = 512;
/// `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY: u64 = 72 << 20;
/// The most that `zstd` itself takes without `--long`.
const MAX_ZSTD_WINDOW: u64 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Zip,
    Deb,
    Gzip,
    Xz,
    Zstd,
    Tar,
    Unsupported(&'static str),
}

/// Whether `start` is a tar header, judged by its checksum since version 7 has no magic.
fn is_tar_header(start: &[u8]) -> bool {
    let Some(block) = start.get(..TAR_BLOCK) else { return false };
    let summed = block[..148].iter().chain(b"        ").chain(&block[156..]);
    let sum: u32 = summed.map(|byte| u32::from(*byte)).sum();
    tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == sum)
}

impl Format {
    pub fn of(start: &[u8]) -> Option<Format> {
        use Format::*;
        Some(match start {
            // Test for tar first: it starts with a file's name, which may look like any magic.
            _ if is_tar_header(start) => Tar,
            [b'P', b'K', ..] => Zip,
            _ if start.starts_with(b"!<arch>\ndebian") => Deb,
            [0x1f, 0x8b, ..] => Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Unsupported("bzip2"),
            [b'L', b'Z', b'I', b'P', ..] => Unsupported("lzip"),
            [0x5d, 0, 0, ..] => Unsupported("lzma"),
            [0x1f, 0x9d, ..] => Unsupported("compress (.Z)"),
            [0x89, b'L', b'Z', b'O', ..] => Unsupported("lzop"),
            [0x04, 0x22, 0x4d, 0x18, ..] => Unsupported("lz4"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Unsupported("7z"),
            [b'R', b'a', b'r', b'!', 0x1a, ..] => Unsupported("RAR"),
            [0xed, 0xab, 0xee, 0xdb, ..] => Unsupported("RPM"),
            [b'0', b'7', b'0', b'7', b'0', ..] => Unsupported("cpio"),
            [b'A', b'D', b'B', b'.' | b'd' | b'c', ..] => Unsupported("Alpine version 3"),
            _ if start.get(257..262) == Some(b"ustar") => Tar,
            _ => return None,
        })
    }
}

/// Whether a file's first 512 bytes show an archive, even one in an unsupported format.
pub fn is_archive(start: &[u8]) -> bool {
    Format::of(start).is_some()
}

/// A stream, with its first block read ahead.
type Peeked<R> = io::Chain<Cursor<Vec<u8>>, R>;

fn peek<R: Read>(mut stream: R) -> Result<Peeked<R>> {
    let mut start = Vec::new();
    stream.by_ref().take(TAR_BLOCK as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok(Cursor::new(start).chain(stream))
}

fn first_block<R>(stream: &Peeked<R>) -> &[u8] {
    stream.get_ref().0.get_ref()
}

/// Decompresses a stream. One that is not compressed is passed on as it is.
pub fn decompress<'a>(stream: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
    let stream = peek(stream)?;
    Ok(match Format::of(first_block(&stream)) {
        Some(Format::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        Some(Format::Xz) => {
            let decoder = liblzma::stream::Stream::new_stream_decoder(
                MAX_XZ_MEMORY,
                liblzma::stream::CONCATENATED,
            );
            Box::new(liblzma::read::XzDecoder::new_stream(
                stream,
                decoder.map_err(std::io::Error::from)?,
            ))
        }
        Some(Format::Zstd) => Box::new(ZstdFrames::new(stream)),
        Some(Format::Unsupported(name)) => return Err(unsupported(name)),
        _ => Box::new(stream),
    })
}

/// The tar archive in a stream that may be compressed.
pub fn tar_stream<'a>(stream: impl BufRead + 'a) -> Result<impl Read + 'a> {
    let stream = peek(stream)?;
    let outer = Format::of(first_block(&stream));
    let inner = peek(decompress(stream)?)?;
    let is_empty_tar = first_block(&inner) == [0; TAR_BLOCK];
    let compression = match outer {
        _ if is_empty_tar || Format::of(first_block(&inner)) == Some(Format::Tar) => {
            return Ok(inner);
        }
        Some(Format::Gzip) => "gzip",
        Some(Format::Xz) => "xz",
        Some(Format::Zstd) => "zstd",
        _ => {
            return Err(Error::usage("it is not a tar, zip or deb archive")
                .hint("check the source, or remove `member` to take the file as it is"));
        }
    };
    Err(Error::usage(format!("a lone {compression} file, with no tar inside, is not supported"))
        .hint("decompress it yourself and use `path`"))
}

/// Every frame of a zstd stream; the crate's own reader stops after the first.
struct ZstdFrames<R> {
    source: R,
    decoder: FrameDecoder,
}

impl<R: BufRead> ZstdFrames<R> {
    fn new(source: R) -> Self {
        let mut decoder = FrameDecoder::new();
        decoder.set_max_window_size(MAX_ZSTD_WINDOW);
        ZstdFrames { source, decoder }
    }

    fn start_frame(&mut self) -> io::Result<()> {
        use FrameDecoderError::{ReadFrameHeaderError as Header, WindowSizeTooBig};
        match self.decoder.reset(&mut self.source) {
            Err(Header(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                io::copy(&mut self.source.by_ref().take(length.into()), &mut io::sink()).map(drop)
            }
            Err(WindowSizeTooBig { .. }) => Err(over_limit("its zstd window is too large").into()),
            started => started.map_err(io::Error::other),
        }
    }
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.decoder
                    .decode_blocks(&mut self.source, one_block)
                    .map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.decoder.read(buffer)
    }
}
