//! How the store keeps a compressed library: its pieces in any order, then an index of them.
//!
//! The index is a row for each piece (u64 offset, u32 length, u32 checksum), the u32 number of rows,
//! and a mark that holds the format's version. Integers are little-endian.

use std::ops::Range;

use crate::support::cursor::Cursor;

const MARK: &[u8] = b"jnipack deflate pieces 1";
const ROW_SIZE: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row {
    pub range: Range<usize>,
    /// See `checksum`.
    pub checksum: u32,
}

/// The CRC-32 of the original bytes followed by their piece. It notices both a damaged piece and a
/// sound one that stands for other bytes.
pub fn checksum(original_crc32: u32, piece: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(original_crc32);
    hasher.update(piece);
    hasher.finalize()
}

pub fn write(rows: &[Row]) -> Vec<u8> {
    let mut index = Vec::new();
    for Row { range, checksum } in rows {
        index.extend((range.start as u64).to_le_bytes());
        index.extend([range.len() as u32, *checksum].map(u32::to_le_bytes).concat());
    }
    [&index[..], &(rows.len() as u32).to_le_bytes(), MARK].concat()
}

/// None unless `file` has this format and every row lies inside it.
pub fn read(file: &[u8]) -> Option<Vec<Row>> {
    let (rest, count) = file.strip_suffix(MARK)?.split_last_chunk()?;
    let index_size = (u32::from_le_bytes(*count) as usize).checked_mul(ROW_SIZE)?;
    let (pieces, index) = rest.split_at(rest.len().checked_sub(index_size)?);
    let row = |mut row: Cursor| {
        let start = usize::try_from(row.u64()?).ok()?;
        let range = start..start.checked_add(row.u32()? as usize)?;
        (range.end <= pieces.len()).then_some(Row { range, checksum: row.u32()? })
    };
    index.chunks(ROW_SIZE).map(Cursor).map(row).collect()
}

#[test]
fn format_1_still_opens() {
    let file = include_bytes!("../../../../tests/fixtures/apk/pieces-1.bin");
    let rows = read(file).unwrap();
    assert!(file.ends_with(&write(&rows)));
    assert_eq!(rows[0].checksum, checksum(crc32fast::hash(b"first piece, "), &file[20..41]));
    let pieces = rows.iter().map(|row| &file[row.range.clone()]);
    let stream = super::join(pieces).collect::<Vec<_>>().concat();
    let text = std::io::read_to_string(flate2::bufread::DeflateDecoder::new(&stream[..]));
    assert_eq!(text.unwrap(), "first piece, second piece");
    assert!((0..file.len()).all(|length| read(&file[..length]).is_none()));
}
