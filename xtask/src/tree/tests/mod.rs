mod cache;
#[cfg(target_os = "linux")]
mod hostile;
mod layout;
mod supplied;

use std::{collections::BTreeSet, fs, sync::Arc};

use tar::EntryType;

use super::{BuiltTree, InputKind, TreeInput, TreeOutput};
use crate::{
    android::names::Abi,
    checks::listing::RootEntry,
    support::{
        digest::Sha256,
        error::{Error, Result},
        events::{Events, Progress},
        store::Store,
    },
};

struct Silent;

impl Events for Silent {
    fn notice(&self, _: &str) {}
    fn status(&self, _: &str) {}
    fn progress(&self, _: &str, _: Option<u64>) -> Box<dyn Progress> {
        unreachable!("a tree downloads nothing")
    }
}

/// `a/` is a folder, `a -> b` a link, `a => b` a hard link, and `a*` is executable.
type Member<'a> = (&'a str, &'a [u8]);

/// Builds a tar with any names, even those that the `tar` crate's setters refuse.
fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (line, bytes) in members {
        let (kind, name, target) = match (line.split_once(" -> "), line.split_once(" => ")) {
            (Some((name, target)), _) => (EntryType::Symlink, name, target),
            (_, Some((name, target))) => (EntryType::Link, name, target),
            _ if line.ends_with('/') => (EntryType::Directory, *line, ""),
            _ => (EntryType::Regular, line.trim_end_matches('*'), ""),
        };
        let fields = [("path", name.as_bytes()), ("linkpath", target.as_bytes())];
        builder.append_pax_extensions(fields).unwrap();
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(if line.ends_with('*') { 0o4750 } else { 0o600 });
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Members with no bytes.
fn empty<'a>(lines: &[&'a str]) -> Vec<Member<'a>> {
    lines.iter().map(|line| (*line, &b""[..])).collect()
}

struct Fixture {
    inputs: Vec<TreeInput>,
    store: Store,
    folder: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(Some(&folder.path().join("cache")), Arc::new(Silent)).unwrap();
        Fixture { inputs: Vec::new(), store, folder }
    }

    fn input(&mut self, name: &str, bytes: &[u8], kind: InputKind) -> &mut TreeInput {
        let path = self.folder.path().join(self.inputs.len().to_string());
        fs::write(&path, bytes).unwrap();
        let sha256 = Some(Sha256::of(bytes));
        self.inputs.push(TreeInput { sha256, ..TreeInput::new(name.into(), path, kind) });
        self.inputs.last_mut().unwrap()
    }

    fn deb_with(&mut self, name: &str, control: &[Member], members: &[Member]) -> &mut TreeInput {
        let mut builder = ar::Builder::new(Vec::new());
        for (part, bytes) in [
            ("debian-binary", b"2.0\n".to_vec()),
            ("control.tar", tar(control)),
            ("data.tar", tar(members)),
        ] {
            builder.append(&ar::Header::new(part.into(), bytes.len() as u64), &bytes[..]).unwrap();
        }
        self.input(name, &builder.into_inner().unwrap(), InputKind::Debian(BTreeSet::new()))
    }

    fn deb(&mut self, name: &str, members: &[Member]) -> &mut TreeInput {
        self.deb_with(name, &[], members)
    }

    fn folder(
        &mut self,
        at: &str,
        member: Option<&str>,
        commands: &[[&str; 2]],
        bytes: &[u8],
    ) -> &mut TreeInput {
        let commands =
            commands.iter().map(|[name, path]| (name.parse().unwrap(), path.parse().unwrap()));
        let kind = InputKind::Folder {
            shape: if at.ends_with(".jar") { super::Shape::File } else { super::Shape::Archive },
            member: member.map(Into::into),
            at: at.parse().unwrap(),
            commands: commands.collect(),
        };
        self.input(at, bytes, kind)
    }

    fn try_build(&self) -> Result<BuiltTree> {
        let scratch = &self.folder.path().join("scratch");
        let output = TreeOutput {
            scratch,
            staged: &|_| None,
            writes_libraries: true,
            splits_archives: false,
        };
        super::build(Abi::Arm64, &self.inputs, &Default::default(), &self.store, output)
    }

    fn build(&self) -> BuiltTree {
        self.try_build().unwrap()
    }

    fn error(&self) -> Error {
        self.try_build().err().expect("the tree is refused")
    }
}

impl BuiltTree {
    /// The files and links, except the merged folders' links, in the notation of `Member`.
    fn lines(&self) -> Vec<String> {
        let listed = self.listing.entries.iter().filter(|(path, _)| !path.way_up().is_empty());
        let lines = listed.filter_map(|(path, entry)| match entry {
            RootEntry::Folder => None,
            RootEntry::File { is_executable: true, .. } => Some(format!("{path}*")),
            RootEntry::File { .. } => Some(path.to_string()),
            RootEntry::Link(target) => Some(format!("{path} -> {target}")),
            RootEntry::Elf(name) => Some(format!("{path} = {name}")),
        });
        lines.collect()
    }

    fn text(&self, path: &str) -> String {
        let (path, _) = self.listing.open(path).unwrap();
        let tar = fs::read(self.archives[0].1.path()).unwrap();
        let entries = crate::support::archive::plain_entries(&tar).unwrap();
        let entry = entries.iter().find(|entry| entry.path == path.as_str()[1..]).unwrap();
        String::from_utf8(entry.bytes.to_vec()).unwrap()
    }
}
