//! The staged root against what `umoci unpack` makes of the same layers.

use std::{fs, ops::Range, os::unix::fs::PermissionsExt, path::Path};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use super::built;
use crate::support::{
    Sandbox,
    elf::Elf,
    images::TestImage,
    layers::{Files, Found, layer, layer_of},
    run, sha256,
};

const MANIFEST: &str = "abi = \"x86_64\"\n[image]\noci = \"./image\"\ncommand = \"app\"\n";

fn read_folder(folder: &Path, at: &str, files: &mut Files) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = format!("{at}/{}", entry.file_name().display());
        let facts = entry.metadata().unwrap();
        let found = if facts.is_dir() {
            read_folder(&entry.path(), &path, files);
            Found::Folder
        } else if facts.is_symlink() {
            Found::Link(fs::read_link(entry.path()).unwrap().display().to_string())
        } else if facts.is_file() {
            let bytes = fs::read(entry.path()).unwrap();
            let is_staged = bytes.starts_with(b"\x7fELF") && matches!(bytes[16], 2 | 3);
            let is_executable = is_staged || facts.permissions().mode() & 0o111 != 0;
            Found::File { sha256: sha256(bytes), is_executable }
        } else {
            continue;
        };
        files.0.insert(path, found);
    }
}

/// None if umoci refuses the image.
fn unpacked(sandbox: &Sandbox) -> Option<Files> {
    let line = ["raw", "unpack", "--rootless", "--image", "image:latest", "rootfs"];
    sandbox.program("umoci").args(line).output().unwrap().status.success().then(|| {
        let mut files = Files::default();
        read_folder(&sandbox.path("rootfs"), "", &mut files);
        files
    })
}

/// The paths at which the two differ. Links are equal if they lead to the same place.
fn differences(ours: &Files, theirs: &Files) -> Vec<String> {
    let is_equal = |path: &str| match (ours.0.get(path), theirs.0.get(path)) {
        (Some(Found::Link(_)), Some(Found::Link(_))) => ours.follow(path) == theirs.follow(path),
        (ours, theirs) => ours == theirs,
    };
    let is_in_every_root = |path: &str| {
        let name = path.strip_prefix("/usr").unwrap_or(path);
        !theirs.0.contains_key(path) && ["", "/bin", "/lib", "/lib64", "/sbin"].contains(&name)
    };
    let added = ours.0.keys().filter(|path| !theirs.0.contains_key(*path));
    let all = theirs.0.keys().chain(added);
    all.filter(|path| !is_equal(path) && !is_in_every_root(path)).cloned().collect()
}

/// A few names, so that entries often meet. Most come with their folders, as a builder writes them.
fn random_layer(random: &mut StdRng, number: usize) -> Vec<String> {
    let name = |random: &mut StdRng| *["a", "b", "c"].choose(random).unwrap();
    let mut lines = Vec::new();
    let mut files = Vec::new();
    for _ in 0..random.gen_range(1..9) {
        let mut folder = "srv/".to_owned();
        let names_folders = random.gen_bool(0.7);
        for _ in 0..random.gen_range(0..3) {
            folder += &format!("{}/", name(random));
            lines.extend(names_folders.then(|| folder.clone()));
        }
        let (last, other) = (name(random), name(random));
        let path = format!("{folder}{last}");
        let way = ["", "../", "/srv/", "/srv/a/", "../../../../srv/", "b/../"];
        lines.push(match random.gen_range(0..16) {
            0..=1 => format!("{path}/"),
            2..=5 => format!("{path} -> {}{other}", way.choose(random).unwrap()),
            6..=7 => format!("{folder}.wh.{last}"),
            8 => format!("{folder}.wh..wh..opq"),
            9 => format!("{path}|"),
            10 => format!("{path}.hard => {}", files.choose(random).map_or("base", String::as_str)),
            kind => {
                let path = if kind < 13 { path } else { path + ".txt" };
                files.push(path.clone());
                format!("{path}{}={number}.{}", if kind % 2 == 0 { "*" } else { "" }, lines.len())
            }
        });
    }
    lines
}

fn compare_random_stacks(seeds: Range<u64>) {
    let program = Elf::static_program().machine(62).build();
    let base = layer_of(&[("start*", &program), ("base", b"base"), ("srv/", b"")]);
    let mut compared = 0;
    for seed in seeds.clone() {
        let random = &mut StdRng::seed_from_u64(seed);
        let stack = Vec::from_iter((0..random.gen_range(2..5)).map(|at| random_layer(random, at)));
        let tars = [base.clone()].into_iter().chain(stack.iter().map(|lines| layer(lines)));
        let sandbox = Sandbox::new();
        TestImage::new("amd64", json!({ "Cmd": ["/start"] }), &Vec::from_iter(tars))
            .write_layout(&sandbox.path("image"));
        sandbox.write("jnipack.toml", MANIFEST);
        let fetched = sandbox.command("fetch").output().unwrap();
        let said = format!("seed {seed}: {stack:#?}\n{}", String::from_utf8_lossy(&fetched.stderr));
        let Some(theirs) = unpacked(&sandbox) else {
            assert!(matches!(fetched.status.code(), Some(0 | 1)), "{said}");
            continue;
        };
        assert!(fetched.status.success(), "{said}");
        assert_eq!(differences(&Files::staged(&sandbox, "x86_64"), &theirs), [""; 0], "{said}");
        compared += 1;
    }
    println!("{compared} of {} stacks were compared", seeds.clone().count());
    assert!(compared * 2 > seeds.count(), "umoci took only {compared} stacks");
}

#[test]
fn random_stacks_give_umocis_tree() {
    compare_random_stacks(0..60);
}

#[test]
#[ignore = "takes minutes"]
fn slow_more_random_stacks_give_umocis_tree() {
    compare_random_stacks(60..1000);
}

#[test]
fn a_debian_image_gives_umocis_tree_and_dpkgs_packages() {
    let sandbox = Sandbox::new();
    built::build("nginx", 1, &["amd64"], &sandbox.path("image"));
    sandbox.write("jnipack.toml", format!("{MANIFEST}ports = {{ 80 = 8080 }}\n"));
    sandbox.run("fetch").success();
    let theirs = unpacked(&sandbox).unwrap();
    let mut differing = differences(&Files::staged(&sandbox, "x86_64"), &theirs);
    let launchers = ["passwd", "group", "hosts", "resolv.conf", "nsswitch.conf"];
    differing.retain(|path| {
        let real = theirs.follow(path).unwrap();
        !["dev", "proc", "sys"].contains(&real.split('/').nth(1).unwrap())
            && !launchers.iter().any(|name| *path == format!("/etc/{name}"))
    });
    assert_eq!(differing, [""; 0]);

    let query = ["--admindir=rootfs/var/lib/dpkg", "-Wf", "${Package} ${Version}\n"];
    let listed = run(sandbox.program("dpkg-query").args(query)).success().stdout;
    let report = sandbox.run("report --json").success().json();
    let line = |it: &Value| format!("{} {}", it["name"], it["version"]).replace('"', "");
    let installed = report["roots"][0]["packages"][0]["installed"].as_array().unwrap();
    let mut ours = Vec::from_iter(installed.iter().map(line));
    let mut listed = Vec::from_iter(listed.lines());
    ours.sort();
    listed.sort();
    assert!(listed.len() > 10);
    assert_eq!(ours, listed);
}
