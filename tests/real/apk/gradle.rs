//! Real Gradle runs jnipack.gradle, against the stand-in Android plugin in fixtures/gradle.

use std::fs;

use super::*;
use crate::support::{JNIPACK, app::NOTES, real, repository};

const GROOVY: &str = r#"plugins { id 'standin.android' }
apply from: rootProject.file('jnipack/jnipack.gradle')
println "version ${jnipackVersions['libtool.so']} of $jnipackVersions"
"#;
const KOTLIN: &str = r#"plugins { id("standin.android") }
apply(from = rootProject.file("jnipack/jnipack.gradle"))
val jnipackVersions: Map<String, String> by extra
println("version ${jnipackVersions["libtool.so"]}")
"#;

/// A project whose builds share one daemon, which ends with it.
struct Build(Sandbox);

impl Build {
    fn new() -> Self {
        let mut sandbox = small_project();
        sandbox.env("GRADLE_USER_HOME", real::kept("gradle"));
        for (from, to) in
            [("tests/fixtures/gradle/buildSrc", "buildSrc"), ("gradle-shim", "jnipack")]
        {
            run(sandbox.program("cp").arg("-r").arg(repository().join(from)).arg(to)).success();
        }
        for (name, extracts) in [("extracts", "true"), ("maps", "false")] {
            android::link_base(&sandbox, 28, extracts);
            tool(&sandbox, "unzip -q base.apk AndroidManifest.xml").success();
            fs::rename(sandbox.path("AndroidManifest.xml"), sandbox.path(name)).unwrap();
            for module in ["groovy", "kotlin"] {
                sandbox.write(&format!("{module}/{name}.bin"), sandbox.read(name));
            }
        }
        for module in ["groovy", "kotlin"] {
            let manifest = include_bytes!("../../fixtures/apk/bundle-manifest.pb");
            sandbox.write(&format!("{module}/bundle-manifest.pb"), manifest);
        }
        sandbox.write("groovy/build.gradle", GROOVY);
        sandbox.write("kotlin/build.gradle.kts", KOTLIN);
        sandbox.write("settings.gradle", "include 'groovy'\n");
        let registry = sandbox.home().display().to_string();
        sandbox.write(
            "gradle.properties",
            format!(
                "jnipack.executable={JNIPACK}\norg.gradle.configuration-cache=true\n\
                 org.gradle.warning.mode=fail\norg.gradle.daemon.idletimeout=60000\n\
                 org.gradle.jvmargs=-Xmx768m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n"
            ),
        );
        sandbox.env(
            "GRADLE_OPTS",
            format!("-XX:TieredStopAtLevel=1 -Dorg.gradle.daemon.registry.base={registry}"),
        );
        sandbox.run("fetch").success();
        fs::remove_dir_all(sandbox.path("jniLibs")).unwrap();
        Build(sandbox)
    }

    #[track_caller]
    fn gradle(&self, arguments: &str) -> Ran {
        tool(&self.0, &format!("gradle --offline --console=plain {arguments}"))
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        self.0.program("gradle").arg("--stop").output().ok();
    }
}

