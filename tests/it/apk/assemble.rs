//! What goes into the APK, what is refused, and the cache of compressed libraries.

use std::{fs, io::Cursor, path::PathBuf};

use super::*;
use crate::support::run;

const STARTER: &str = "lib/arm64-v8a/libjnipack.so";

fn cached_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let folder = fs::read_dir(sandbox.cache().join("v1/derived/deflate")).into_iter().flatten();
    folder.map(|entry| entry.unwrap().path()).collect()
}

fn cached_program(sandbox: &Sandbox) -> PathBuf {
    let digest = sha256(sandbox.read("input/libtool.so"));
    let is_its = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with(&digest);
    cached_files(sandbox).into_iter().find(is_its).unwrap()
}

#[test]
fn the_apk_is_the_base_the_record_and_the_libraries() {
    let sandbox = project(2_200_000);
    let base = sandbox.read("base.apk");
    let result = sandbox.run(&format!("{SIGN} --json")).success().json();
    let apk = sandbox.read("app.apk");

    let mut expected = base_entries();
    expected.push(entry(RECORD, true, sandbox.read("jniLibs/jnipack.json")));
    expected.push(entry(STARTER, false, crate::world::starter()));
    for name in ["libldmusl.so", "libtool.so", "libzlib.so"] {
        let content = sandbox.read(&format!("input/{name}"));
        expected.push(entry(&format!("lib/arm64-v8a/{name}"), false, content));
    }
    assert!(unzipped(&apk) == expected);
    assert_eq!(sandbox.read("base.apk"), base);

    let [mut old, mut new] = [&base, &apk].map(|it| ZipArchive::new(Cursor::new(it)).unwrap());
    for (index, (name, is_stored, _)) in base_entries().into_iter().enumerate() {
        let [old, new] = [&mut old, &mut new].map(|archive| {
            let (mut file, mut raw) = (archive.by_index_raw(index).unwrap(), Vec::new());
            file.read_to_end(&mut raw).unwrap();
            (raw, file.data_start().unwrap())
        });
        assert_eq!(old.0, new.0, "{name} was compressed again");
        assert!(!is_stored || new.1 % 4 == 0, "{name} is not aligned");
    }
    assert_eq!(result["size"], apk.len());
    assert_eq!(result["signer"], sha256(sandbox.read("key.der")));
    assert_eq!(result["app"]["package"], "com.example.app");
    assert_eq!(result["app"]["version_name"], "1.2");
    assert_eq!(result["app"]["launcher_activity"], "com.example.app.Main");
    assert_eq!(
        result["libraries"][2]["compressed_size"],
        new.by_name(PROGRAM).unwrap().compressed_size()
    );
}

#[test]
fn old_libraries_and_signatures_are_dropped_and_the_apps_own_stay() {
    let sandbox = project(100);
    sandbox.run(SIGN).success();
    let mut old = with(unzipped(&sandbox.read("app.apk")), entry(PROGRAM, true, "old"));
    let own = ["META-INF/services/a.RSA", "META-INF/app.version", "lib/arm64-v8a/libown.so"];
    let signatures =
        ["META-INF/MANIFEST.MF", "META-INF/CERT.SF", "META-INF/cert.rsa", "stamp-cert-sha256"];
    old.extend(own.iter().chain(&signatures).map(|name| entry(name, false, "x")));
    sandbox.write("base.apk", zipped(&old, 1));
    sandbox
        .write("jnipack.toml", sandbox.text("jnipack.toml").replacen("libzlib.so", "libz1.so", 1));
    sandbox.run("fetch").success();
    sandbox.run(SIGN).success();

    let new = unzipped(&sandbox.read("app.apk"));
    let names: Vec<_> = new[4..].iter().map(|(name, ..)| name.as_str()).collect();
    let ours = [RECORD, STARTER, "lib/arm64-v8a/libldmusl.so", PROGRAM, "lib/arm64-v8a/libz1.so"];
    assert_eq!(names, [&own[..], &ours].concat());
    assert!(new.contains(&entry(PROGRAM, false, sandbox.read("input/libtool.so"))));
}

