//! Builds the archives that registries serve.

use std::io::{Cursor, Write};

/// A path and its bytes. `name -> target` is a link.
pub type Member<'a> = (&'a str, &'a [u8]);

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o755);
        match path.split_once(" -> ") {
            Some((link, target)) => {
                header.set_entry_type(tar::EntryType::Symlink);
                builder.append_link(&mut header, link, target).unwrap();
            }
            None => builder.append_data(&mut header, path, *bytes).unwrap(),
        }
    }
    builder.into_inner().unwrap()
}

pub fn tar_gz(members: &[Member]) -> Vec<u8> {
    gzip(&tar(members))
}

pub fn zip(members: &[Member]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in members {
        writer.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn deb(members: &[Member]) -> Vec<u8> {
    deb_with_control("", members)
}

pub fn deb_with_control(control: &str, members: &[Member]) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    for (name, bytes) in [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", tar_gz(&[("control", control.as_bytes())])),
        ("data.tar.gz", tar_gz(members)),
    ] {
        builder.append(&ar::Header::new(name.into(), bytes.len() as u64), &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Bytes that do not compress, the same every time.
pub fn noise(length: usize) -> Vec<u8> {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let words = std::iter::repeat_with(|| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state.to_le_bytes()
    });
    words.flatten().take(length).collect()
}
