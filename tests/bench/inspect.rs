//! `inspect` of the default bundle against lddtree and readelf, and how little of it is read.

use std::{fs, path::PathBuf, process::Command};

use crate::{
    support::{self, memory::peak_resident, real},
    timing::{medians, print_speedup, seconds},
};

const MIB: f64 = (1 << 20) as f64;

pub fn run() {
    let folder = real::staged("opencode").join("arm64-v8a");
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()).collect();
    let mut inspect = real::jnipack();
    inspect.arg("inspect").arg(&folder);
    support::run(&mut inspect).success().says("holds watcher");

    // One process of each tool for all the files is their fastest use. Neither opens the payload.
    // lddtree's modules are installed for the system's Python only.
    let mut lddtree = || seconds(Command::new("lddtree").env("PATH", "/usr/bin").args(&files));
    let mut readelf = || seconds(Command::new("readelf").args(["--dyn-syms", "-W"]).args(&files));
    let [lddtree, readelf, ours] =
        medians(11, [&mut lddtree, &mut readelf, &mut || seconds(&mut inspect)]);
    println!("lddtree {lddtree:.3} s, readelf --dyn-syms {readelf:.3} s");
    print_speedup("inspect, against both", lddtree + readelf, ours, 1.0);

    let size: u64 = files.iter().map(|file| file.metadata().unwrap().len()).sum();
    let print = |what: &str, bytes: u64| {
        let bytes = bytes as f64 / MIB;
        let size = size as f64 / MIB;
        println!(
            "{what}: {bytes:.1} MiB, {:.1}% of the bundle's {size:.1} MiB",
            100.0 * bytes / size
        );
    };
    evict(&files);
    let left = cached(&files);
    let resident = peak_resident(&inspect);
    print("in the page cache before a cold run", left);
    print("in the page cache after it, read-ahead included", cached(&files));
    print("peak resident memory, the program's own included", resident);
}

fn evict(files: &[PathBuf]) {
    for file in files {
        // Only pages that have reached the disk can be dropped.
        fs::File::open(file).unwrap().sync_all().unwrap();
        let mut dd = Command::new("dd");
        support::run(dd.arg(format!("if={}", file.display())).args(["iflag=nocache", "count=0"]))
            .success();
    }
}

fn cached(files: &[PathBuf]) -> u64 {
    let listed = support::run(Command::new("fincore").args(["-bnro", "RES"]).args(files)).success();
    listed.stdout.lines().map(|bytes| bytes.parse::<u64>().unwrap()).sum()
}
