//! `report` and `release`, on small bundles.

mod baseline;
mod budgets;
mod documents;
mod formats;
mod release;
mod sizes;

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    support::{Sandbox, elf::Elf},
    world::{kib_with_starter, starter},
};

/// Bytes that do not compress.
fn noise(length: usize) -> Vec<u8> {
    let block = |index: usize| hex::decode(crate::support::sha256(index.to_le_bytes())).unwrap();
    (0..).flat_map(block).take(length).collect()
}

const MANIFEST: &str = r#"
[[file]]
name = "libtool.so"
path = "input/tool"
version = "1.0.0"
license = "MIT"

[[runtime]]
name = "first"

[[runtime.file]]
name = "libldmusl.so"
path = "input/first"
version = "1.2.5"
license = "MIT"

[[runtime]]
name = "second"

[[runtime.file]]
name = "libldmusl.so"
path = "input/second"
version = "1.2.6"
license = "MIT"
"#;

/// `elf`, filled to exactly `size` bytes, of which `dense` do not compress.
fn sized(elf: Elf, size: usize, dense: usize) -> Vec<u8> {
    let mut payload = noise(dense);
    payload.resize(size - elf.build().len(), 0);
    elf.payload(payload).build()
}

/// A staged program of 100 KiB, with a loader of 20 KiB or, in the second runtime, 30 KiB.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("input/tool", sized(Elf::program(), 100 << 10, 40_000));
    sandbox.write("input/first", sized(Elf::loader(), 20 << 10, 5_000));
    sandbox.write("input/second", sized(Elf::loader(), 30 << 10, 6_000));
    sandbox.write("jnipack.toml", MANIFEST);
    sandbox.run("fetch").success();
    sandbox
}

/// What `project` stages, with the starter.
fn on_disk() -> u64 {
    (120 << 10) + starter().len() as u64
}

fn edit(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = sandbox.text(file);
    assert!(text.contains(from), "{from} is not in {text}");
    sandbox.write(file, text.replacen(from, to, 1));
}

/// Stages version 1.1.0 of the program, which is 50 KiB larger.
fn upgrade(sandbox: &Sandbox) {
    sandbox.write("input/tool", sized(Elf::program(), 150 << 10, 60_000));
    edit(sandbox, "jnipack.toml", "1.0.0", "1.1.0");
    sandbox.run("fetch").success();
}

/// The staged bundle as an APK that another zip writer finished: `added` are stored, in place of
/// any entries of their names, and `dropped` are left out.
fn apk(sandbox: &Sandbox, out: &str, added: &[(&str, &[u8])], dropped: &[&str]) {
    sandbox.run(&format!("apk --unsigned --out {out}")).success();
    let mut old = ZipArchive::new(Cursor::new(sandbox.read(out))).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let entry = old.by_index_raw(index).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if !dropped.contains(&&*name) && added.iter().all(|(other, _)| *other != name) {
            new.raw_copy_file(entry).unwrap();
        }
    }
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, bytes) in added {
        new.start_file(*name, stored).unwrap();
        new.write_all(bytes).unwrap();
    }
    sandbox.write(out, new.finish().unwrap().into_inner());
}

/// The one item of a JSON list whose `key` is `value`.
#[track_caller]
fn item<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item[key] == value);
    found.unwrap_or_else(|| panic!("no {key} is {value} in {list:#}"))
}

/// The program's row. Its place among the rows follows the starter's size.
fn tool_in(report: &Value) -> &Value {
    report["files"].as_array().unwrap().iter().find(|file| file["name"] == "libtool.so").unwrap()
}
