//! aapt2, zipalign and unzip judge our APKs, and we judge theirs.

use super::*;
use crate::support::{real, sha256};

#[test]
fn the_default_bundle_passes_every_tool_within_the_heap_limit() {
    let mut sandbox = Sandbox::new();
    android::link_base(&sandbox, 28, "true");
    write_key(&sandbox, "key", &SigningKey::rsa("Test"));
    // This limit counts the heap and the threads' stacks, and no file that is only read.
    sandbox.env("RAYON_NUM_THREADS", "16");
    let mut limited = sandbox.program("prlimit");
    limited.args(["--data=200000000", crate::support::JNIPACK, "apk", "--base", "base.apk"]);
    limited.args(["--out", "app.apk", "--libs"]).arg(real::staged("opencode"));
    run(limited.args(OUR_KEY.split(' '))).success().never_says("cached");

    let signer = signer_by_apksigner(&sandbox, "app.apk");
    assert_eq!(signer, sha256(sandbox.read("key.der")));
    tool(&sandbox, "zipalign -c -p 4 app.apk").success();
    tool(&sandbox, "unzip -tq app.apk").success();
    tool(&sandbox, "aapt2 dump badging app.apk").success().says("native-code: 'arm64-v8a'");
    sandbox
        .run(&format!("verify app.apk --cert-sha256 {signer}"))
        .success()
        .says("verified 7 files");
}

#[test]
fn the_base_is_intact_and_aligned_at_every_level() {
    let sandbox = staged_project(28);
    sandbox.write("lib/arm64-v8a/libown.so", Elf { machine: 183, ..Elf::default() }.build());
    tool(&sandbox, "zip -q -0 base.apk lib/arm64-v8a/libown.so").success();
    tool(&sandbox, "zipalign -c -p 4 base.apk").exits(1);
    let dumps = |apk: &str| {
        ["resources", "xmltree --file AndroidManifest.xml"]
            .map(|what| tool(&sandbox, &format!("aapt2 dump {what} {apk}")).success().stdout)
    };
    for level in ["fast", "default", "smallest"] {
        sandbox
            .run(&format!("apk --base base.apk --out app.apk {OUR_KEY} --level {level}"))
            .success();
        tool(&sandbox, "zipalign -c -p 4 app.apk").success();
        tool(&sandbox, "unzip -tq app.apk").success();
        assert_eq!(dumps("app.apk"), dumps("base.apk"));
    }
}

#[test]
fn aapt2_and_apksigner_read_the_minimal_app() {
    let sandbox = staged_project(28);
    sandbox.run(&format!("apk --out probe.apk --package org.example.probe {OUR_KEY}")).success();
    (tool(&sandbox, "aapt2 dump badging probe.apk").success())
        .says("package: name='org.example.probe'")
        .says("sdkVersion:'28'")
        .says("targetSdkVersion:'35'")
        .says("application-debuggable")
        .says("native-code: 'arm64-v8a'");
    (tool(&sandbox, "aapt2 dump xmltree --file AndroidManifest.xml probe.apk").success())
        .says("extractNativeLibs(0x010104ea)=true")
        .says("hasCode(0x0101000c)=false");
    tool(&sandbox, "zipalign -c -p 4 probe.apk").success();
    tool(&sandbox, "apksigner verify probe.apk").success();
}

#[test]
fn extraction_is_read_from_aapt2s_manifest_even_through_a_resource() {
    let sandbox = staged_project(28);
    let line = "apk --base base.apk --out app.apk --unsigned";
    for refused in ["false", "@bool/no"] {
        android::link_base(&sandbox, 28, refused);
        sandbox.run(line).exits(1).says("useLegacyPackaging");
        sandbox.run("verify base.apk").exits(1).says("[not-extracted]");
    }
    android::link_base(&sandbox, 28, "@bool/yes");
    sandbox.run(line).success();
}

#[test]
fn an_apk_from_zip_zipalign_and_apksigner_is_judged_by_its_bytes() {
    let sandbox = staged_project(28);
    sandbox.write("assets/jnipack.json", sandbox.read("jniLibs/jnipack.json"));
    for name in ["libtool.so", "libldmusl.so", "libzlib.so"] {
        sandbox.write(&format!("lib/arm64-v8a/{name}"), sandbox.read(&format!("input/{name}")));
    }
    sandbox.write("lib/arm64-v8a/libjnipack.so", sandbox.read("jniLibs/arm64-v8a/libjnipack.so"));
    let verify_theirs = || {
        tool(&sandbox, "zip -q -r base.apk lib assets").success();
        tool(&sandbox, "zipalign -f 4 base.apk theirs.apk").success();
        tool(&sandbox, &format!("apksigner sign {OUR_KEY} theirs.apk")).success();
        sandbox.run("verify theirs.apk")
    };
    verify_theirs().success().never_says("warning");
    sandbox.write("lib/arm64-v8a/libtool.so", Elf::program().build());
    verify_theirs().exits(1).says("[changed-file]").says("keepDebugSymbols");
}
