//! The package manager's codes for a failed install, each with its cause and fix.

use crate::support::error::ErrorClass;

pub struct InstallFailure {
    pub code: i32,
    pub name: &'static str,
    /// Whether the APK or the device is at fault.
    pub kind: ErrorClass,
    pub cause: &'static str,
    pub fix: &'static str,
}

macro_rules! reasons {
    ($($code:literal $name:ident $kind:ident $cause:literal $fix:literal)*) => {
        &[$(InstallFailure {
            code: $code, name: stringify!($name), kind: ErrorClass::$kind, cause: $cause, fix: $fix
        }),*]
    };
}

pub const INSTALL_FAILURES: &[InstallFailure] = reasons! {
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
        "fix what the device's answer names, such as a missing android:exported"
    -111 INSTALL_FAILED_USER_RESTRICTED Environment "installing over USB is off, or was declined"
        "allow it in the developer options, and accept the prompt"
    -113 INSTALL_FAILED_NO_MATCHING_ABIS Environment "the APK has no libraries for the device's ABIs"
        "use a device of the APK's ABI, or add the device's to `abi` in the manifest"
    -124 INSTALL_PARSE_FAILED_RESOURCES_ARSC_COMPRESSED Check
        "resources.arsc is compressed or not aligned to 4 bytes"
        "repack with `jnipack apk --base`, which stores and aligns it"
};
