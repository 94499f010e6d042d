//! glibc's /etc/ld.so.cache. It lists only what the loader would find without it, so it changes no
//! program's libraries. `ldconfig -p` and Python's `find_library` read it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::libraries::{is_library_name, soname};
use crate::{
    android::names::Abi,
    support::{error::Result, paths::split},
    tree::{
        nodes::{Node, Nodes},
        staged::is_staged,
    },
};

const PATH: &str = "/etc/ld.so.cache";
const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_SIZE: usize = 48;
const ENTRY_SIZE: usize = 24;
const LITTLE_ENDIAN: u32 = 2;

/// Adds the cache. A root without glibc's folder needs none.
pub fn supply(abi: Abi, nodes: &mut Nodes) -> Result<()> {
    let own_folder = format!("/lib/{}-linux-gnu", abi.arch());
    let owner = nodes.resolve(&own_folder).and_then(|placed| placed.installer());
    let Some(owner) = owner.filter(|_| nodes.get(PATH).is_none()) else { return Ok(()) };
    let mut libraries = BTreeMap::new();
    for folder in [own_folder.as_str(), "/lib"] {
        for path in nodes.children(folder) {
            let name = split(&path).1;
            let file = nodes.file(&path).filter(|file| is_staged(abi, &path, file));
            let Some(file) = file.filter(|_| is_library_name(name) || name.starts_with("ld-"))
            else {
                continue;
            };
            // `libz.so.1` is listed, and the linker's `libz.so`, but not `libz.so.1.3`.
            let is_listed = soname(&file)?.is_none_or(|soname| {
                soname.as_str() == name
                    || name.ends_with(".so") && soname.as_str().starts_with(name)
            });
            if is_listed {
                libraries.entry(name.to_owned()).or_insert_with(|| format!("{folder}/{name}"));
            }
        }
    }
    nodes.supply(PATH, Node::Supplied(encode(abi, libraries)), owner)
}

/// One step of the loader's comparison of names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Character(u8),
    Number(u64),
}

fn pieces(name: &str) -> Vec<Piece> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let add_digit =
        |sum: u64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    runs.map(|run| match run[0] {
        b'0'..=b'9' => Piece::Number(run.iter().fold(0, add_digit)),
        character => Piece::Character(character),
    })
    .collect()
}

/// Encodes each name and its path. Entries are in descending order, for the loader's binary search.
fn encode(abi: Abi, libraries: BTreeMap<String, String>) -> Vec<u8> {
    let libc6_of_this_abi: u32 = match abi {
        Abi::Arm64 => 0x0a03,
        Abi::X86_64 => 0x0303,
    };
    let mut libraries = Vec::from_iter(libraries);
    libraries.sort_by_cached_key(|(name, _)| Reverse(pieces(name)));
    let strings_start = HEADER_SIZE + ENTRY_SIZE * libraries.len();
    let mut strings = String::new();
    let mut entries = Vec::new();
    for (name, path) in &libraries {
        let path_at = strings_start + strings.len();
        let name_at = path_at + path.len() - name.len();
        entries.extend([libc6_of_this_abi, name_at as u32, path_at as u32, 0, 0, 0]);
        strings.extend([path, "\0"]);
    }
    let header = [libraries.len() as u32, strings.len() as u32, LITTLE_ENDIAN, 0, 0, 0, 0];
    let numbers = header.into_iter().chain(entries).flat_map(u32::to_le_bytes);
    MAGIC.iter().copied().chain(numbers).chain(strings.into_bytes()).collect()
}

#[test]
fn names_are_ordered_as_the_loader_compares_them() {
    let ascending = ["libz.so", "libz.so.2", "libz.so.10", "libza.so", "libz3.so"];
    assert!(ascending.map(pieces).is_sorted());
}
