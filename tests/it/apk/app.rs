//! The APK of an `[app]` table.

use serde_json::{Value, json};

use super::*;
use crate::support::app::{NOTES, picture};

const PACK: &str = "apk --out app.apk --key key.pk8 --cert key.der";

fn with_app(table: &str) -> Sandbox {
    let sandbox = project(1000);
    sandbox.append("jnipack.toml", table);
    sandbox
}

fn settings(sandbox: &Sandbox) -> Value {
    let entries = unzipped(&sandbox.read("app.apk"));
    let (.., json) = entries.iter().find(|(name, ..)| name == "assets/jnipack-app.json").unwrap();
    serde_json::from_slice(json).unwrap()
}

#[test]
fn the_table_makes_a_whole_app_that_verifies_and_is_reproducible() {
    let sandbox =
        with_app(&format!("{NOTES}env.HOME_DIR = \"{{{{home}}}}\"\nopen-ports = [2222]\n"));
    let app = &sandbox.run(&format!("{PACK} --json")).success().json()["app"];
    assert_eq!(app["launcher_activity"], "dev.jnipack.AppActivity");
    assert_eq!((&app["debuggable"], &app["target_sdk"]), (&json!(false), &json!(36)));
    sandbox.run("verify app.apk").success().says("com.example.app").never_says("warning");
    let format_1 = include_str!("../../fixtures/app-settings-1.json");
    assert_eq!(settings(&sandbox), serde_json::from_str::<Value>(format_1).unwrap());

    let first = sandbox.read("app.apk");
    sandbox.run(PACK).success();
    assert!(first == sandbox.read("app.apk"));
}

#[test]
fn a_base_or_a_package_name_leaves_the_table_out() {
    let (plain, with_table) = (project(1000), with_app(NOTES));
    for options in ["--base base.apk", "--package org.example.probe"] {
        let [plain, with_table] = [&plain, &with_table].map(|sandbox| {
            sandbox.run(&format!("apk --out app.apk --unsigned {options}")).success();
            sandbox.read("app.apk")
        });
        assert!(plain == with_table, "{options}");
    }
}

#[test]
fn a_mistake_in_the_table_names_its_line_and_the_fix() {
    let sandbox = project(1000);
    let manifest = sandbox.text("jnipack.toml");
    let long = format!("\"{}\"", "x".repeat(101));
    for (old, new, words) in [
        ("com.example.app", "notes", "two or more dotted parts"),
        ("com.example.app", "com.my-app.1st", "two or more dotted parts"),
        ("\"Notes\"", "\" \"", "name is empty"),
        ("\"Notes\"", "\"a\\nb\"", "line break"),
        ("\"Notes\"", &long, "up to 100 characters"),
        ("\"web\"", "\"browser\"", "`web` or `terminal`"),
        ("libtool.so", "libtol.so", "[\"libtool.so\""),
        ("{{port}}", "{{prot}}", "use port, password"),
        ("{{port}}", "8080", "`port = 3000`"),
        ("\"web\"", "\"terminal\"\nport = 80", "does nothing"),
        ("\"web\"", "\"web\"\nport = 0", "from 1 to 65535"),
        ("\"web\"", "\"web\"\npath = \"lab\"", "start it with `/`"),
        ("\"web\"", "\"web\"\nopen-ports = [80]", "from 1024"),
        ("\"web\"", "\"web\"\nversion-code = 0", "from 1 to 2100000000"),
        ("\"web\"", "\"web\"\nwakelock = true", "wake-lock"),
    ] {
        sandbox.write("jnipack.toml", manifest.clone() + &NOTES.replace(old, new));
        sandbox.run(PACK).exits(2).says("jnipack.toml:").says(words);
    }
    sandbox.write("jnipack.toml", format!("{manifest}{NOTES}basic-auth = \"hunter2\"\n"));
    sandbox.run(PACK).exits(2).says("user:{{password}}").never_says("hunter2");
    assert!(!sandbox.path("app.apk").exists());
}

#[test]
fn a_bad_icon_is_refused_and_a_good_one_ships_as_it_is() {
    let sandbox = with_app(&format!("{NOTES}icon = \"my icon.png\"\n"));
    sandbox.run(PACK).exits(2).says("my icon.png: it does not exist");
    let good = picture(96, 96, 255);
    for (bytes, words) in [
        (&b"<svg/>"[..], "not a PNG"),
        (b"", "not a PNG"),
        (&good[..good.len() / 2], "damaged"),
        (&picture(16, 16, 255), "16 by 16"),
        (&picture(4000, 48, 255), "4000 by 48"),
    ] {
        sandbox.write("my icon.png", bytes);
        sandbox.run(PACK).exits(2).says("my icon.png").says(words).says("512 by 512");
    }
    sandbox.write("my icon.png", &good);
    sandbox.run("apk --unsigned --out 'my icon.png'").exits(2).says("which this command reads");
    sandbox.run(PACK).success();
    assert!(unzipped(&sandbox.read("app.apk")).iter().any(|(.., bytes)| *bytes == good));
}

