//! The packages' data, which the launcher unpacks into the root. GNU tar judges the result.

use std::{os::unix::fs::symlink, process::Stdio, thread, time::Duration};

use serde_json::json;
use tar::EntryType;

use super::{
    root::{kept, plan, steps},
    *,
};
use crate::support::{
    archives::{Member, noise, tar},
    sha256,
};

const DATA: &str = "private/root/usr/share/data";

pub fn pin(asset: &str, archive: &[u8]) -> serde_json::Value {
    json!({ "asset": asset, "size": archive.len(), "sha256": sha256(archive) })
}

/// Writes `VERSION.json`, whose plan pins `archive` as `VERSION.tar`.
pub fn release(sandbox: &Sandbox, version: u8, archive: &[u8]) {
    let asset = format!("{version}.tar");
    let mut plan = plan(1);
    plan["links"].as_object_mut().unwrap().retain(|path, _| !path.contains("/opt/"));
    plan["archive"] = pin(&asset, archive);
    let record = json!({ "format": 1, "shim": 3, "files": [], "plans": { "x86_64": plan } });
    sandbox.write(&format!("{version}.json"), record.to_string());
    sandbox.write(&asset, archive);
    sandbox.write("libs/lib1.so", "program");
}

/// Two versions, made by GNU tar from the folders `1` and `2`, in which all kinds of entry change.
fn app(files: usize) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("LC_ALL", "C.UTF-8");
    let long = format!("{0}/{0}/Főtanúsítvány it's", "long".repeat(30));
    for (version, folder, file) in [(1, "a", "b"), (2, "b", "a")] {
        let at = |name: &str| format!("{version}/usr/share/data/{name}");
        for name in ["changed", &long, &format!("{folder}/deep/inner"), file] {
            sandbox.write(&at(name), format!("version {version}"));
        }
        for n in 0..files {
            sandbox.write(&at(&format!("many/{n}")), format!("{n} of {version}"));
        }
        sandbox.write(&at(&format!("only-{version}/file")), noise(70_000));
        for name in ["same", "mode", "empty"] {
            sandbox.write(&at(name), if name == "empty" { "" } else { "same" });
        }
        let mode = fs::Permissions::from_mode(if version == 1 { 0o644 } else { 0o755 });
        fs::set_permissions(sandbox.path(&at("mode")), mode).unwrap();
        fs::create_dir(sandbox.path(&at(&format!("hollow-{version}")))).unwrap();
        symlink(&long, sandbox.path(&at("far"))).unwrap();
        symlink(format!("only-{version}"), sandbox.path(&at("current"))).unwrap();
        tool(&sandbox, &format!("tar --format=gnu -cf {version}.tar -C {version} usr")).success();
        release(&sandbox, version, &sandbox.read(&format!("{version}.tar")));
    }
    sandbox
}

#[track_caller]
fn assert_is_version(sandbox: &Sandbox, version: u8) {
    let source = format!("{version}/usr/share/data");
    tool(sandbox, &format!("diff -r --no-dereference {source} {DATA}")).success();
    let programs = tool(sandbox, &format!("find {DATA} -type f -perm -u+x -printf %f")).stdout;
    assert_eq!(programs, if version == 1 { "" } else { "mode" });
    assert_eq!(kept(sandbox), "");
}

#[test]
fn each_version_is_unpacked_once_and_replaces_the_former_whole() {
    let sandbox = app(3);
    steps(&sandbox, "libs command=1.json").says("opened 1.tar");
    assert_is_version(&sandbox, 1);
    let snapshot = |folder| tool(&sandbox, &format!(r"find {folder} -printf '%p %i %C@\n'")).stdout;
    let before = snapshot("private");
    steps(&sandbox, "libs command=1.json").never_says("opened");
    assert_eq!(snapshot("private"), before);

    let before = snapshot(DATA);
    fs::rename(sandbox.path("libs"), sandbox.path("moved")).unwrap();
    steps(&sandbox, "moved zone=Asia/Tokyo command=1.json").never_says("opened");
    assert_eq!(snapshot(DATA), before);

    for version in [2, 1] {
        steps(&sandbox, &format!("moved command={version}.json"));
        assert_is_version(&sandbox, version);
    }
    for loss in ["find private -type l -delete", "rm -r private/root", "rm -r private/root/usr"] {
        steps(&sandbox, &format!("moved 'shell={loss}' command=1.json"));
        assert_is_version(&sandbox, 1);
    }
}

