//! Android's own tools read the app's APK, and the real adbd installs it.

use std::{
    fs,
    process::{Command, Stdio},
};

use super::screen::robolectric::Robolectric;
use crate::support::{
    JNIPACK, Ran, Sandbox,
    app::{NOTES, picture},
    device::{Testbed, wait_until},
    elf::Elf,
    real, run,
};

/// A name that would be a reference, markup and an escape in Android's own XML.
const NAME: &str = "@string/x <b>&'\\\"</b> %s ノート 📝";
const BUDGET: u64 = 300_000;

fn project(table: &str) -> Sandbox {
    let for_this_host = |elf| Elf { machine: 62, ..elf }.build();
    let (program, loader) = (for_this_host(Elf::program()), for_this_host(Elf::loader()));
    let mut sandbox =
        Sandbox::with_files(&[("libtool.so", &program, ""), ("libldmusl.so", &loader, "")]);
    sandbox.write(
        "jnipack.toml",
        format!("abi = \"x86_64\"\n{}{table}", sandbox.text("jnipack.toml")),
    );
    sandbox.env("JNIPACK_CACHE_DIR", real::cache());
    sandbox.run("fetch").success();
    sandbox
}

fn terminal_app() -> String {
    NOTES.replace("\"web\"", "\"terminal\"")
}

#[track_caller]
fn online(sandbox: &Sandbox, line: &str) -> Ran {
    let mut jnipack = real::jnipack();
    jnipack.current_dir(sandbox.path("")).env("ANDROID_USER_HOME", sandbox.home());
    run(jnipack.args(shlex::split(line).unwrap())).success()
}

#[track_caller]
fn tool(sandbox: &Sandbox, line: &str) -> Ran {
    run(sandbox.program("sh").args(["-c", line])).success()
}

#[test]
fn aapt2_apksigner_zipalign_and_dexdump_read_it_and_it_is_small() {
    for table in [NOTES.to_owned(), terminal_app()] {
        let sandbox = project(&format!("{table}version = \"1.2\"\nversion-code = 12\n"));
        online(&sandbox, "apk --out app.apk");
        let badging = (tool(&sandbox, "aapt2 dump badging app.apk"))
            .says("package: name='com.example.app' versionCode='12' versionName='1.2'")
            .says("targetSdkVersion:'36'")
            .says("application: label='Notes' icon='res/drawable-nodpi/icon.xml'")
            .says("launchable-activity: name='dev.jnipack.AppActivity'")
            .never_says("debuggable");
        assert_eq!(badging.stdout.matches("uses-permission:").count(), 4, "{}", badging.stdout);
        tool(&sandbox, "aapt2 dump resources app.apk").says("0x7f010000 drawable/icon");
        tool(&sandbox, "apksigner verify -v app.apk").says("Scheme v3): true");
        let keytool =
            "keytool -list -keystore ~/debug.keystore -storepass android -alias androiddebugkey";
        tool(&sandbox, keytool).says("PrivateKeyEntry");
        tool(&sandbox, "zipalign -c -p 4 app.apk");
        // -c verifies the checksum and the structure, as ART does before it loads a class.
        tool(&sandbox, "dexdump -c app.apk");
        let classes = tool(&sandbox, "dexdump app.apk | grep 'Class descriptor'");
        classes.says("Ldev/jnipack/AppActivity;").says("/AppService;").says("/Launcher;");

        online(&sandbox, "apk --out bare.apk --package com.example.app");
        let size = |name| fs::metadata(sandbox.path(name)).unwrap().len();
        let added = size("app.apk") - size("bare.apk");
        println!("the app adds {added} bytes");
        assert!(added < BUDGET, "the app adds {added} bytes");
    }
}

#[test]
fn androids_package_parser_reads_it_and_draws_its_icon() {
    let asks = "storage = true\nlan = true\nwake-lock = true\nicon = \"icon.png\"\n";
    let sandbox = project(&(NOTES.replace("Notes", NAME) + asks));
    let android = Robolectric::new(&sandbox, &["tests/fixtures/package/PackageTest.java"]);
    let manifest = sandbox.text("jnipack.toml");
    // The red part of what a launcher shows, as percentages of its width and its height.
    for (icon, api, red) in
        [(Some((96, 96)), 36, "100x100"), (Some((96, 48)), 28, "73x37"), (None, 36, "0x0")]
    {
        match icon {
            Some((width, height)) => sandbox.write("icon.png", picture(width, height, 255)),
            None => sandbox.write("jnipack.toml", manifest.replace("icon = ", "# ")),
        }
        sandbox.run("apk --out app.apk").success();
        android.passes("app.apk", api, "dev.jnipack.PackageTest", &[&format!("-Dred={red}")]);
    }
}