#[test]
fn the_script_fetches_packs_and_verifies_from_groovy_and_kotlin() {
    let build = Build::new();
    let project = &build.0;
    (build.gradle("assembleDebug -PskipNativeBuild=true -Pjnipack.executable=absent").success())
        .says(":groovy:jnipackFetch SKIPPED")
        .says("jnipack: app.apk lacks");
    let skipping = "-PskipNativeBuild=true -Pjnipack.executable=absent";
    for task in ["assembleRelease", "bundleRelease"] {
        build.gradle(&format!("{task} {skipping}")).exits(1).says("lacks");
    }
    assert!(!project.path("jniLibs").exists());
    build
        .gradle(&format!("assembleDebug {skipping} -Pjnipack.skip=false"))
        .exits(1)
        .says("Cannot run absent");

    let both = "assembleDebug bundleDebug";
    (build.gradle(both).success())
        .says("version 1.2.3")
        .says("app.apk (com.example.app)")
        .says("app.aab (com.example.app, an app bundle)")
        .never_says("missing-record")
        .says("Configuration cache entry stored");
    assert!(project.path("groovy/build/classes/dev/jnipack/Launcher.class").is_file());
    (build.gradle(both).success())
        .says("Configuration cache entry reused")
        .says(":groovy:jnipackFetch UP-TO-DATE")
        .says(":groovy:jnipackVerifyDebugApk UP-TO-DATE")
        .says(":groovy:jnipackVerifyDebugBundle UP-TO-DATE");

    let staged = "jniLibs/arm64-v8a/libtool.so";
    let skipped_release = format!("assembleRelease bundleRelease {skipping}");
    build.gradle(&skipped_release).success();
    project.write("jniLibs/arm64-v8a/libjnipack.so", "overwritten");
    build.gradle(&skipped_release).exits(1).says("pinned: arm64-v8a/libjnipack.so.");
    fs::remove_file(project.path("jniLibs/arm64-v8a/libjnipack.so")).unwrap();
    build.gradle("jnipackFetch").success().says(":groovy:jnipackFetch\n");
    project.write(staged, "overwritten");
    build.gradle(&skipped_release).exits(1).says("pinned: arm64-v8a/libtool.so.");
    build.gradle(both).success().says(":groovy:jnipackFetch\n");
    assert_eq!(project.read(staged), project.read("input/libtool.so"));

    project.write("jnipack.toml", project.text("jnipack.toml").replace("1.2.3", "2.0"));
    project.append("groovy/build.gradle", "android.packaging.jniLibs.keepDebugSymbols.clear()\n");
    (build.gradle(both).exits(1))
        .says("version 2.0")
        .says(":groovy:jnipackFetch\n")
        .says("keepDebugSymbols")
        .says("jnipack verify failed");

    project.write("settings.gradle", "include 'kotlin'\n");
    let for_one_device = build.gradle("assembleDebug -Pandroid.injected.build.abi=arm64-v8a");
    for_one_device.success().says("version 2.0").says("app.apk (com.example.app)");

    project.write("settings.gradle", "include 'groovy'\n");
    let inline = "out = \"\"\"staged\"\"\"\nruntime = [{ name = 'only', file = [\n\
        { name = 'libnotes.so', path = 'gradle.properties', data = true, version = '7' }] }]\n";
    project.write("jnipack.toml", inline);
    project.run("fetch").success();
    std::fs::remove_dir_all(project.path("staged")).unwrap();
    build.gradle("jnipackFetch").success().says("libnotes.so:7");
    assert!(project.path("staged/arm64-v8a/libnotes.so").is_file());

    project.write("jnipack.toml", include_str!("../../../manifests/opencode.toml"));
    project.write("jnipack.lock", include_str!("../../../manifests/opencode.lock"));
    (build.gradle("help").success()).says("libopencode.so:2.2.5").says("libldmusl.so:1.2.5-r13");
    (build.gradle("help -Pjnipack.runtime=portable").success())
        .says("libldmusl.so:1.2.5-3.1~deb13u1")
        .says("libstdcxx.so:14.2.0");
}

#[test]
fn a_project_of_the_first_release_stops_with_one_command() {
    let build = Build::new();
    let project = &build.0;
    let first = repository().join("tests/fixtures/app-1/.");
    fs::remove_dir_all(project.path("jnipack")).unwrap();
    run(project.program("cp").arg("-r").arg(first).arg(".")).success();
    project.write("settings.gradle", "include 'app'\n");
    project.write("app/extracts.bin", project.read("extracts"));
    build.gradle("assembleRelease").exits(1).says("jnipack init --update");
    project.run("init --update").success();
    build.gradle("assembleRelease").success().never_says("jnipack init --update");
    assert!(project.path("app/src/main/jniLibs/arm64-v8a/libjnipack.so").is_file());
}