#[test]
fn what_programs_wrote_outlives_an_update() {
    let sandbox = app(0);
    steps(&sandbox, "libs command=1.json");
    let at = |name| format!("{DATA}/{name}");
    sandbox.write("private/home/notes", "mine");
    for name in ["same", "changed", "only-1/file", "hollow-1/new", "a/deep/new", "b", "only-2"] {
        sandbox.write(&at(name), "mine");
    }
    steps(&sandbox, "libs command=2.json");
    assert_eq!(sandbox.text("private/home/notes"), "mine");
    let moved = ["changed.kept", "a.kept/deep/new", "b.kept", "only-2.kept"];
    for name in ["same", "only-1/file", "hollow-1/new"].into_iter().chain(moved) {
        assert_eq!(sandbox.text(&at(name)), "mine", "{name}");
    }
    for name in ["changed", "a", "b/deep/inner"] {
        assert_eq!(sandbox.text(&at(name)), "version 2");
    }
}

#[test]
fn the_plan_outweighs_the_archive_and_gives_its_places_back() {
    let sandbox = Sandbox::new();
    let zone = "usr/share/zoneinfo/Asia/Tokyo";
    let members =
        ["etc/passwd", "etc/hosts/below", "tmp", "etc/shape/below", "usr/bin -> ../x", zone];
    release(&sandbox, 1, &tar(&members.map(|name| (name, &b""[..]))));
    steps(&sandbox, "libs zone=Asia/Tokyo command=1.json");
    assert!(sandbox.text("private/root/etc/passwd").starts_with("app:"));
    assert!(sandbox.text("private/root/etc/hosts").starts_with("127."));
    assert!(sandbox.path("private/root/tmp").is_dir());
    assert_eq!(sandbox.text("private/root/usr/bin/tool"), "program");
    assert!(sandbox.read(&format!("private/root/{zone}")).starts_with(b"TZif"));
    steps(&sandbox, "libs zone=UTC command=1.json");
    assert_eq!(sandbox.read(&format!("private/root/{zone}")), b"");
    assert_eq!(kept(&sandbox), "");
}

#[test]
fn a_link_that_a_program_planted_leads_no_change_out_of_the_root() {
    let sandbox = app(2);
    let places = ["", "/usr", "/etc", "/usr/share/data/many", "/usr/share/data/only-1"];
    for place in places.into_iter().chain(["/usr/share/data/changed"]) {
        // The target holds the launcher's own files, which it would replace or remove.
        let plant = format!(
            "rm -rf private outside; set -e; java -cp {} Steps libs command=1.json\n\
             mkdir outside; mv private/root{place} outside/it\n\
             ln -s \"$PWD/outside/it\" private/root{place}",
            classes().display()
        );
        run(sandbox.program("sh").args(["-c", &plant])).success();
        let snapshot = || tool(&sandbox, r"find outside -printf '%p %i %C@\n'").stdout;
        let before = snapshot();
        steps(&sandbox, "libs zone=Asia/Tokyo command=2.json");
        assert_eq!(snapshot(), before, "{place}");
        assert_eq!(sandbox.text(&format!("{DATA}/many/1")), "1 of 2");
        assert_eq!(sandbox.text(&format!("{DATA}/changed")), "version 2");
    }
}

/// The tar library refuses to write such names.
fn raw_entry(kind: EntryType, name: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    [header.as_bytes(), &[0; 1024][..]].concat()
}

#[test]
fn a_hostile_or_damaged_archive_is_refused_before_anything_changes() {
    let sandbox = app(0);
    steps(&sandbox, "libs command=1.json");
    let of = |names: &[&str]| tar(&names.iter().map(|it| (*it, &b""[..])).collect::<Vec<Member>>());
    let file = |name: &str| raw_entry(EntryType::Regular, name, 0);
    let refused = |why| {
        java(&sandbox, "Steps libs command=3.json").exits(1).says("3.tar").says(why);
        assert!(!sandbox.path("private/escaped").exists());
        assert_is_version(&sandbox, 1);
    };
    for (archive, why) in [
        (file("../escaped"), "no plain path"),
        (file("usr/../../escaped"), "no plain path"),
        (file(sandbox.path("private/escaped").to_str().unwrap()), "no plain path"),
        (of(&[".jnipack-libs/lib1.so"]), "no plain path"),
        (of(&["up -> .."]), "leaves the root"),
        (of(&["usr/up -> /data"]), "leaves the root"),
        (of(&["here -> .", "up -> here/..", "up/escaped"]), "lies below a link"),
        (of(&["up/escaped", "here -> .", "up -> here/.."]), "lies below a link"),
        (of(&["twice -> usr", "twice"]), "twice"),
        (raw_entry(EntryType::Link, "hard", 0), "no file, folder or symbolic link"),
        (raw_entry(EntryType::GNULongName, "long", 1 << 32), "longer than 4096"),
        (raw_entry(EntryType::Regular, "large", 1 << 32), "cut short"),
        (noise(2048), "cannot be unpacked"),
    ] {
        release(&sandbox, 3, &archive);
        refused(why);
    }
    let mut changed = sandbox.read("2.tar");
    release(&sandbox, 3, &changed);
    *changed.last_mut().unwrap() = 1;
    for other in [&changed[..], &changed[..700]] {
        sandbox.write("3.tar", other);
        refused("does not have the SHA-256");
    }
}

