//! `inspect`, and the checks as `fetch` and `verify` run them.

mod root;

use serde_json::{Value, json};

use crate::support::{
    Sandbox,
    elf::{Elf, Placement, X86_64, zipped},
};

fn bundle() -> [(&'static str, Vec<u8>); 3] {
    let addon = Elf::library("w.node").needs("libz.so.1").calls("inflate").build();
    let app = Elf::program().needs("libz.so.1").payload("Bun v1.4.4 (Linux arm64)");
    [
        ("libapp.so", app.embeds(Placement::Loaded, &[("w.node", addon)]).build()),
        ("libld.so", Elf::loader().payload("\x001.2.5\0").build()),
        ("libzip.so", Elf::library("libz.so.1").defines("inflate").build()),
    ]
}

fn with_bundle(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, bytes) in bundle() {
        sandbox.write(&format!("{folder}/{name}"), bytes);
    }
    sandbox
}

/// A project whose manifest lists the bundle, with these further keys for each file.
fn project(keys: [&str; 3]) -> Sandbox {
    let bundle = bundle();
    let files = bundle.iter().zip(keys).map(|((name, bytes), keys)| (*name, &bytes[..], keys));
    Sandbox::with_files(&files.collect::<Vec<_>>())
}

fn package(folder: &str, more: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let libraries = bundle().map(|(name, bytes)| (format!("{folder}/arm64-v8a/{name}"), bytes));
    let libraries = libraries.iter().map(|(path, bytes)| (path.as_str(), bytes.clone()));
    zipped(&libraries.chain(more.iter().cloned()).collect::<Vec<_>>())
}

fn codes(document: &Value) -> Vec<&str> {
    let findings = document["bundles"][0]["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

#[test]
fn it_prints_the_tree_the_links_and_the_findings() {
    let ran = with_bundle("libs").run("inspect libs").success();
    snapbox::assert_data_eq!(
        ran.stdout,
        "\
libs: 3 files for arm64-v8a, [..]

libapp.so: [..], aarch64 musl program, Bun 1.4.4, payload of [..] in 1 file
├─ libc.musl-aarch64.so.1 → libld.so (a name that musl reserves)
├─ libz.so.1 → libzip.so (by SONAME: the app must link it)
│  └─ libc.musl-aarch64.so.1 → libld.so (a name that musl reserves)
└─ holds w.node: [..], aarch64 musl library
   ├─ libc.musl-aarch64.so.1 → libld.so (a name that musl reserves)
   └─ libz.so.1 → libzip.so (by SONAME: the app must link it)
libld.so: [..], aarch64 musl loader, musl 1.2.5
libzip.so: [..], aarch64 musl library, SONAME libz.so.1

Links that the app must make:
  libz.so.1 → libzip.so

warning[link-needed] libzip.so: is needed as libz.so.1 by libapp.so, libapp.so!w.node
  fix: the app must link libz.so.1 to libzip.so in a folder on LD_LIBRARY_PATH, afresh at every start
0 errors, 1 warning
"
    );
}

#[test]
fn json_says_the_same() {
    let document = with_bundle("libs").run("inspect libs --json").success().json();
    assert_eq!((&document["format"], &document["ok"]), (&json!(1), &json!(true)));
    assert_eq!(codes(&document), ["link-needed"]);
    let found = &document["bundles"][0];
    assert_eq!(found["links"], json!({ "libz.so.1": "libzip.so" }));
    let app = &found["files"][0];
    assert_eq!(app["bun_version"], "1.4.4");
    assert_eq!(app["payload"]["placement"], "loaded");
    assert_eq!(
        app["embedded"][0]["needs"][1],
        json!({ "name": "libz.so.1", "how": "soname", "file": "libzip.so" })
    );
    assert_eq!(
        found["files"][1],
        json!({
            "name": "libld.so", "size": bundle()[1].1.len(), "role": "loader", "launch": null,
            "content": null, "architecture": "aarch64", "libc": "musl", "interpreter": null,
            "soname": null, "rpath": null, "alignment": 65536, "needs": [], "missing": [],
            "lacks_loader": false, "undefined": {}, "payload": null, "dead_weight": null,
            "embedded": [], "musl_version": "1.2.5", "bun_version": null,
        })
    );
}

#[test]
fn every_container_gives_the_same_analysis() {
    let sandbox = with_bundle("app/jniLibs/arm64-v8a");
    sandbox.write("app/jniLibs/README.md", "text");
    let asset = [("assets/lib/arm64-v8a/libno.so", b"text".to_vec())];
    for (name, folder) in [("a.apk", "lib"), ("a.aar", "jni"), ("a.aab", "base/lib")] {
        sandbox.write(name, package(folder, &asset));
    }
    let analysis = |path: &str| {
        let mut bundles =
            sandbox.run(&format!("inspect --json {path}")).success().json()["bundles"].take();
        bundles[0]["path"].take();
        bundles
    };
    let expected = analysis("app/jniLibs/arm64-v8a");
    for path in ["app", "app/jniLibs/arm64-v8a/libapp.so", "a.apk", "a.aar", "a.aab"] {
        let mut found = analysis(path);
        found[0]["files"].as_array_mut().unwrap().sort_by_key(|it| it["name"].to_string());
        assert_eq!(found, expected, "{path}");
    }
}

#[test]
fn a_named_file_takes_only_what_it_needs_from_its_folder() {
    let sandbox = with_bundle("libs");
    sandbox.write("libs/libbroken.so", "");
    sandbox.write("libs/tool", Elf::program().needs("libz.so.1").build());
    sandbox.run("inspect libs/tool").success().says("3 files").never_says("libbroken");
    sandbox.run("inspect libs").exits(1).says("[dropped-name] tool").says("[not-elf] libbroken.so");
    sandbox.write("alone/tool", sandbox.read("libs/tool"));
    sandbox.run("inspect alone/tool").exits(1).says("[missing-loader]").says("→ MISSING");
    sandbox.run("inspect alone/tool libs/libld.so libs/libzip.so").success();
}

#[test]
fn each_abi_is_checked_by_itself() {
    let sandbox = Sandbox::new();
    let arm = Elf::static_program().build();
    let others = [("lib/x86_64/libapp.so", arm.clone()), ("lib/armeabi-v7a/libapp.so", arm)];
    sandbox.write("all.apk", package("lib", &others));
    let ran = sandbox.run("inspect all.apk").exits(1).says("built for aarch64, not for x86_64");
    ran.says("3 files for arm64-v8a").says("1 file for armeabi-v7a not checked");
    sandbox.write("tool", Elf::static_program().machine(X86_64).build());
    sandbox.run("inspect tool").success().says("1 file for x86_64");
    sandbox.write("old.apk", zipped(&others[1..]));
    sandbox.run("inspect old.apk").exits(1).says("nothing was checked");
}

#[test]
fn checking_nothing_is_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.write("jniLibs/README.md", "text");
    sandbox.write("bare.apk", zipped(&[("classes.dex", b"dex".into())]));
    sandbox.write("cut.apk", &package("lib", &[])[..500]);
    sandbox.run("inspect jniLibs").exits(1).says("holds no native code");
    sandbox.run("inspect bare.apk").exits(1).says("holds no native code");
    sandbox.run("inspect cut.apk").exits(1).says("cut.apk: the zip archive is damaged");
    sandbox.run("inspect jniLibs/README.md").exits(1).says("README.md: 4 B, text");
    sandbox.run("inspect gone.so").exits(2).says("gone.so does not exist");
    sandbox.run("inspect").exits(2);
}

#[test]
fn a_damaged_package_never_panics() {
    let sandbox = Sandbox::new();
    let whole = package("lib", &[]);
    for at in (0..whole.len()).step_by(17) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xff;
        sandbox.write("a.apk", damaged);
        let ran = sandbox.run("inspect a.apk");
        assert!(matches!(ran.code, Some(0 | 1)), "byte {at}: {ran:#?}");
    }
}

