//! Writes what aapt2 would compile: binary XML, and a table of resources.

pub mod table;
pub mod xml;

#[derive(Clone, Copy)]
enum Chunk {
    StringPool = 0x001,
    Table = 0x002,
    Document = 0x003,
    StartNamespace = 0x100,
    EndNamespace = 0x101,
    StartElement = 0x102,
    EndElement = 0x103,
    ResourceMap = 0x180,
    Package = 0x200,
    Type = 0x201,
    TypeSpec = 0x202,
}

#[derive(Clone, Copy)]
enum ValueType {
    Reference = 0x01,
    Text = 0x03,
    Float = 0x04,
    Dimension = 0x05,
    Fraction = 0x06,
    Number = 0x10,
    Bits = 0x11,
    Flag = 0x12,
    Colour = 0x1c,
}

impl ValueType {
    /// The word before a value's data, which also holds the size of both.
    fn word(self) -> u32 {
        (self as u32) << 24 | 8
    }
}

/// A resource of the app's, or of Android's.
#[derive(Debug, Clone, Copy)]
pub struct ResourceId(pub u32);

/// Each string must be under 32,768 UTF-16 units.
fn string_pool(strings: &[&str]) -> Vec<u8> {
    let mut offsets = Vec::new();
    let mut data = Vec::new();
    for text in strings {
        offsets.push(data.len() as u32);
        let units = [text.encode_utf16().count() as u16].into_iter().chain(text.encode_utf16());
        data.extend(units.chain([0]).flat_map(u16::to_le_bytes));
    }
    data.resize(data.len().next_multiple_of(4), 0);
    let count = strings.len() as u32;
    // No styles and no flags, which means UTF-16.
    chunk(Chunk::StringPool, &[count, 0, 0, 28 + 4 * count, 0], &[words(&offsets), data].concat())
}

fn chunk(kind: Chunk, header: &[u32], body: &[u8]) -> Vec<u8> {
    let header_size = 8 + 4 * header.len() as u32;
    let start = words(&[header_size << 16 | kind as u32, header_size + body.len() as u32]);
    [&start, &words(header), body].concat()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