#[test]
fn with_two_abis_the_archives_go_among_the_libraries() {
    let build = Build::new();
    let project = &build.0;
    project.write("tool/data", "text");
    project.write(
        "jnipack.toml",
        "abi = ['arm64-v8a', 'x86_64']\n[[folder]]\npath = 'tool'\nat = '/opt/tool'\n",
    );
    project.run("fetch").success();
    build.gradle("assembleRelease").success().says("app.apk (com.example.app)");
    build.gradle("assembleRelease -Pjnipack.skip=true -Pjnipack.executable=absent").success();
    let apk = tool(project, "find groovy/build -name app.apk").stdout;
    let names = tool(project, &format!("unzip -Z1 {apk}")).never_says("assets/jnipack-");
    names.says("lib/x86_64/libjnipack-x86_64-own.tar.so");
}

#[test]
fn a_root_s_archives_are_assets_beside_hundreds_of_libraries() {
    let build = Build::new();
    let project = &build.0;
    for n in 0..300 {
        project.write(&format!("tool/{n}.so"), Elf::library(&format!("lib{n}.so.1")).build());
    }
    project.write("tool/data", "first");
    project.append("jnipack.toml", "[[folder]]\npath = 'tool'\nat = '/opt/tool'\n");
    project.run("fetch").success();
    fs::remove_dir_all(project.path("jniLibs")).unwrap();
    let both = "assembleRelease bundleRelease";
    build
        .gradle(both)
        .success()
        .says("app.apk (com.example.app)")
        .says("app.aab (com.example.app, an app bundle)");
    let apk = tool(project, "find groovy/build -name app.apk").stdout;
    let names = (tool(project, &format!("unzip -Z1 {apk}")).says("assets/jnipack-arm64-v8a.tar"))
        .says("assets/jnipack-arm64-v8a-own.tar")
        .stdout;
    assert_eq!(names.lines().filter(|name| name.ends_with(".so")).count(), 304);
    build.gradle(both).success().says(":groovy:apkRelease UP-TO-DATE");

    let skipped = format!("{both} -Pjnipack.skip=true -Pjnipack.executable=absent");
    let lock = project.read("jnipack.lock");
    fs::remove_file(project.path("jnipack.lock")).unwrap();
    build.gradle(&skipped).success();
    project.write("jnipack.lock", &lock);
    let mut libraries = names.lines().filter_map(|name| name.strip_prefix("lib/"));
    let library = libraries.find(|name| name.contains("/lib7-")).unwrap();
    let staged = ["jnipack-arm64-v8a.tar", "jnipack-arm64-v8a-own.tar", library];
    staged.iter().for_each(|name| project.write(&format!("jniLibs/{name}"), "overwritten"));
    build.gradle(&skipped).exits(1).says(&format!("pinned: {}.", staged.join(", ")));
    for name in staged {
        fs::remove_file(project.path("jniLibs").join(name)).unwrap();
    }
    build.gradle(both).success();
    fs::remove_file(project.path("jniLibs").join(library)).unwrap();
    build.gradle(both).success().says(":groovy:apkRelease UP-TO-DATE");

    project.write("tool/data", "second");
    project.write("tool/7.so", Elf::library("libedited.so.1").build());
    project.write("tool/added.so", Elf::library("libadded.so.1").build());
    build.gradle(both).success().says("app.apk (com.example.app)");
    tool(project, &format!("unzip -q {apk} -d built")).success();
    tool(project, "tar -xf built/assets/jnipack-arm64-v8a-own.tar -C built").success();
    assert_eq!(project.text("built/opt/tool/data"), "second");
    assert_eq!(project.read(&format!("built/lib/{library}")), project.read("tool/7.so"));
    assert_eq!(project.read("jnipack.lock"), lock);

    // The build packs the former assets, as if another folder of assets had overridden them.
    project.write("tool/data", "third");
    project.run("fetch").success();
    build.gradle(&format!("{skipped} -x jnipackRecord")).exits(1).says("pinned: jnipack.json.");
}

