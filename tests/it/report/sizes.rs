//! The figures, against the files themselves and another zip reader.

use super::*;

fn packed(sandbox: &Sandbox, apk: &str, entry: &str) -> u64 {
    let mut archive = ZipArchive::new(Cursor::new(sandbox.read(apk))).unwrap();
    archive.by_name(entry).unwrap().compressed_size()
}

#[test]
fn a_staged_folder_foretells_the_apk_to_the_byte() {
    let sandbox = project();
    let report = sandbox.run("report --json").success().json();
    sandbox.run("apk --unsigned --out app.apk").success();
    let tool = packed(&sandbox, "app.apk", "lib/arm64-v8a/libtool.so");
    let download = tool
        + packed(&sandbox, "app.apk", "lib/arm64-v8a/libldmusl.so")
        + packed(&sandbox, "app.apk", "lib/arm64-v8a/libjnipack.so");

    let file = tool_in(&report);
    assert_eq!(file["version"], "1.0.0");
    assert_eq!(file["origin"], "path:input/tool");
    assert_eq!((&file["size"], &file["apk_size"]), (&102_400.into(), &tool.into()));
    assert!((file["share"].as_f64().unwrap() - tool as f64 / download as f64).abs() < 1e-6);
    assert_eq!(report["runtime"], "first");
    assert_eq!(
        report["totals"],
        serde_json::json!({ "disk": on_disk(), "download": download, "install": download + on_disk() })
    );
}

#[test]
fn every_byte_of_an_apk_is_in_one_row() {
    let sandbox = project();
    let added: [(&str, &[u8]); 7] = [
        ("classes.dex", &[1; 3000]),
        ("classes2.dex", &[1; 500]),
        ("res/a.png", &[2; 700]),
        ("assets/model.dex", &[3; 900]),
        ("lib/arm64-v8a/libsqlite.so", &[4; 8000]),
        ("lib/x86_64/libsqlite.so", &[4; 9000]),
        ("kotlin/builtins", &[5; 60]),
    ];
    apk(&sandbox, "app.apk", &added, &["resources.arsc"]);
    let report = sandbox.run("report --apk app.apk --json").success().json();
    let groups = &report["apk"]["groups"];
    let record = sandbox.read("jniLibs/jnipack.json").len();
    for (kind, size) in
        [("dex", 3500), ("resources", 700), ("assets", 900 + record), ("libraries", 17_000)]
    {
        assert_eq!(item(groups, "kind", kind)["size"], size, "{kind}");
    }
    let rows = groups.as_array().unwrap().iter().chain(report["files"].as_array().unwrap());
    let download = sandbox.read("app.apk").len() as u64;
    assert_eq!(rows.map(|row| row["apk_size"].as_u64().unwrap()).sum::<u64>(), download);
    assert_eq!(report["totals"]["download"], download);
    // A phone extracts one ABI's libraries, ours and the others'.
    assert_eq!(report["totals"]["install"], download + on_disk() + 8000);
    sandbox.run("report --apk app.apk").success().says("x86_64/libsqlite.so").says("Dex");
}

#[test]
fn the_lock_names_the_files_of_an_apk_without_a_record() {
    let sandbox = project();
    sandbox.run("fetch --runtime second").success();
    apk(&sandbox, "app.apk", &[], &["assets/jnipack.json"]);
    let report = sandbox.run("report --apk app.apk --json").success().json();
    assert_eq!(report["runtime"], "second");
    assert_eq!(item(&report["files"], "name", "libldmusl.so")["version"], "1.2.6");
    assert_eq!(item(&report["files"], "name", "libjnipack.so")["origin"], "jnipack");
}

#[test]
fn other_bytes_under_a_known_name_get_no_version() {
    let sandbox = project();
    apk(&sandbox, "app.apk", &[("lib/arm64-v8a/libtool.so", b"stripped")], &[]);
    let report = sandbox.run("report --apk app.apk --json").success().json();
    let file = item(&report["files"], "name", "libtool.so");
    assert_eq!((&file["size"], &file["version"]), (&8.into(), &Value::Null));

    sandbox.write("jniLibs/arm64-v8a/libtool.so", "stripped");
    sandbox.run("report").exits(1).says("libtool.so is not what was staged");
    std::fs::remove_file(sandbox.path("jniLibs/arm64-v8a/libtool.so")).unwrap();
    sandbox.run("report").exits(1).says("libtool.so is missing").says("jnipack fetch");
}

#[test]
fn what_cannot_be_measured_is_named() {
    let sandbox = project();
    apk(&sandbox, "app.apk", &[], &[]);
    sandbox.write("cut.apk", &sandbox.read("app.apk")[..5000]);
    sandbox.write("empty.apk", "");
    apk(&sandbox, "plain.zip", &[], &["AndroidManifest.xml"]);
    apk(&sandbox, "app.aab", &[("BundleConfig.pb", b"")], &[]);
    for (arguments, code, words) in [
        ("--libs elsewhere", 1, "nothing is staged in elsewhere"),
        ("--runtime second", 2, "jnipack fetch --runtime second"),
        ("--apk none.apk", 2, "there is no APK or AAB at none.apk"),
        ("--apk jniLibs", 2, "there is no APK or AAB at jniLibs"),
        ("--apk app.aab", 1, "AndroidManifest.xml cannot be read"),
        ("--apk cut.apk", 1, "cut short"),
        ("--apk empty.apk", 1, "not a zip archive"),
        ("--apk plain.zip", 1, "it is no APK"),
    ] {
        sandbox.run(&format!("report {arguments}")).exits(code).says(words);
    }
}