#[test]
fn kills_and_other_processes_leave_a_state_that_the_next_call_finishes() {
    let sandbox = app(100);
    steps(&sandbox, "libs command=1.json");
    let (mut rounds, mut interrupted) = (0, 0);
    while interrupted < 6 {
        let mut apps = [(); 2].map(|()| {
            let mut command = sandbox.program("java");
            command.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(classes());
            command.args(["Steps", "libs", "churn=1.json,2.json"]);
            Background::start(command.stdout(Stdio::null()).stderr(Stdio::inherit()))
        });
        // Each round strikes at another point: early or late among the renames, or before them.
        let watched = ["changed", "many/30", "many/99"][rounds % 3];
        let text = || sandbox.text(&format!("{DATA}/{watched}"));
        let before = text();
        while text() == before {
            assert!(apps.iter_mut().all(|app| app.0.try_wait().unwrap().is_none()));
            thread::sleep(Duration::from_micros(100));
        }
        thread::sleep(Duration::from_millis(rounds as u64 / 3 * 25));
        drop(apps);
        interrupted += usize::from(sandbox.path("private/state/begun").exists());
        let wanted = 1 + (rounds % 2) as u8;
        steps(&sandbox, &format!("libs command={wanted}.json"));
        assert_is_version(&sandbox, wanted);
        let state = files_below(&sandbox.path("private/state"));
        assert!(
            state[0].starts_with("archive-") && state[1..] == ["lock", "made", "time"],
            "{state:?}"
        );
        rounds += 1;
        assert!(rounds < 40, "no kill struck during an update");
    }
}

#[test]
fn the_constructor_without_assets_shows_the_new_call() {
    let sandbox = app(0);
    (java(&sandbox, "Start env libs private 1.json tool x").exits(1))
        .says("new Launcher(nativeLibraryDir, privateDir, context.getAssets()::open)");
    assert!(!sandbox.path("private").exists());
}

#[test]
fn an_archive_that_is_named_as_a_library_is_read_from_their_folder() {
    let sandbox = app(3);
    fs::rename(sandbox.path("1.tar"), sandbox.path("libs/libjnipack-x86_64.tar.so")).unwrap();
    sandbox.write("1.json", sandbox.text("1.json").replace("1.tar", "libjnipack-x86_64.tar.so"));
    steps(&sandbox, "libs command=1.json").never_says("opened");
    assert_is_version(&sandbox, 1);
}

#[test]
fn a_kill_at_any_step_of_a_first_start_is_made_good() {
    let sandbox = app(70);
    for step in (1..).step_by(4) {
        fs::remove_dir_all(sandbox.path("private")).ok();
        let status = super::changes::killed_at(&sandbox, step);
        steps(&sandbox, "libs command=2.json");
        assert_is_version(&sandbox, 2);
        if status.success() {
            assert!(step > 20, "only {step} steps");
            break;
        }
    }
}

#[test]
#[ignore = "writes 100,000 files"]
fn slow_fifty_thousand_files_are_all_replaced_in_a_heap_of_32_mb() {
    let sandbox = Sandbox::new();
    for version in [1, 2] {
        let names = (0..50_000)
            .map(|n| format!("opt/app-{version}/package-{}/lib/some-module-{n}.js", n / 12));
        let names = Vec::from_iter(names);
        release(
            &sandbox,
            version,
            &tar(&Vec::from_iter(names.iter().map(|it| (&it[..], it.as_bytes())))),
        );
        java(&sandbox, &format!("-Xmx32m Steps libs command={version}.json")).success();
        assert_eq!(files_below(&sandbox.path("private/root/opt")).len(), names.len());
        assert_eq!(sandbox.text(&format!("private/root/{}", names[49_999])), names[49_999]);
    }
}
