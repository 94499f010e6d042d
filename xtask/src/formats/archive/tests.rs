use std::io::{Cursor, Write};

use super::*;

/// `name -> target` is a link; any other entry holds its own name.
fn tar(entries: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for entry in entries {
        let mut header = tar::Header::new_gnu();
        if let Some((name, target)) = entry.split_once(" -> ") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            builder.append_link(&mut header, name, target).unwrap();
        } else {
            header.set_size(entry.len() as u64);
            builder.append_data(&mut header, entry, entry.as_bytes()).unwrap();
        }
    }
    builder.into_inner().unwrap()
}

fn zip() -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    writer.start_file("lib\\real", options).unwrap();
    writer.write_all(b"lib/real").unwrap();
    writer.add_symlink("lib/a", "real", options).unwrap();
    writer.finish().unwrap().into_inner()
}

fn deb(data: &[u8]) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    for (name, bytes) in [("debian-binary", &b"2.0\n"[..]), ("data.tar", data)] {
        builder.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

fn member(archive: &[u8], name: &str) -> Result<String> {
    let read = |content: &mut dyn Read| Ok(std::io::read_to_string(content)?);
    let taken = extract(&mut Cursor::new(archive), &[name], read)?;
    Ok(taken.members[&taken.listing.resolve(name)?].clone())
}

#[test]
fn links_are_followed() {
    for entries in [
        &["lib/a -> real", "lib/real"][..],
        &["lib/real", "lib/a -> real"],
        &["lib/real", "lib/a -> /lib/real"],
        &["lib/a -> ../../../lib/b", "lib/real", "lib/b -> ./real"],
        &["lib/real", "usr/a -> ../lib/real", "lib/a -> ../dir/a", "dir -> usr"],
        &["lib/a", "lib/real", "lib/a -> real"],
    ] {
        assert_eq!(member(&tar(entries), "lib/a").unwrap(), "lib/real", "{entries:?}");
        assert_eq!(member(&deb(&tar(entries)), "lib/a").unwrap(), "lib/real", "{entries:?}");
    }
    assert_eq!(member(&zip(), "lib/a").unwrap(), "lib/real");
}

#[test]
fn bad_links_are_explained() {
    for (entries, words) in [
        (&["a -> b", "b -> a"][..], "leads back to itself"),
        (&["a -> /etc/passwd"], "a link to `etc/passwd`, which the archive does not hold"),
    ] {
        assert!(member(&tar(entries), "a").unwrap_err().message.contains(words));
    }
}

#[test]
fn limits_are_refused_from_the_header() {
    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("a").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let long_name = [header(tar::EntryType::GNULongName, 1 << 30), vec![b'a'; 2 << 20]].concat();
    for (archive, words) in [
        (header(tar::EntryType::Regular, 5 << 30), "`a` has 5.0 GiB, more than 4.0 GiB"),
        (long_name, "a header is longer than 1.0 MiB"),
        (header(tar::EntryType::Directory, 0).repeat(100_001), "more than 100000 entries"),
        (header(tar::EntryType::Regular, 100), "not the size that it declares"),
    ] {
        let error = member(&archive, "b").unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

proptest::proptest! {
    #![proptest_config(crate::formats::seeded())]
    #[test]
    fn damage_is_never_blamed_on_the_machine(
        kind in 0..3usize,
        edits in proptest::collection::vec((0..1800usize, 0..=255u8), 1..6),
        keep in 0..4000usize,
    ) {
        let plain = tar(&["lib/a -> real", "lib/real"]);
        let mut archive = [deb(&plain), plain, zip()][kind].clone();
        for (at, byte) in edits {
            let at = at % archive.len();
            archive[at] = byte;
        }
        archive.truncate(keep);
        let size = |content: &mut dyn Read| Ok(std::io::copy(content, &mut std::io::sink())?);
        if let Err(error) = extract(&mut Cursor::new(archive), &["lib/a"], size) {
            assert_ne!(error.kind.exit_code(), 3, "{error}");
        }
    }
}
