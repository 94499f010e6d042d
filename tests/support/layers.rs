//! Writes an image's layers from lines of text, and reads a staged root back.

use std::{collections::BTreeMap, fs, io::Read};

use tar::EntryType;

use super::{Sandbox, sha256};

/// `a/` is a folder, `a -> b` a link, `a => b` a hard link, `a|` a pipe and `a%` a device. A file
/// holds what follows `=`. `a*` is executable, setuid and another user's.
pub fn layer(lines: &[impl AsRef<str>]) -> Vec<u8> {
    let members = lines.iter().map(|line| match line.as_ref().split_once('=') {
        Some((name, text)) if !text.starts_with('>') => (name, text.as_bytes()),
        _ => (line.as_ref(), &b""[..]),
    });
    layer_of(&Vec::from_iter(members))
}

/// Like `layer`, with each file's bytes beside its line.
pub fn layer_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (line, bytes) in members {
        let name = line.trim_end_matches(['*', '|', '%']);
        let (kind, name, target) = match (line.split_once(" -> "), line.split_once(" => ")) {
            (Some((name, target)), _) => (EntryType::Symlink, name, target),
            (_, Some((name, target))) => (EntryType::Link, name, target),
            _ if line.ends_with('/') => (EntryType::Directory, name, ""),
            _ if line.ends_with('|') => (EntryType::Fifo, name, ""),
            _ if line.ends_with('%') => (EntryType::Char, name, ""),
            _ => (EntryType::Regular, name, ""),
        };
        // The crate's setters refuse the names that a damaged image has.
        let fields = [("path", name.as_bytes()), ("linkpath", target.as_bytes())];
        builder.append_pax_extensions(fields.into_iter().filter(|it| !it.1.is_empty())).unwrap();
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(match kind {
            _ if line.ends_with('*') => 0o4750,
            EntryType::Directory => 0o755,
            _ => 0o600,
        });
        header.set_uid(if line.ends_with('*') { 1000 } else { 0 });
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

#[derive(Debug, Clone, PartialEq)]
pub enum Found {
    Folder,
    /// An ELF file in the library folder is always executable.
    File {
        sha256: String,
        is_executable: bool,
    },
    Link(String),
}

/// A file system, by absolute path.
#[derive(Default)]
pub struct Files(pub BTreeMap<String, Found>);

impl Files {
    /// The root that is staged in jniLibs. It must hold no owner and no special mode.
    pub fn staged(sandbox: &Sandbox, abi: &str) -> Files {
        let mut files = Files::default();
        for end in [".tar", "-own.tar"] {
            let path = sandbox.path(&format!("jniLibs/jnipack-{abi}{end}"));
            let Ok(file) = fs::File::open(path) else { continue };
            for entry in tar::Archive::new(file).entries().unwrap() {
                let mut entry = entry.unwrap();
                let path = format!("/{}", entry.path().unwrap().display());
                let (mode, owner) = (entry.header().mode().unwrap(), entry.header().uid().unwrap());
                assert!(matches!((mode, owner), (0o644 | 0o755, 0)), "{path}");
                let file = |bytes: &[u8]| Found::File {
                    sha256: sha256(bytes),
                    is_executable: mode == 0o755,
                };
                let found = match entry.header().entry_type() {
                    EntryType::Directory => Found::Folder,
                    EntryType::Symlink => {
                        let target = entry.link_name().unwrap().unwrap().display().to_string();
                        match target.split_once(".jnipack-libs/") {
                            Some((_, name)) => {
                                file(&sandbox.read(&format!("jniLibs/{abi}/{name}")))
                            }
                            None => Found::Link(target),
                        }
                    }
                    kind => {
                        assert_eq!(kind, EntryType::Regular, "{path}");
                        let mut bytes = Vec::new();
                        entry.read_to_end(&mut bytes).unwrap();
                        file(&bytes)
                    }
                };
                files.0.insert(path.trim_end_matches('/').to_owned(), found);
            }
        }
        files
    }

    /// Where a path leads, whether or not anything is there. None if its links loop.
    pub fn follow(&self, path: &str) -> Option<String> {
        let mut ahead: Vec<_> = path.rsplit('/').collect();
        let mut here = Vec::new();
        let mut links = 0..40;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => _ = here.pop(),
                name => here.push(name),
            }
            if let Some(Found::Link(target)) = self.0.get(&format!("/{}", here.join("/"))) {
                links.next()?;
                here.truncate(if target.starts_with('/') { 0 } else { here.len() - 1 });
                ahead.extend(target.rsplit('/'));
            }
        }
        Some(format!("/{}", here.join("/")))
    }

    pub fn open(&self, path: &str) -> Option<&Found> {
        self.0.get(&self.follow(path)?)
    }

    pub fn holds(&self, path: &str, bytes: impl AsRef<[u8]>) -> bool {
        matches!(self.open(path), Some(Found::File { sha256: found, .. }) if *found == sha256(bytes))
    }

    /// The paths below a folder, from that folder.
    pub fn below(&self, folder: &str) -> Vec<&str> {
        self.0.keys().filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/')).collect()
    }
}