#[test]
fn symbols_lists_them_all() {
    let sandbox = with_bundle("libs");
    let app = (10..40).fold(Elf::program(), |app, n| app.calls(&format!("_ZN3foo3f{n}Ev")));
    sandbox.write("libs/libapp.so", app.build());
    sandbox.run("inspect libs").exits(1).says("foo::f13() and 26 more").never_says("f39");
    sandbox.run("inspect libs --symbols").exits(1).says("foo::f39()");
}

#[test]
fn names_from_files_stay_on_their_line() {
    let sandbox = with_bundle("libs");
    sandbox.write("libs/libapp.so", Elf::program().needs("a\x1b[2J\n0 errors").build());
    sandbox.run("inspect libs").exits(1).never_says("\x1b").never_says("\n0 errors");
}

#[test]
fn an_error_stops_fetch_before_it_stages() {
    let sandbox = project(["", "", ""]);
    sandbox.run("fetch").exits(1).says("add \"libz.so.1\" to the `provides` of libzip.so");
    assert!(!sandbox.path("jniLibs/arm64-v8a/libapp.so").exists());
}

#[test]
fn the_record_tells_inspect_which_links_are_made() {
    let sandbox = project(["", "", "provides = [\"libz.so.1\"]"]);
    sandbox.run("fetch").success();
    let record = [("assets/jnipack.json", sandbox.read("jniLibs/jnipack.json"))];
    sandbox.write("a.apk", package("lib", &record));
    for path in ["jniLibs", "jniLibs/arm64-v8a/libapp.so", "a.apk"] {
        let ran = sandbox.run(&format!("inspect {path}")).success();
        ran.says("(link from `provides`)").says("0 errors, 0 warnings");
    }
}

#[test]
fn a_manifest_allows_a_finding_for_one_file() {
    let sandbox = project(["allow = [\"missing-library\", \"undefined-symbol\"]", "", ""]);
    sandbox.run("fetch").success();
    sandbox.run("verify").success().says("allowed[missing-library] libapp.so");
    sandbox.run("inspect jniLibs").exits(1);
    sandbox
        .run("inspect jniLibs --manifest jnipack.toml")
        .success()
        .says("allowed[missing-library]");
    project(["", "allow = [\"missing-library\"]", ""]).run("fetch").exits(1);
}

#[test]
fn many_warnings_of_one_kind_are_told_once_and_json_has_each() {
    let sandbox = Sandbox::new();
    for count in 1..=5 {
        let name = format!("lib{count}.so");
        let library = Elf::library(&name).for_bionic().machine(X86_64);
        sandbox.write(&format!("libs/{name}"), library.aligned(4096).build());
        let told = sandbox.run("inspect libs").success().stdout;
        let expected = if count > 3 { 1 } else { count };
        assert_eq!(told.matches("warning[page-alignment]").count(), expected, "{told}");
    }
    sandbox.run("inspect libs").says("likewise: lib2.so, lib3.so, lib4.so and 1 more");
    let json = sandbox.run("inspect libs --json").success().stdout;
    assert_eq!(json.matches("\"page-alignment\"").count(), 5);
}
