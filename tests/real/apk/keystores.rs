//! Keys as keytool and OpenSSL write them, used by both jnipack and apksigner.

use super::*;
use crate::support::sha256;

const NEW_KEY: &str = "keytool -genkeypair -storepass store-secret -dname CN=Test -validity 10000";

#[test]
fn each_kind_of_keystore_signs_for_apksigner_and_the_other_way_round() {
    let mut sandbox = staged_project(24);
    sandbox.env("KS_PASS", "store-secret");
    sandbox.write("key-password", "key-secret\n");
    sandbox.run("apk --base base.apk --out unsigned.apk --unsigned").success();
    for (store, made_with, opened_with) in [
        ("rsa.p12", "-keyalg RSA -keysize 2048", ""),
        ("p256.p12", "-keyalg EC -groupname secp256r1", ""),
        ("p521.p12", "-keyalg EC -groupname secp521r1", ""),
        // 3DES and RC2, as Java 8 wrote them.
        ("legacy.p12", "-keyalg RSA -keysize 3072 -J-Dkeystore.pkcs12.legacy", ""),
        (
            "rsa.jks",
            "-storetype jks -keyalg RSA -keysize 4096 -keypass key-secret",
            "--key-pass file:key-password",
        ),
        ("p384.jks", "-storetype jks -keyalg EC -groupname secp384r1 -keypass store-secret", ""),
    ] {
        tool(&sandbox, &format!("{NEW_KEY} -keystore {store} -alias key0 {made_with}")).success();
        let key = format!("--ks {store} --ks-pass env:KS_PASS {opened_with}");
        sandbox
            .run(&format!("apk --base base.apk --out ours.apk {key}"))
            .success()
            .never_says("secret");
        let signer = signer_by_apksigner(&sandbox, "ours.apk");
        tool(&sandbox, &format!("apksigner sign {key} --out theirs.apk unsigned.apk")).success();
        sandbox
            .run(&format!("verify theirs.apk --cert-sha256 {signer}"))
            .success()
            .says("(v2, v3)");
        let wrong =
            sandbox.run(&format!("apk --out no.apk --ks {store} --ks-pass pass:other-secret"));
        wrong.exits(2).says("password is wrong").never_says("secret");
    }
    sandbox.run("apk --out no.apk --ks rsa.jks --ks-pass env:KS_PASS").exits(2).says("--key-pass");
}

#[test]
fn the_hint_for_a_missing_debug_keystore_works_as_printed() {
    let sandbox = staged_project(28);
    let refused = sandbox.run("apk --out app.apk").exits(2);
    let (_, keytool) = refused.stderr.trim_end().trim_end_matches('`').rsplit_once('`').unwrap();
    std::fs::create_dir(sandbox.home().join(".android")).unwrap();
    tool(&sandbox, keytool).success();
    let signed = sandbox.run("apk --out app.apk").success().says("the debug key");
    signed.says(&signer_by_apksigner(&sandbox, "app.apk"));
}

#[test]
fn openssls_encrypted_key_and_its_keystore_sign() {
    let sandbox = staged_project(28);
    for line in [
        "req -x509 -newkey rsa:2048 -subj /CN=Test -passout pass:secret -keyout key.pem -out cert.pem",
        "x509 -in cert.pem -outform der -out cert.der",
        "pkcs12 -export -inkey key.pem -passin pass:secret -in cert.pem -passout pass:secret -out key.p12",
    ] {
        tool(&sandbox, &format!("openssl {line}")).success();
    }
    sandbox.run("apk --out a.apk --key key.pem --cert cert.pem").exits(2).says("is encrypted");
    sandbox.run("apk --out a.apk --key key.pem --cert cert.pem --key-pass pass:secret").success();
    sandbox.run("apk --out b.apk --ks key.p12 --ks-pass pass:secret").success();
    assert_eq!(sandbox.read("a.apk"), sandbox.read("b.apk"));
    assert_eq!(signer_by_apksigner(&sandbox, "a.apk"), sha256(sandbox.read("cert.der")));
}
