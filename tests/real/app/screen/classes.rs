//! The dex, and the API levels that its classes need.

use std::{collections::BTreeSet, path::PathBuf, process::Command};

use crate::{
    app::{android_all, chromium},
    support::{Sandbox, files_below, repository, run},
};

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures/screen").join(name)
}

/// Compiles the launcher, the app and a fixture into `classes`, with the dex's own compiler.
fn compiled_with(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut ecj = sandbox.program("java");
    ecj.args(["-XX:TieredStopAtLevel=1", "-jar"]).arg(android_all::pinned("ecj"));
    ecj.args(["--release", "8", "-encoding", "UTF-8", "-proc:none", "-nowarn", "-d", "classes"]);
    ecj.arg("-cp").arg(android_all::jar(36)).arg(fixture(name));
    let folders = ["java", "app/java"].map(|it| repository().join("gradle-shim").join(it));
    run(ecj.args(folders)).success();
    sandbox
}

#[test]
fn every_class_of_the_dex_uses_public_api_and_guards_what_is_newer_than_26() {
    let sandbox = compiled_with("levels/TooNew.java");
    let mut dexdump = Command::new("dexdump");
    let dump = run(dexdump.arg(repository().join("gradle-shim/app/classes.dex"))).success().stdout;
    let compiled: BTreeSet<String> = files_below(&sandbox.path("classes")).into_iter().collect();
    let descriptors = dump.lines().filter_map(|line| line.strip_prefix("  Class descriptor  : 'L"));
    // D8 makes classes of its own for lambdas and backported methods.
    let written: Vec<&str> = descriptors.filter(|name| !name.contains("$$")).collect();
    assert!(written.contains(&"dev/jnipack/AppActivity;'"));
    for name in written {
        assert!(compiled.contains(&name.replace(";'", ".class")), "{name} has no source");
    }

    let mut maven = Command::new("mvn");
    maven.args(["-B", "-q", "-f"]).arg(fixture("levels/pom.xml"));
    maven.arg("org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies");
    run(maven.arg(format!("-DoutputDirectory={}", sandbox.path("api").display()))).success();
    let mut levels = sandbox.program("java");
    levels.args(["-cp", "api/*"]).arg(fixture("levels/Levels.java")).args(["api", "classes"]);
    let faults = run(&mut levels).success().stdout;
    let expected = [
        "hidden uses TooNew.getActivityToken()Landroid/os/IBinder;, which is not public",
        "inTheOtherBranch uses TooNew.getDisplay()Landroid/view/Display; at level 26",
        "lambda$0 uses TooNew.getOnBackInvokedDispatcher()Landroid/window/OnBackInvokedDispatcher; at level 29",
        "ofJava uses java/lang/management/ManagementFactory.getRuntimeMXBean()Ljava/lang/management/RuntimeMXBean;, which is not public",
        "unguarded uses TooNew.getMainExecutor()Ljava/util/concurrent/Executor; at level 26",
    ];
    assert_eq!(faults, expected.map(|fault| format!("TooNew.{fault}\n")).concat());
}

#[test]
fn a_blob_is_saved_from_chromium_after_its_page_has_revoked_it() {
    let sandbox = compiled_with("PageDownload.java");
    let mut node = chromium::script(&fixture("downloads.js"));
    run(node.arg("classes").current_dir(sandbox.path(""))).success().stdout_has("saved 3 files");
}
