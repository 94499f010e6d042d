//! jnipack and apksigner agree on which signatures hold.

use memchr::memmem::{find, rfind};
use serde_json::json;

use super::*;
use crate::support::sha256;

/// An offset in each region of a signed APK.
fn regions(apk: &[u8]) -> Vec<(&'static str, usize)> {
    let number = |at: usize| u32::from_le_bytes(apk[at..at + 4].try_into().unwrap()) as usize;
    let end_record = apk.len() - 22;
    let directory = number(end_record + 16);
    let block = directory - 8 - number(directory - 24);
    // After a scheme's id come the lengths of its signers, of the first, and of what that one signed.
    let [v2, v3] = [0x7109_871a_u32, 0xf053_68c0]
        .map(|id| block + find(&apk[block..], &id.to_le_bytes()).unwrap() + 16);
    let signature = |signed: usize| signed + number(signed - 4) + 40;
    vec![
        ("a local header", 10),
        ("a library", rfind(&apk[..block], b"libtool.so").unwrap() + 60),
        ("the block's size", block),
        ("the v2 digest", v2 + 20),
        ("the v2 signature", signature(v2)),
        ("the v3 certificate", v3 + 120),
        ("the v3 signature", signature(v3)),
        ("the block's magic", directory - 3),
        ("the directory", directory + 12),
        ("the end record", end_record + 8),
    ]
}

#[test]
fn a_changed_byte_in_any_region_fails_both() {
    let sandbox = staged_project(24);
    sandbox.run(&format!("apk --base base.apk --out ours.apk {OUR_KEY}")).success();
    let sign =
        format!("apksigner sign {OUR_KEY} --v1-signing-enabled false --out theirs.apk ours.apk");
    tool(&sandbox, &sign).success();
    for name in ["ours.apk", "theirs.apk"] {
        let verdicts = |apk: &str| {
            let theirs = tool(&sandbox, &format!("apksigner verify {apk}"));
            (sandbox.run(&format!("verify {apk}")).code, theirs.code)
        };
        assert_eq!(verdicts(name), (Some(0), Some(0)));
        let apk = sandbox.read(name);
        for (region, at) in regions(&apk) {
            let mut changed = apk.clone();
            changed[at] ^= 1;
            sandbox.write("changed.apk", changed);
            assert_eq!(verdicts("changed.apk"), (Some(1), Some(1)), "{region} of {name}");
        }
    }
}

#[test]
fn apksigners_other_ways_of_signing_verify() {
    let sandbox = staged_project(28);
    write_key(&sandbox, "next", &SigningKey::rsa("Next"));
    let [old, new] = ["key.der", "next.der"].map(|name| sha256(sandbox.read(name)));
    let next = "--key next.pk8 --cert next.der";
    sandbox.run("apk --base base.apk --out unsigned.apk --unsigned").success();
    let rotate =
        format!("apksigner rotate --out lineage --old-signer {OUR_KEY} --new-signer {next}");
    tool(&sandbox, &rotate).success();
    for (options, schemes, signers) in [
        ("--v3-signing-enabled false".into(), json!(["v2"]), json!([old])),
        ("--v2-signing-enabled false".into(), json!(["v3"]), json!([old])),
        ("--verity-enabled true".into(), json!(["v2", "v3"]), json!([old])),
        (
            format!("--next-signer {next} --v3-signing-enabled false"),
            json!(["v2"]),
            json!([old, new]),
        ),
        (format!("--next-signer {next} --lineage lineage"), json!(["v2", "v3"]), json!([old, new])),
    ] {
        tool(
            &sandbox,
            &format!("apksigner sign --out theirs.apk {OUR_KEY} {options} unsigned.apk"),
        )
        .success();
        let result = sandbox.run("verify theirs.apk --json").success().json();
        assert_eq!((&result["schemes"], &result["signers"]), (&schemes, &signers), "{options}");
    }
}

#[test]
fn an_app_for_old_releases_is_signed_by_apksigner_and_can_be_a_base_again() {
    let sandbox = staged_project(21);
    sandbox
        .run(&format!("apk --base base.apk --out app.apk {OUR_KEY}"))
        .exits(1)
        .says("--unsigned");
    sandbox.run("apk --base base.apk --out unsigned.apk --unsigned").success();
    tool(&sandbox, &format!("apksigner sign {OUR_KEY} --out app.apk unsigned.apk")).success();
    sandbox.run("verify app.apk").success().says("[unchecked-scheme]");
    sandbox.run("apk --base app.apk --out again.apk --unsigned").success();
    assert_eq!(sandbox.read("again.apk"), sandbox.read("unsigned.apk"));

    let without_v1 = format!("apksigner sign {OUR_KEY} --v1-signing-enabled false again.apk");
    tool(&sandbox, &without_v1).success();
    tool(&sandbox, "apksigner verify again.apk").exits(1);
    sandbox.run("verify again.apk").exits(1).says("[missing-scheme]");
}
