//! What a file that is not ELF is, by its first bytes.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foreign {
    Empty,
    LfsPointer,
    MacOs,
    Windows,
    Script,
    Zip,
    Gzip,
    Text,
    Data,
}

impl Foreign {
    pub fn of(bytes: &[u8]) -> Foreign {
        match bytes {
            [] => Foreign::Empty,
            // A Java class opens like a universal binary, but goes on with a version of 45 or more.
            [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 1..=8, ..] => {
                Foreign::MacOs
            }
            [b'M', b'Z', 0x90 | 0x78, 0, ..] => Foreign::Windows,
            [b'#', b'!', ..] => Foreign::Script,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Foreign::Zip,
            [0x1f, 0x8b, ..] => Foreign::Gzip,
            _ if bytes.starts_with(b"version https://git-lfs") => Foreign::LfsPointer,
            _ if bytes.iter().take(256).all(|byte| *byte >= b'\t') => Foreign::Text,
            _ => Foreign::Data,
        }
    }

    /// The system that it is native code for.
    pub fn system(self) -> Option<&'static str> {
        match self {
            Foreign::MacOs => Some("macOS"),
            Foreign::Windows => Some("Windows"),
            _ => None,
        }
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Foreign::Empty => "an empty file",
            Foreign::LfsPointer => "a Git LFS pointer",
            Foreign::MacOs => "a macOS build",
            Foreign::Windows => "a Windows build",
            Foreign::Script => "a script",
            Foreign::Zip => "a zip archive",
            Foreign::Gzip => "a gzip archive",
            Foreign::Text => "text",
            Foreign::Data => "data",
        })
    }
}
