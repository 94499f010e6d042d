//! Searches a file for the names by which it could open or execute others.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::elf::is_elf;

/// What starts a part that a program fills in as it runs.
const PLACEHOLDERS: &[u8] = b"%${";
const QUOTES: &[u8] = b"\"'`";
/// A DFA is the quickest, and takes too long to build for more names.
const MOST_FOR_DFA: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Command(String),
    /// A library's name up to `.so`.
    Library(String),
    /// The same up to its version, or to where a family's names differ, as in `libnss_`.
    LibraryStart(String),
    /// The same without `lib`, as `find_library` and its like take it.
    ShortLibrary(String),
    Folder(String),
    Symbol(&'static str),
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte)
}

/// Whether a shell's default comes next, as in `${PAGER:-less}`, whose `-` is no part of the name.
fn follows_variable(text: &[u8]) -> bool {
    let [start @ .., b'-' | b'+'] = text else { return false };
    let start = start.strip_suffix(b":").unwrap_or(start);
    let name = start.iter().rev().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_');
    start[..start.len() - name.count()].ends_with(b"${")
}

impl Name {
    /// The names of a library with this file name.
    pub fn of_library(file_name: &str) -> Vec<Name> {
        let Some((stem, _)) = file_name.split_once(".so") else { return Vec::new() };
        let families = stem.match_indices(['_', '-']).map(|(at, _)| &stem[..=at]);
        let unversioned = stem.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
        let starts =
            families.chain([unversioned]).filter(|it| it.len() > "lib".len() && *it != stem);
        let short = stem.strip_prefix("lib").filter(|it| !it.is_empty());
        let mut names = vec![Name::Library(stem.into())];
        names.extend(starts.map(|start| Name::LibraryStart(start.into())));
        names.extend(short.map(|short| Name::ShortLibrary(short.into())));
        names
    }

    fn text(&self) -> &str {
        match self {
            Name::Command(text)
            | Name::Library(text)
            | Name::LibraryStart(text)
            | Name::ShortLibrary(text)
            | Name::Folder(text) => text,
            Name::Symbol(text) => text,
        }
    }

    /// A linker stores a string as the tail of a longer one, so in ELF anything may come before it.
    fn fits(&self, before: u8, after: u8, is_elf: bool) -> bool {
        let ends_here = after == 0 || QUOTES.contains(&after) || PLACEHOLDERS.contains(&after);
        match self {
            Name::Command(_) => !is_in_word(after) && (!is_in_word(before) || is_elf && after == 0),
            Name::Library(_) => ends_here || after == b'.',
            Name::LibraryStart(_) => ends_here,
            Name::ShortLibrary(_) => !is_elf && QUOTES.contains(&before) && after == before,
            Name::Folder(_) => !is_in_word(after),
            Name::Symbol(_) => is_elf && after == 0,
        }
    }
}

pub struct Search<'a> {
    names: Vec<&'a Name>,
    automaton: AhoCorasick,
}

impl<'a> Search<'a> {
    pub fn new(names: Vec<&'a Name>) -> Self {
        let kind = (names.len() <= MOST_FOR_DFA).then_some(AhoCorasickKind::DFA);
        let automaton = AhoCorasick::builder().kind(kind).build(names.iter().map(|it| it.text()));
        Search { names, automaton: automaton.expect("a root has too few names to overflow it") }
    }

    /// The names that an ELF file or a text holds, each once. Other data holds none.
    pub fn find(&self, bytes: &[u8]) -> Vec<&'a Name> {
        let is_elf = is_elf(bytes);
        if !is_elf && bytes[..bytes.len().min(512)].contains(&0) {
            return Vec::new();
        }
        let mut found = std::collections::BTreeSet::new();
        for hit in self.automaton.find_overlapping_iter(bytes) {
            let [before, after] =
                [hit.start().wrapping_sub(1), hit.end()].map(|at| *bytes.get(at).unwrap_or(&0));
            let before = if follows_variable(&bytes[..hit.start()]) { b' ' } else { before };
            if self.names[hit.pattern()].fits(before, after, is_elf) {
                found.insert(hit.pattern());
            }
        }
        found.into_iter().map(|pattern| self.names[pattern]).collect()
    }
}

#[test]
fn a_name_counts_only_where_a_program_could_use_it() {
    let mut names = [Name::of_library("libnss_dns.so.2"), Name::of_library("libz.so.1")].concat();
    names.extend(Name::of_library("libx264.so.1"));
    names.push(Name::Command("tar".into()));
    let search = Search::new(names.iter().collect());
    for (bytes, expected) in [
        (&b"tar xf a"[..], "tar"),
        (b"run(['/bin/tar'])", "tar"),
        (b"${TAR:-tar} xf a", "tar"),
        (b"${MY_TAR-tar} xf a", "tar"),
        (b"${TAR:-gnu-tar} --tar ${A}-tar", ""),
        (b"start ustar tar.gz z libzstd.so libx.so", ""),
        (b"find_library('z')", "z"),
        (b"\x7fELF\0ustar\0", "tar"),
        (b"\x7fELF\0libnss_%s.so\0'z'", "libnss_"),
        (b"\x7fELF\0libnss_files.so\0libz.so.%d\0", "libz"),
        (b"\x89PNG\0 tar ", ""),
    ] {
        let mut found = Vec::from_iter(search.find(bytes).into_iter().map(Name::text));
        found.dedup();
        assert_eq!(found.join(" "), expected, "{}", bytes.escape_ascii());
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn any_library_is_found_by_its_own_file_name(stem in "lib[a-z_0-9.-]{1,8}", rest in "[ -~]{0,9}") {
        let file_name = format!("{stem}.so.1");
        let names = Name::of_library(&file_name);
        let found = Search::new(names.iter().collect()).find(format!("{rest}{file_name}").as_bytes());
        proptest::prop_assert!(!found.is_empty());
    }
}
