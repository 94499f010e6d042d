//! Why `adb install` failed, from the package manager's name or bare number for it.

use crate::support::error::{Error, ErrorClass};

struct Reason {
    code: i32,
    name: &'static str,
    /// Whether the APK or the device is at fault.
    kind: ErrorClass,
    cause: &'static str,
    fix: &'static str,
}

macro_rules! reasons {
    ($($code:literal $name:ident $kind:ident $cause:literal $fix:literal)*) => {
        &[$(Reason {
            code: $code, name: stringify!($name), kind: ErrorClass::$kind, cause: $cause, fix: $fix
        }),*]
    };
}

const REASONS: &[Reason] = reasons! {
    -1 INSTALL_FAILED_ALREADY_EXISTS Environment "the app is installed and may not be replaced"
        "probe the installed app with --package"
    -2 INSTALL_FAILED_INVALID_APK Check
        "the APK is invalid, most often because its libraries are compressed while extraction is off"
        "set `useLegacyPackaging = true`, and run `jnipack verify` on the APK"
    -4 INSTALL_FAILED_INSUFFICIENT_STORAGE Environment
        "the device has no room for the APK and its extracted libraries"
        "free some space there; `jnipack report` gives the installed size"
    -7 INSTALL_FAILED_UPDATE_INCOMPATIBLE Check "the installed app was signed with another key"
        "sign with that key, or use another applicationId; uninstalling would erase the app's data"
    -12 INSTALL_FAILED_OLDER_SDK Environment "the device is older than the app's minSdk"
        "use a newer device, or lower minSdk"
    -15 INSTALL_FAILED_TEST_ONLY Check "the APK is marked testOnly, and the device refuses such APKs"
        "build it with Gradle's assemble task rather than the IDE's Run"
    -18 INSTALL_FAILED_CONTAINER_ERROR Environment "an extracted library could not be written"
        "free some space on the device, and run `jnipack verify` on the APK"
    -22 INSTALL_FAILED_VERIFICATION_FAILURE Environment "the device's app verifier refused the APK"
        "accept the prompt on the device's screen"
    -25 INSTALL_FAILED_VERSION_DOWNGRADE Check "the installed app has a higher versionCode"
        "raise versionCode; uninstalling would erase the app's data"
    -29 INSTALL_FAILED_DEPRECATED_SDK_VERSION Check "the app's targetSdk is too low for the device"
        "raise targetSdk"
    -100 INSTALL_PARSE_FAILED_NOT_APK Check "the file is not an APK"
        "give an APK; an AAB must go through bundletool first"
    -101 INSTALL_PARSE_FAILED_BAD_MANIFEST Check "AndroidManifest.xml cannot be read"
        "build the APK again"
    -103 INSTALL_PARSE_FAILED_NO_CERTIFICATES Check "the APK is unsigned, or changed after signing"
        "sign it last, as `jnipack apk` does"
    -108 INSTALL_PARSE_FAILED_MANIFEST_MALFORMED Check "AndroidManifest.xml breaks a rule"
        "mend what the device's answer names, such as a missing android:exported"
    -111 INSTALL_FAILED_USER_RESTRICTED Environment "installing over USB is off, or was declined"
        "allow it in the developer options, and accept the prompt"
    -113 INSTALL_FAILED_NO_MATCHING_ABIS Environment "the APK has no libraries for the device's ABIs"
        "use a device of the APK's ABI, or add the device's to `abi` in the manifest"
    -124 INSTALL_PARSE_FAILED_RESOURCES_ARSC_COMPRESSED Check
        "resources.arsc is compressed or not aligned to 4 bytes"
        "repack with `jnipack apk --base`, which stores and aligns it"
};

/// `answer` is all that `adb install` printed.
pub fn explain(answer: &str) -> Error {
    let failure = answer.split_once("Failure [").map(|(_, rest)| rest.trim());
    let code = failure.and_then(|failure| failure.split([':', ']']).next());
    let is_it = |reason: &&Reason| {
        code.is_some_and(|code| code == reason.name || code.parse() == Ok(reason.code))
    };
    let said = failure.map_or(answer.trim(), |it| it.strip_suffix(']').unwrap_or(it));
    match REASONS.iter().find(is_it) {
        Some(Reason { code, name, kind, cause, fix }) => {
            let message = format!("{cause} ({name}, {code})\n  the device said: {said}");
            Error::new(*kind, message).hint(fix)
        }
        None if failure.is_some() => Error::check(format!("the device refused it: {said}"))
            .hint("run `jnipack verify` on the APK; `adb logcat` may say more"),
        None => Error::environment(format!("adb did not report success: {said}"))
            .hint("check the connection with `adb devices`, and try again"),
    }
}

#[test]
fn names_and_numbers_are_explained() {
    for (answer, kind, words) in [
        (
            "adb: failed to install a.apk: Failure [-124: Failed parse]",
            ErrorClass::Check,
            "resources.arsc",
        ),
        (
            "Failure [INSTALL_FAILED_UPDATE_INCOMPATIBLE: no match]",
            ErrorClass::Check,
            "another key",
        ),
        ("Failure [INSTALL_FAILED_OLDER_SDK]\n", ErrorClass::Environment, "-12)"),
        ("Failure [-99]", ErrorClass::Check, "refused it: -99"),
        ("Performing Streamed Install", ErrorClass::Environment, "did not report success"),
    ] {
        let error = explain(answer);
        assert!(error.kind == kind && error.message.contains(words), "{error:?}");
    }
}