#[test]
fn with_rsa_the_bytes_depend_on_neither_threads_nor_cache_nor_an_earlier_signature() {
    let mut sandbox = project(3_300_000);
    use_key(&sandbox, &SigningKey::rsa("Test"));
    let mut digests = Vec::new();
    for threads in ["1", "2", "7"] {
        fs::remove_dir_all(sandbox.cache()).unwrap();
        sandbox.env("RAYON_NUM_THREADS", threads);
        for is_cached in [false, true] {
            let result = sandbox.run(&format!("{SIGN} --json")).success().json();
            assert_eq!(result["libraries"][1]["cached"], is_cached);
            digests.push(sha256(sandbox.read("app.apk")));
        }
        sandbox.write("base.apk", sandbox.read("app.apk"));
    }
    assert_eq!(digests, vec![digests[0].clone(); 6]);
}

#[test]
fn an_ec_key_gives_the_same_bytes_each_time() {
    let sandbox = project(100);
    let [first, second] = [(); 2].map(|()| {
        sandbox.run(SIGN).success();
        sandbox.read("app.apk")
    });
    assert!(first == second);
}

#[test]
fn each_level_is_smaller_than_the_one_before() {
    let sandbox = project(300_000);
    let sizes = ["fast", "default", "smallest"].map(|level| {
        sandbox.run(&format!("{SIGN} --level {level}")).success().never_says("cached");
        sandbox.run("verify app.apk").success();
        sandbox.read("app.apk").len()
    });
    assert!(sizes[0] > sizes[1] && sizes[1] > sizes[2], "{sizes:?}");
    sandbox.run(&format!("{SIGN} --level 9")).exits(2).says("`fast`, `default` or `smallest`");
}

#[test]
fn a_damaged_cache_entry_is_noticed_and_made_again() {
    let sandbox = project(1_100_000);
    let line = "apk --base base.apk --out app.apk --unsigned";
    sandbox.run(line).success();
    let (apk, path) = (sandbox.read("app.apk"), cached_program(&sandbox));
    let sound = fs::read(&path).unwrap();
    let another = cached_files(&sandbox).into_iter().find(|other| *other != path).unwrap();
    let mut damaged = vec![Vec::new(), sound[..1000].to_vec(), fs::read(another).unwrap()];
    for at in [0, sound.len() / 2, sound.len() - 44, sound.len() - 30, sound.len() - 1] {
        damaged.push(sound.clone());
        damaged.last_mut().unwrap()[at] ^= 1;
    }
    for bytes in damaged {
        fs::write(&path, bytes).unwrap();
        sandbox.run(line).success().says("compressed libtool.so was damaged");
        assert!(sandbox.read("app.apk") == apk);
    }
    sandbox.run(line).success().never_says("damaged");
}

#[test]
fn a_cache_that_takes_nothing_only_costs_time() {
    let sandbox = project(100);
    fs::write(sandbox.cache().join("v1/derived"), "in the way").unwrap();
    sandbox.run(SIGN).success();
    sandbox.run("verify app.apk").success();
}

#[test]
fn staged_files_that_are_not_the_pinned_ones_are_refused_whatever_is_cached() {
    let sandbox = project(100);
    let (path, pinned) = ("jniLibs/arm64-v8a/libtool.so", sandbox.read("input/libtool.so"));
    let mut changed = pinned.clone();
    *changed.last_mut().unwrap() ^= 1;
    sandbox.write(path, &changed);
    sandbox.run(SIGN).exits(1).says("[changed-file] arm64-v8a/libtool.so").says("jnipack fetch");
    assert!(cached_files(&sandbox).is_empty() && !sandbox.path("app.apk").exists());

    sandbox.write(path, &pinned);
    sandbox.run(SIGN).success();
    let apk = sandbox.read("app.apk");
    for bytes in [&changed[..], &pinned[1..]] {
        sandbox.write(path, bytes);
        sandbox.run(SIGN).exits(1).says("[changed-file]").never_says("damaged");
    }
    fs::remove_file(sandbox.path(path)).unwrap();
    sandbox.run(SIGN).exits(1).says("[missing-file] arm64-v8a/libtool.so");
    sandbox.run(&format!("{SIGN} --libs elsewhere")).exits(1).says("nothing is staged");
    assert_eq!(sandbox.read("app.apk"), apk);
    let mut names = fs::read_dir(sandbox.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().starts_with('.')));
}