#[test]
fn only_the_starter_may_start_the_apps_program() {
    let sandbox = with_app(NOTES);
    let name = "name = \"libtool.so\"";
    let without = sandbox.text("jnipack.toml").replace(name, &format!("{name}\nstarter = false"));
    sandbox.write("jnipack.toml", without);
    sandbox.run("fetch").success();
    sandbox.run(PACK).exits(2).says("other apps could reach its ports");

    let for_android = Elf::program().for_bionic();
    let sandbox = Sandbox::with_files(&[("libtool.so", &for_android.build(), "")]);
    sandbox.append("jnipack.toml", NOTES);
    sandbox.run("fetch").success().says("libjnipack.so");
    sandbox.run("apk --out app.apk --unsigned").success();
    assert_eq!(settings(&sandbox)["run"][0], "{{libs}}/libtool.so");
}

#[test]
fn sh_is_the_shell_unless_a_file_has_that_command() {
    let table = "[app]\nid = 'a.b'\nname = 'Shell'\nview = 'web'\nrun = ['sh', '{{port}}']\n";
    let sandbox = with_app(table);
    sandbox.run(PACK).success();
    assert_eq!(settings(&sandbox)["run"], json!(["/bin/sh", "{{port}}"]));

    let name = "name = \"libtool.so\"";
    let own = sandbox.text("jnipack.toml").replace(name, &format!("{name}\ncommands = ['sh']"));
    sandbox.write("jnipack.toml", own);
    sandbox.run("fetch").success();
    sandbox.run(PACK).success();
    assert_eq!(settings(&sandbox)["run"], json!(["sh", "{{port}}"]));
}

#[test]
fn a_path_that_the_app_could_not_start_is_refused() {
    let sandbox = project(1000);
    sandbox.write("kit/start", "#!/bin/sh\n");
    sandbox.write("kit/words", "a");
    let name = "name = \"libtool.so\"";
    let plain = sandbox.text("jnipack.toml").replace(name, &format!("{name}\ncommands = ['tool']"));
    let with_folder = format!("{plain}[[folder]]\npath = 'kit'\nat = '/opt/kit'\n");
    let pack = |manifest: &str, path: &str| {
        sandbox.write("jnipack.toml", manifest.to_owned() + &NOTES.replace("libtool.so", path));
        sandbox.run("fetch").success();
        sandbox.run(PACK)
    };
    for manifest in [&plain, &with_folder] {
        for path in ["/bin/sh", "/usr/bin/env", "/bin/tool", "/usr/bin/tool", "/system/bin/logcat"]
        {
            pack(manifest, path).success();
        }
        for path in ["/bin/bash", "/usr/bin/tol", "/app/start", "/tmp/start"] {
            pack(manifest, path).exits(1).says(&format!("runs {path}, which does not exist"));
        }
    }
    pack(&with_folder, "/opt/kit/start").success();
    pack(&with_folder, "/opt/kit/strat").exits(1).says("the nearest are /opt/kit/start");
    pack(&with_folder, "/opt/kit/words").exits(1).says("is not executable");
    pack(&with_folder, "/opt/kit").exits(1).says("is a folder");
}

#[test]
fn a_release_holds_the_app_and_credits_its_classes() {
    let sandbox = with_app(&format!("{NOTES}version = \"1.0 β\"\n"));
    let release = "release --out dist --skip probes --key key.pk8 --cert key.der";
    sandbox.run(release).success().says("com.example.app 1.0 β").never_says("no app");
    assert!(sandbox.text("dist/release.json").contains("\"holds_app\": true"));
    for document in ["THIRD-PARTY-NOTICES.md", "sbom.cdx.json"] {
        assert!(sandbox.text(&format!("dist/{document}")).contains("classes.dex"), "{document}");
    }
}

#[test]
fn install_says_what_it_lacks_before_it_builds() {
    project(1000).run("install").exits(2).says("no `[app]` table").says("view = ");
    let mut sandbox = with_app(NOTES);
    sandbox.env("PATH", "");
    sandbox.run("install").exits(3).says("adb").says("jnipack apk --out").never_says("--emulate");
}

#[test]
fn removing_its_program_turns_the_table_into_a_comment() {
    let inline =
        "app = { id = \"a.b\", name = \"B\", view = \"terminal\", run = [\"libtool.so\"] }\n";
    for (before, after) in [("", &*format!("\n# Mine.{NOTES}[app.env]\nA = \"1\"\n")), (inline, "")]
    {
        let sandbox = project(1000);
        sandbox.write("jnipack.toml", format!("{before}{}{after}", sandbox.text("jnipack.toml")));
        sandbox.run("remove libtool.so").success().says("becomes a comment");
        let manifest = sandbox.text("jnipack.toml");
        assert!(manifest.contains("# [app]\n# id = "), "{manifest}");
        assert!(
            after.is_empty()
                || manifest.contains("# Mine.\n# [app]") && manifest.contains("# A = ")
        );
        sandbox.run("install").exits(2).says("no `[app]` table");
    }
}

#[test]
fn a_missing_debug_keystore_is_made_once() {
    let sandbox = with_app(NOTES);
    let first = sandbox.run("apk --out app.apk --json").success().says("made the debug keystore");
    let second = sandbox.run("apk --out app.apk --json").success().never_says("made the debug");
    assert_eq!(first.json()["signer"], second.json()["signer"]);
    sandbox.run("release --out dist --skip probes").exits(2).says("never signed with a debug key");
}
