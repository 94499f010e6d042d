//! `apk` and `verify app.apk` on small files, with the zip crate as the independent reader.

mod agreement;
mod app;
mod assemble;
mod keys;
mod limits;
mod play;
mod root;
mod verify;

use std::io::{Cursor, Read, Write};

use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::support::{Sandbox, elf::Elf, keys::SigningKey, sha256};

const MANIFEST: &str = "AndroidManifest.xml";
const PROGRAM: &str = "lib/arm64-v8a/libtool.so";
const RECORD: &str = "assets/jnipack.json";
const SIGN: &str = "apk --base base.apk --out app.apk --key key.pk8 --cert key.der";

/// A name, whether it is stored, and the content.
type Entry = (String, bool, Vec<u8>);

fn entry(name: &str, is_stored: bool, content: impl Into<Vec<u8>>) -> Entry {
    (name.to_owned(), is_stored, content.into())
}

/// aapt2's manifest of `com.example.app`, with two of its values changed.
fn manifest(min_sdk: u8, extracts: bool) -> Vec<u8> {
    let mut bytes = include_bytes!("../../fixtures/apk/manifest.bin").to_vec();
    let mut set = |value: [u8; 8], data: [u8; 4]| {
        let at = memchr::memmem::find(&bytes, &value).unwrap();
        bytes[at + 4..at + 8].copy_from_slice(&data);
    };
    set([8, 0, 0, 0x10, 28, 0, 0, 0], [min_sdk, 0, 0, 0]);
    set([8, 0, 0, 0x12, 0xff, 0xff, 0xff, 0xff], [if extracts { 0xff } else { 0 }; 4]);
    bytes
}

fn base_entries() -> Vec<Entry> {
    vec![
        entry(MANIFEST, false, manifest(28, true)),
        entry("classes.dex", false, "dex\n".repeat(500)),
        entry("res/a.png", true, "pixels"),
        entry("resources.arsc", true, "table"),
    ]
}

fn zipped(entries: &[Entry], alignment: u16) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, is_stored, content) in entries {
        let method =
            if *is_stored { CompressionMethod::Stored } else { CompressionMethod::Deflated };
        let options = SimpleFileOptions::default().compression_method(method);
        writer.start_file(name, options.with_alignment(alignment)).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn unzipped(bytes: &[u8]) -> Vec<Entry> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).unwrap();
    let read = |index| {
        let (mut file, mut content) = (archive.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        let name = String::from_utf8(file.name_raw().to_vec()).unwrap();
        (name, file.compression() == CompressionMethod::Stored, content)
    };
    (0..ZipArchive::new(Cursor::new(bytes)).unwrap().len()).map(read).collect()
}

/// `entries` with `new` in place of any of that name.
fn with(mut entries: Vec<Entry>, new: Entry) -> Vec<Entry> {
    entries.retain(|(name, ..)| *name != new.0);
    entries.push(new);
    entries
}

/// Text that deflates to about half.
/// The entries as an app bundle's base module, with `config` in hex as its configuration.
fn app_bundle(entries: &[Entry], config: &str) -> Vec<u8> {
    app_bundle_for(36, entries, config)
}

fn app_bundle_for(target_sdk: u8, entries: &[Entry], config: &str) -> Vec<u8> {
    let in_module = |(name, _, bytes): &Entry| entry(&format!("base/{name}"), false, &bytes[..]);
    let mut entries: Vec<_> = entries.iter().map(in_module).collect();
    let mut manifest = include_bytes!("../../fixtures/apk/bundle-manifest.pb").to_vec();
    let compiled_target = memchr::memmem::find(&manifest, &[0x3a, 2, 0x30, 34]).unwrap();
    manifest[compiled_target + 3] = target_sdk;
    entries.push(entry("base/manifest/AndroidManifest.xml", false, manifest));
    entries.push(entry("BundleConfig.pb", false, hex::decode(config).unwrap()));
    zipped(&entries, 1)
}

/// The configuration of a bundle whose libraries are extracted.
const EXTRACTS: &str = "12021200";

fn filler(size: usize) -> Vec<u8> {
    let words: Vec<_> = (0..997).map(|n: u32| sha256(n.to_le_bytes())).collect();
    let word = |n: usize| &words[n * n / 7 % words.len()].as_bytes()[n % 50..];
    (0..).flat_map(word).copied().take(size).collect()
}

/// A staged program of about `size` bytes with its loader and a library, a base and a key.
fn project(size: usize) -> Sandbox {
    let program = Elf::program().needs("libz.so.1").payload(filler(size));
    let sandbox = Sandbox::with_files(&[
        ("libtool.so", &program.build(), ""),
        ("libldmusl.so", &Elf::loader().build(), ""),
        ("libzlib.so", &Elf::library("libz.so.1").build(), "provides = [\"libz.so.1\"]"),
    ]);
    sandbox.run("fetch").success();
    sandbox.write("base.apk", zipped(&base_entries(), 1));
    use_key(&sandbox, &SigningKey::ec("Test"));
    sandbox
}

fn use_key(sandbox: &Sandbox, key: &SigningKey) {
    sandbox.write("key.pk8", &key.pkcs8);
    sandbox.write("key.der", &key.certificate);
}