#[test]
#[ignore]
fn slow_a_property_adds_the_apps_classes_and_assets() {
    let mut build = Build::new();
    // Android 16's classes need Java 21, which conda's Gradle brings.
    let gradle = which::which("gradle").unwrap();
    build.0.env("JAVA_HOME", gradle.parent().unwrap().join("../lib/jvm"));
    let project = &build.0;
    let line = "assembleDebug -Pjnipack.app=true";
    build.gradle(line).exits(1).says("no `[app]` table");
    project.append("jnipack.toml", NOTES);
    let android = crate::app::android_all::jar(36).display().to_string();
    let classpath = format!(
        "afterEvaluate {{ tasks.withType(JavaCompile).configureEach {{ classpath = files('{android}') }} }}\n"
    );
    project.append("groovy/build.gradle", &classpath);
    build.gradle(line).success();
    assert!(project.path("groovy/build/classes/dev/jnipack/AppActivity.class").is_file());
    tool(project, "find groovy/build -name app.apk -exec unzip -l {} ;")
        .says("assets/jnipack-app.json");

    fs::remove_file(project.path("jnipack/java/dev/jnipack/Relay.java")).unwrap();
    build.gradle(line).exits(1).says("jnipack init --update");
}

#[test]
fn the_key_that_gradle_signs_with_never_ships() {
    let build = Build::new();
    let project = &build.0;
    project.write("release.p12", "the keystore's bytes");
    project
        .append("jnipack.toml", "[[file]]\nname = 'libk.so'\npath = 'release.p12'\ndata = true\n");
    project.run("fetch").success();
    build.gradle("jnipackFetch").success();
    let refusal = "libk.so is the key that signs";
    let key = project.path("release.p12");
    let by_studio = format!("jnipackFetch -Pandroid.injected.signing.store.file={}", key.display());
    build.gradle(&by_studio).exits(1).says(refusal);
    let config = "android.signingConfigs[1].storeFile = rootProject.file('release.p12')\n";
    project.append("groovy/build.gradle", config);
    build.gradle("jnipackFetch").exits(1).says(refusal);
}

#[test]
fn a_library_module_is_refused_and_an_asset_too_large_for_the_heap_is_named() {
    let build = Build::new();
    let project = &build.0;
    project.write("tool/data", "data");
    project.append("jnipack.toml", "[[folder]]\npath = 'tool'\nat = '/opt/tool'\n");
    project.run("fetch").success();
    let copy = "jnipackRecord -Pjnipack.skip=true";
    build.gradle(copy).success().never_says("heap");
    let archive = fs::File::create(project.path("jniLibs/jnipack-arm64-v8a.tar")).unwrap();
    archive.set_len(260 << 20).unwrap();
    build.gradle(copy).success().says("260 MiB may exhaust Gradle's heap").says("-Xmx2828m");

    project.write("groovy/build.gradle", GROOVY.replace("standin.android", "com.android.library"));
    build.gradle("help").exits(1).says(":groovy applies com.android.library");
}

#[test]
#[cfg(unix)]
fn the_script_finds_jnipack_in_cargos_folder_when_path_lacks_it() {
    let build = Build::new();
    let project = &build.0;
    project.write("gradle.properties", "");
    project.run("fetch").success();
    build.gradle("jnipackFetch").exits(1).says("Cannot run jnipack");
    fs::create_dir_all(project.home().join(".cargo/bin")).unwrap();
    std::os::unix::fs::symlink(JNIPACK, project.home().join(".cargo/bin/jnipack")).unwrap();
    build.gradle("jnipackFetch").success().says("is up to date");
}