#[test]
fn the_terminals_downloads_are_vendored_kept_and_credited() {
    let mut sandbox = project(&terminal_app());
    online(&sandbox, "vendor mirror").says("@xterm/xterm");
    online(&sandbox, "release --out dist --unsigned --skip probes");
    let notices = sandbox.text("dist/THIRD-PARTY-NOTICES.md");
    assert!(notices.contains("pkg:npm/%40xterm/xterm@5.5.0") && notices.contains("SourceLair"));

    let cache = sandbox.cache();
    sandbox.env("JNIPACK_CACHE_DIR", cache);
    sandbox.run("apk --out app.apk --offline").exits(3).says("@xterm/xterm");
    sandbox.run("apk --out app.apk --npm-mirror mirror").success();
    sandbox.run("fetch").success();
    sandbox.run("cache prune").success();
    sandbox.run("apk --out app.apk --offline").success();
    let page = tool(&sandbox, "unzip -p app.apk assets/jnipack-terminal/index.html").stdout;
    let loaded = page.split(['"', '\'']).filter(|it| it.ends_with(".js") || it.ends_with(".css"));
    let unpacked =
        loaded.map(|it| tool(&sandbox, &format!("unzip -l app.apk assets/jnipack-terminal/{it}")));
    assert!(unpacked.count() >= 4, "{page}");
}

fn install(bed: &Testbed, sandbox: &Sandbox, options: &str) -> Command {
    bed.command(sandbox, JNIPACK, &format!("install {options}"))
}

#[test]
fn install_builds_installs_starts_and_follows_and_never_uninstalls() {
    let (bed, sandbox) = (Testbed::start(), project(NOTES));
    fs::remove_dir_all(sandbox.path("jniLibs")).unwrap();
    fs::write(bed.data("activities"), "dev.jnipack.AppActivity\n").unwrap();
    fs::write(bed.data("app.sh"), "exec sleep 600").unwrap();
    let first = run(&mut install(&bed, &sandbox, "--json")).success();
    let fields = Vec::from_iter(first.json().as_object().unwrap().keys().cloned()).join(" ");
    assert_eq!(fields, "app command findings format ok serial size");
    assert_eq!(first.json()["app"]["debuggable"], true);
    let started = fs::read_to_string(bed.data("started-activity")).unwrap();
    assert_eq!(started, "com.example.app/dev.jnipack.AppActivity\n");

    let notes = bed.data("user/0/com.example.app/notes");
    fs::write(&notes, "mine").unwrap();
    let log = "I/jnipack ( 2000: 77): up \x1b[2J\nI/jnipack (10001: 78): another app\n";
    fs::write(bed.data("log"), log).unwrap();
    let mut following = install(&bed, &sandbox, "");
    let output = fs::File::create(sandbox.path("followed")).unwrap();
    let mut following = following.stdout(output).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the log shows", || sandbox.text("followed").contains("\nup "));
    following.kill().unwrap();
    following.wait().unwrap();
    let followed = sandbox.text("followed");
    assert!(!followed.contains('\x1b') && !followed.contains("another app"), "{followed}");
    assert!(bed.data("app.pid").exists() && notes.exists());

    let refusal = "Failure [INSTALL_FAILED_UPDATE_INCOMPATIBLE: signatures do not match]\n";
    fs::write(bed.data("refusal"), refusal).unwrap();
    run(&mut install(&bed, &sandbox, "")).exits(1).says("another key");
    let calls = fs::read_to_string(bed.data("calls")).unwrap();
    assert!(["uninstall", "clear", "force-stop"].iter().all(|it| !calls.contains(it)), "{calls}");

    fs::write(bed.data("sdk"), "27").unwrap();
    run(&mut install(&bed, &sandbox, "")).exits(3).says("Android 8.1").says("min-sdk");
    fs::write(bed.data("abilist"), "armeabi-v7a").unwrap();
    run(&mut install(&bed, &sandbox, "")).exits(3).says("the device runs armeabi-v7a");
}

#[test]
fn init_opencode_then_install_puts_its_app_on_the_device() {
    let (bed, sandbox) = (Testbed::start(), real::sandbox("opencode"));
    sandbox.run("init opencode").success().says("jnipack install");
    // The test bed's package manager knows one id.
    let manifest = sandbox.text("jnipack.toml").replace("dev.jnipack.opencode", "com.example.app");
    sandbox.write("jnipack.toml", manifest);
    fs::write(bed.data("app.sh"), "exec sleep 600").unwrap();
    let installed = run(&mut install(&bed, &sandbox, "--no-follow --runtime portable"));
    installed.success().says("installed and started com.example.app");
    let settings = "unzip -p */*/base.apk assets/jnipack-app.json";
    (run(sandbox.program("sh").args(["-c", settings]).current_dir(bed.data("app"))).success())
        .says(r#""run":["opencode","serve","--port","{{port}}"]"#);
}
