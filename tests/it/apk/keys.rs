//! Keystores, key files and passwords, and that no password is ever printed.

use std::fs;

use super::*;
use crate::support::{keys::keystore, run};

const APK: &str = "apk --out app.apk";
const SECRET: &str = "s3cret wörd";

#[test]
fn a_password_comes_from_wherever_apksigner_takes_it() {
    let (mut sandbox, key) = (project(100), SigningKey::ec("Release"));
    sandbox.write("release.p12", keystore(SECRET, &[("upload", &key)]));
    sandbox.env("KS_PASS", SECRET);
    sandbox.write("bare", SECRET);
    sandbox.write("notepad", format!("\u{feff}{SECRET}\r\nsecond line\r\n"));
    let utf16 = format!("\u{feff}{SECRET}\r\n");
    sandbox.write("utf16", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let inline = format!("'pass:{SECRET}'");
    for source in ["env:KS_PASS", "file:bare", "file:notepad", "file:utf16", "stdin", &inline] {
        let mut command = sandbox.command(&format!("{APK} --ks release.p12 --ks-pass {source}"));
        command.stdin(fs::File::open(sandbox.path("notepad")).unwrap());
        run(&mut command).success().says(&key.fingerprint()).never_says("s3cret");
    }
}

#[test]
fn each_mistake_is_named_and_no_password_is_printed() {
    let sandbox = project(100);
    let (first, second) = (SigningKey::ec("First"), SigningKey::ec("Second"));
    sandbox.write("two.p12", keystore("s3cret", &[("first", &first), ("second", &second)]));
    sandbox.write("none.p12", keystore("s3cret", &[]));
    sandbox.write("other.der", &first.certificate);
    sandbox.write("rsa.der", SigningKey::rsa("Other").certificate);
    sandbox.write("huge", vec![0; 5 << 20]);
    for (arguments, words) in [
        ("--ks two.p12", "add --ks-pass"),
        ("--ks two.p12 --ks-pass s3cret", "write env:NAME"),
        ("--ks two.p12 --ks-pass -s3cret", "write env:NAME"),
        ("--ks two.p12 --ks-pass env:s3cret", "with no `$`"),
        ("--ks two.p12 --ks-pass env:KS_PASS_2", "KS_PASS_2 is not set"),
        ("--ks two.p12 --ks-pass file:absent", "absent does not exist"),
        ("--ks two.p12 --ks-pass pass:s3cret2", "password is wrong"),
        ("--ks two.p12 --ks-pass pass:s3cret", "one of `first`, `second`"),
        ("--ks two.p12 --ks-pass pass:s3cret --ks-key-alias third", "no key called `third`"),
        ("--ks none.p12 --ks-pass pass:s3cret", "holds no private key"),
        ("--ks absent --ks-pass pass:s3cret", "absent does not exist"),
        ("--ks input --ks-pass pass:s3cret", "input is not a file"),
        ("--ks key.pk8 --ks-pass pass:s3cret", "not a PKCS#12 or JKS keystore"),
        ("--ks huge --ks-pass pass:s3cret", "is over 4.0 MiB"),
        ("--ks two.p12 --ks-pass pass:s3cret --unsigned", "cannot be used with"),
        ("--ks-pass pass:s3cret", "--ks <FILE>"),
        ("--key key.pk8", "--cert <FILE>"),
        ("--key key.pk8 --cert other.der", "does not belong to the certificate"),
        ("--key key.pk8 --cert rsa.der", "does not belong to the certificate"),
        ("--key key.pk8 --cert base.apk", "no X.509 certificate"),
        ("--key key.der --cert key.der", "not a PKCS#8 private key"),
    ] {
        for json in ["", "--json"] {
            sandbox
                .run(&format!("{APK} {arguments} {json}"))
                .exits(2)
                .says(words)
                .never_says("s3cret");
        }
    }
    assert!(!sandbox.path("app.apk").exists());
    let chosen =
        sandbox.run(&format!("{APK} --ks two.p12 --ks-pass pass:s3cret --ks-key-alias SECOND"));
    chosen.success().says(&second.fingerprint());
}

#[test]
fn one_pem_file_may_hold_the_key_and_the_certificate() {
    let (sandbox, key) = (project(100), SigningKey::ec("Release"));
    let blocks = [("CERTIFICATE", &key.certificate), ("PRIVATE KEY", &key.pkcs8)];
    let text = pem::encode_many(&blocks.map(|(label, der)| pem::Pem::new(label, der.clone())));
    sandbox.write("both.pem", format!("\u{feff}Bag Attributes\r\n{text}"));
    sandbox
        .run(&format!("{APK} --key both.pem --cert both.pem"))
        .success()
        .says(&key.fingerprint());
}

#[test]
fn without_a_key_the_debug_keystore_signs_with_a_notice() {
    let mut sandbox = project(100);
    sandbox.run(APK).exits(2).says("no debug keystore").says("keytool -genkeypair");
    let [at_home, moved] = [sandbox.home().join(".android"), sandbox.path("sdk")].map(|folder| {
        let key = SigningKey::ec("Android Debug");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("debug.keystore"), keystore("android", &[("androiddebugkey", &key)]))
            .unwrap();
        key.fingerprint()
    });
    sandbox.run(APK).success().says("notice: no key was given").says(&at_home);
    sandbox.env("ANDROID_USER_HOME", sandbox.path("sdk"));
    sandbox.run(APK).success().says(&moved);
    sandbox.run(&format!("{APK} --unsigned")).success().never_says("notice").says("unsigned");
}