#[test]
fn a_base_that_would_not_work_is_refused() {
    let sandbox = project(100);
    let base = |new| zipped(&with(base_entries(), new), 1);
    let sound = sandbox.read("base.apk");
    let mut damaged = sound.clone();
    damaged[memchr::memmem::find(&sound, b"pixels").unwrap()] = b'P';
    let mut crowded = base_entries();
    crowded.extend((0..65_528).map(|n| entry(&n.to_string(), true, "")));
    for (bytes, code, words) in [
        (base(entry(MANIFEST, false, manifest(28, false))), 1, "useLegacyPackaging = true"),
        (base(entry(MANIFEST, false, manifest(23, true))), 1, "--unsigned"),
        (base(entry(MANIFEST, false, "<manifest/>")), 1, "not binary XML"),
        (base(entry("BundleConfig.pb", false, "")), 2, "app bundle"),
        (zipped(&base_entries()[1..], 1), 1, "has no AndroidManifest.xml"),
        (zipped(&crowded, 1), 1, "would need zip64"),
        (damaged, 1, "res/a.png does not match its checksum"),
        (sound[..sound.len() - 9].to_vec(), 1, "cut short"),
        (Vec::new(), 1, "not a zip archive"),
    ] {
        sandbox.write("base.apk", bytes);
        sandbox.run(SIGN).exits(code).says(words).says("fix: ");
        assert!(!sandbox.path("app.apk").exists());
    }
    sandbox.run("apk --base absent.apk --out app.apk --unsigned").exits(2).says("does not exist");
    sandbox.write("base.apk", base(entry(MANIFEST, false, manifest(23, true))));
    sandbox.run("apk --base base.apk --out app.apk --unsigned").success().says("[low-min-sdk]");
}

#[test]
fn the_output_is_neither_the_base_nor_a_folder() {
    let sandbox = project(100);
    let base = sandbox.read("base.apk");
    sandbox
        .run("apk --base base.apk --out input/../base.apk --unsigned")
        .exits(2)
        .says("would replace base.apk");
    sandbox.run("apk --base base.apk --out input --unsigned").exits(2).says("is not a file");
    fs::hard_link(sandbox.path("base.apk"), sandbox.path("app.apk")).unwrap();
    sandbox.run(SIGN).success();
    assert_eq!(sandbox.read("base.apk"), base);
}

#[test]
fn a_compressed_resource_table_is_stored() {
    let sandbox = project(100);
    sandbox.write(
        "base.apk",
        zipped(&with(base_entries(), entry("resources.arsc", false, "table")), 1),
    );
    sandbox.run(SIGN).success();
    assert!(unzipped(&sandbox.read("app.apk")).contains(&entry("resources.arsc", true, "table")));
}

#[test]
fn libraries_of_another_abi_get_two_warnings() {
    let sandbox = project(100);
    let own = entry("lib/armeabi-v7a/libown.so", false, "x");
    sandbox.write("base.apk", zipped(&with(base_entries(), own), 1));
    (sandbox.run(SIGN).success())
        .says("lib/armeabi-v7a: a device that takes this folder installs the app without its programs")
        .says("lib/arm64-v8a: a device that takes this folder for the programs loses libown.so");
}

#[test]
fn without_a_base_the_app_is_minimal() {
    let sandbox = project(100);
    let line = "apk --out new/probe.apk --key key.pk8 --cert key.der";
    sandbox.run(line).success().says("dev.jnipack.probe");
    sandbox.run(&format!("{line} --package org.example.probe")).success();
    let result = sandbox.run("verify new/probe.apk --json").success().json();
    assert_eq!(result["app"]["package"], "org.example.probe");
    assert_eq!(result["app"]["debuggable"], true);
    assert_eq!(result["findings"], serde_json::json!([]));
    sandbox.run(&format!("{line} --package probe")).exits(2).says("two or more dotted parts");
}

#[test]
fn runs_at_the_same_time_share_one_cache() {
    let sandbox = project(1_100_000);
    let outputs = ["a.apk", "b.apk", "c.apk"];
    std::thread::scope(|scope| {
        for out in outputs {
            let mut command = sandbox.command(&format!("apk --unsigned --out {out}"));
            scope.spawn(move || run(&mut command).success().never_says("damaged"));
        }
    });
    assert!(outputs.iter().all(|out| sandbox.read(out) == sandbox.read("a.apk")));
    assert_eq!(cached_files(&sandbox).len(), 4);
}

#[test]
fn a_bundle_that_cannot_load_is_not_packed() {
    let allow = "allow = [\"missing-loader\"]";
    let sandbox = Sandbox::with_files(&[("libtool.so", &Elf::program().build(), allow)]);
    sandbox.run("fetch").success();
    sandbox.write("jnipack.toml", sandbox.text("jnipack.toml").replace(allow, ""));
    sandbox.run("apk --unsigned --out app.apk").exits(1).says("[missing-loader]");
    assert!(!sandbox.path("app.apk").exists());
}
