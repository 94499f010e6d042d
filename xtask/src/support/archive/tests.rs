use std::io::{Cursor, Write};

use super::*;

/// `name -> target` is a link and `name => target` a hard one. Any other entry holds its own text,
/// and is named by the part before a `#`.
fn tar(entries: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for entry in entries {
        let mut header = tar::Header::new_gnu();
        if let Some((name, target)) = entry.split_once(" -> ") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            builder.append_link(&mut header, name, target).unwrap();
        } else if let Some((name, target)) = entry.split_once(" => ") {
            header.set_entry_type(tar::EntryType::Link);
            header.set_size(0);
            builder.append_link(&mut header, name, target).unwrap();
        } else {
            let name = entry.split('#').next().unwrap();
            header.set_size(entry.len() as u64);
            builder.append_data(&mut header, name, entry.as_bytes()).unwrap();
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
fn a_member_is_what_tar_would_leave() {
    for (entries, name, content) in [
        (&["a#1", "a#2"][..], "a", "a#2"),
        (&["a#1", "a => a"], "a", "a#1"),
        (&["a#1", "b => a", "a#2"], "b", "a#1"),
        (&["a#1", "b => a", "a#2"], "a", "a#2"),
        (&["z#1", "b => z", "c => b"], "c", "z#1"),
        (&["d/x", "e/x", "d/l -> x", "e/l => d/l"], "e/l", "e/x"),
        (&["usr/a", "dir -> usr", "dir/a#2"], "usr/a", "dir/a#2"),
        (&["PKGBUILD"], "PKGBUILD", "PKGBUILD"),
    ] {
        assert_eq!(member(&tar(entries), name).unwrap(), content, "{entries:?}");
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_part_of_a_compressed_stream_is_read() {
    let zstd = |bytes: &[u8]| {
        ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
    };
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec();
    let plain = tar(&["a", "b"]);
    let (first, second) = plain.split_at(300);
    for parts in [
        vec![gzip(first), gzip(second)],
        vec![zstd(first), zstd(second)],
        vec![skippable.clone(), zstd(first), skippable, zstd(second)],
    ] {
        assert_eq!(member(&parts.concat(), "b").unwrap(), "b");
    }
}

#[test]
fn a_version_7_tar_is_read() {
    let mut header = tar::Header::new_old();
    header.set_size(2);
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, "a", &b"v7"[..]).unwrap();
    assert_eq!(member(&builder.into_inner().unwrap(), "a").unwrap(), "v7");
}

#[test]
fn other_formats_are_refused_by_name() {
    let mut sparse = tar::Builder::new(Vec::new());
    sparse.append_pax_extensions([("GNU.sparse.name", &b"a"[..])]).unwrap();
    sparse.get_mut().extend(tar(&["GNUSparseFile.0/a"]));
    for (archive, name) in [
        (b"BZh91AY&SY".to_vec(), "bzip2"),
        (deb(b"\x5d\0\0\x80\0"), "lzma"),
        (gzip(b"\x7fELF"), "lone gzip file"),
        (tar(&["metadata.json", "pkg-a-1.tar.zst"]), ".conda"),
        (sparse.into_inner().unwrap(), "pax sparse"),
    ] {
        let message = member(&archive, "a").unwrap_err().message;
        assert!(message.contains(name) && message.contains("not supported"), "{message}");
    }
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

fn layer_paths(blob: &[u8], totals: &super::LayerTotals) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    super::walk_layer(blob, totals, &mut |path, _, _| {
        paths.push(path);
        Ok(())
    })?;
    Ok(paths)
}

#[test]
fn the_layers_of_an_image_share_its_limits() {
    let totals = super::LayerTotals::new(3);
    assert_eq!(layer_paths(&tar(&["a", "b"]), &totals).unwrap(), ["a", "b"]);
    let error = layer_paths(&tar(&["c", "d"]), &totals).unwrap_err();
    assert!(error.message.contains("more than 3 entries"), "{error}");
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded())]
    #[test]
    fn a_damaged_layer_is_an_error_or_has_the_digest_of_what_it_holds(
        is_compressed: bool,
        at in 0..4000usize,
        keep in 0..4000usize,
    ) {
        let plain = tar(&["lib/a -> real", "lib/real"]);
        let whole = if is_compressed { gzip(&plain) } else { plain.clone() };
        let mut blob = whole.clone();
        // The first ten bytes of gzip hold a time and a system, which say nothing of the tar.
        blob[10 + at % (whole.len() - 10)] ^= 1;
        blob.truncate(keep);
        match super::walk_layer(&blob[..], &super::LayerTotals::new(9), &mut |_, _, _| Ok(())) {
            // Another deflate stream may give the same bytes, so a second decoder judges.
            Ok(digest) if is_compressed => {
                let mut decoded = Vec::new();
                std::io::copy(&mut flate2::read::GzDecoder::new(&blob[..]), &mut decoded).unwrap();
                assert_eq!(digest, crate::support::digest::Sha256::of(&decoded));
            }
            Ok(digest) => assert_ne!(digest, crate::support::digest::Sha256::of(&plain)),
            Err(error) => assert_ne!(error.kind.exit_code(), 3, "{error}"),
        }
    }
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded())]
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
