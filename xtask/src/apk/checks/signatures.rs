//! Whether an APK's signatures hold, serve every release it installs on, and are the expected key's.

use crate::{
    android::{
        manifest::AppManifest,
        platform::{V2_SDK, V3_SDK},
        zip::ZipArchive,
    },
    apk::signing::{self, Scheme, Signatures},
    bundle::layout::is_signature_entry,
    checks::codes::{BAD_SIGNATURE, MISSING_SCHEME, UNCHECKED_SCHEME, UNSIGNED, WRONG_SIGNER},
    support::{
        digest::Sha256,
        finding::{Finding, Severity},
    },
};

#[derive(Clone, Copy)]
pub enum SignerPolicy {
    AnyoneOrNobody,
    Anyone,
    Only(Sha256),
}

/// What verified, and the findings about the APK that is called `file`.
pub fn check_signatures(
    archive: &ZipArchive,
    file: &str,
    app: &AppManifest,
    policy: SignerPolicy,
) -> (Signatures, Vec<Finding>) {
    let error =
        |code, cause: &str, fix: &str| Finding::new(code, Severity::Error, file, cause, fix);
    let signatures = match signing::verify(archive) {
        Ok(signatures) => signatures,
        Err(why) => {
            let fix = "sign it again after its last change; zipalign goes before signing";
            return (Signatures::default(), vec![error(BAD_SIGNATURE, &why, fix)]);
        }
    };
    let mut findings = Vec::new();
    if signatures.schemes.is_empty() {
        if !matches!(policy, SignerPolicy::AnyoneOrNobody) {
            let fix = "sign it with `jnipack apk` or apksigner, or pass --allow-unsigned if that comes later";
            findings.push(error(UNSIGNED, "it has no v2 or v3 signature", fix));
        }
        return (signatures, findings);
    }
    let lacks = |scheme: &str, sdk: u32| {
        let cause = format!(
            "it installs from API level {}, but below {sdk} Android needs a {scheme} signature",
            app.min_sdk
        );
        error(
            MISSING_SCHEME,
            &cause,
            &format!("sign it with {scheme} too, or raise minSdk to {sdk}"),
        )
    };
    let has_v1 = archive
        .entries
        .iter()
        .any(|entry| is_signature_entry(&entry.name) && entry.name.ends_with(".SF"));
    if app.min_sdk < V2_SDK && !has_v1 {
        findings.push(lacks("v1", V2_SDK));
    } else if app.min_sdk < V3_SDK && !has_v1 && !signatures.schemes.contains(&Scheme::V2) {
        findings.push(lacks("v2", V3_SDK));
    } else if app.min_sdk < V2_SDK {
        let cause = "Android 6 and earlier go by its v1 signature, which jnipack does not check";
        findings.push(Finding::new(
            UNCHECKED_SCHEME,
            Severity::Note,
            file,
            cause,
            "run `apksigner verify` too",
        ));
    }
    if let SignerPolicy::Only(expected) = policy
        && !signatures.signers.contains(&expected)
    {
        let found: Vec<_> = signatures.signers.iter().map(Sha256::to_string).collect();
        let cause = format!("it is signed by {}, but {expected} is expected", found.join(" and "));
        let fix = "sign with the expected key: Android lets no other update the installed app";
        findings.push(error(WRONG_SIGNER, &cause, fix));
    }
    (signatures, findings)
}
