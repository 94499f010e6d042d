//! Deflates a file as independent pieces that join into one stream, so that every core can work
//! on it and the result does not depend on how many there are.

mod final_block;
pub mod index;
mod libdeflate;

use std::{fmt, str::FromStr};

use libdeflater::Compressor;

use self::libdeflate::{Decompressor, compress, compressor};

/// Part of a cached library's name. It must rise whenever the same input would give other pieces, or
/// the APK would depend on what was cached.
pub const REVISION: u32 = 2;
pub const PIECE_SIZE: usize = 1 << 20;
/// An empty final block. Every piece ends with it, on a byte boundary, and so is a stream of its
/// own; the joined stream keeps only the last.
const END: [u8; 2] = [0x03, 0x00];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Level {
    Fast,
    #[default]
    Default,
    Smallest,
}

impl Level {
    const ALL: [Level; 3] = [Level::Fast, Level::Default, Level::Smallest];

    fn name(self) -> &'static str {
        match self {
            Level::Fast => "fast",
            Level::Default => "default",
            Level::Smallest => "smallest",
        }
    }

    /// The heap that one `Deflater` takes, rounded up.
    pub fn working_memory(self) -> usize {
        2 * PIECE_SIZE + if self == Level::Smallest { 10 << 20 } else { 1 << 20 }
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Level::ALL.into_iter().find(|level| level.name() == text);
        found.ok_or("use `fast`, `default` or `smallest`")
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The slices that, end to end, are `pieces` as one stream.
pub fn join<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a [u8]> {
    pieces.map(|piece| &piece[..piece.len() - END.len()]).chain([&END[..]])
}

/// Checks that a piece inflates to given bytes.
#[derive(Default)]
struct Checker {
    decompressor: Decompressor,
    inflated: Vec<u8>,
}

impl Checker {
    fn matches(&mut self, piece: &[u8], data: &[u8]) -> bool {
        self.inflated.resize(data.len(), 0);
        piece.ends_with(&END)
            && self.decompressor.fills(piece, &mut self.inflated)
            && self.inflated == data
    }
}

pub struct Deflater {
    compressor: Compressor,
    checker: Checker,
    piece: Vec<u8>,
}

impl Deflater {
    pub fn new(level: Level) -> Self {
        let compressor = compressor(match level {
            Level::Fast => 1,
            Level::Default => 5,
            Level::Smallest => 12,
        });
        Deflater { compressor, checker: Checker::default(), piece: Vec::new() }
    }

    /// `data`, which is at most `PIECE_SIZE` long, as a piece.
    pub fn piece(&mut self, data: &[u8]) -> &[u8] {
        compress(&mut self.compressor, data, &mut self.piece);
        if !final_block::reopen(&mut self.piece, data, &mut self.checker) {
            self.flush_with_zlib(data);
        }
        &self.piece
    }

    /// Compresses with zlib, which is slower and a little larger, but can stop on a byte boundary
    /// without ending the stream.
    fn flush_with_zlib(&mut self, data: &[u8]) {
        let mut zlib = flate2::Compress::new(flate2::Compression::best(), false);
        self.piece.clear();
        self.piece.reserve(data.len() + data.len() / 8 + 64);
        let flushed = zlib.compress_vec(data, &mut self.piece, flate2::FlushCompress::Sync);
        self.piece.extend(END);
        assert!(flushed.is_ok() && self.checker.matches(&self.piece, data), "deflate lost data");
    }
}

/// The stream of a small file, in one piece.
pub fn whole(data: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    libdeflate::compress(&mut libdeflate::compressor(7), data, &mut stream);
    stream
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::*;

    use super::*;
    use crate::support::mixed_bytes;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, ..crate::support::seeded() })]

        #[test]
        fn zlib_reads_joined_pieces(
            parts in prop::collection::vec(prop_oneof![mixed_bytes(40), mixed_bytes(9000)], 0..4),
            level in prop::sample::select(&Level::ALL[..]),
        ) {
            let mut deflater = Deflater::new(level);
            let pieces: Vec<_> = parts.iter().map(|part| deflater.piece(part).to_vec()).collect();
            let stream = join(pieces.iter().map(Vec::as_slice)).collect::<Vec<_>>().concat();
            let mut zlib = flate2::bufread::DeflateDecoder::new(&stream[..]);
            let mut inflated = Vec::new();
            zlib.read_to_end(&mut inflated).unwrap();
            assert!(inflated == parts.concat() && zlib.into_inner().is_empty());
        }
    }

    /// Compressed data is stored as it is, so the piece ends with another stream's final block.
    #[test]
    fn a_deflate_stream_inside_the_data_is_not_taken_for_the_final_block() {
        let text: String = (0..4000u64).map(|n| format!("{} ", n * n * n % 99_991)).collect();
        let mut inner = Vec::new();
        compress(&mut compressor(12), text.as_bytes(), &mut inner);
        let piece = Deflater::new(Level::Default).piece(&inner).to_vec();
        let mut inflated = Vec::new();
        flate2::bufread::DeflateDecoder::new(&piece[..]).read_to_end(&mut inflated).unwrap();
        assert_eq!(inflated, inner);
    }
}
