//! Android's own shared libraries: those that an app may load, and names that it must leave free.

use super::api_level::ApiLevel;

/// The NDK's libraries, by the API level that brought them.
const NDK: [(u32, &[&str]); 13] = [
    (3, &["c", "dl", "log", "m", "stdc++", "z"]),
    (4, &["GLESv1_CM"]),
    (5, &["GLESv2"]),
    (8, &["jnigraphics"]),
    (9, &["EGL", "OpenSLES", "android"]),
    (14, &["OpenMAXAL"]),
    (18, &["GLESv3"]),
    (21, &["mediandk"]),
    (24, &["camera2ndk", "vulkan"]),
    (26, &["aaudio", "nativewindow", "sync"]),
    (27, &["neuralnetworks"]),
    (29, &["amidi", "binder_ndk"]),
    (31, &["icu", "nativehelper"]),
];
/// Public, but no part of the NDK.
const OTHER_PUBLIC: [&str; 4] = ["RS", "icui18n", "icuuc", "webviewchromium_plat_support"];
/// The vendors' libraries that an app may declare in `uses-native-library`.
const VENDOR: [&str; 3] = ["OpenCL", "adsprpc", "cdsprpc"];

/// Names that Linux libraries share with Android's. Android looks in an app's folder first, so a
/// bundled library with one of them would be given to the app's JNI code in place of the system's.
/// musl itself answers to the last four.
const CLASHING: [&str; 14] = [
    "android", "crypto", "icu", "icui18n", "icuuc", "log", "sqlite", "ssl", "vulkan", "z", "c",
    "dl", "m", "rt",
];

fn stem(name: &str) -> Option<&str> {
    name.strip_prefix("lib")?.strip_suffix(".so")
}

/// The API level that brought one of the NDK's libraries.
pub fn ndk_level(name: &str) -> Option<ApiLevel> {
    let stem = stem(name)?;
    NDK.iter().find(|(_, stems)| stems.contains(&stem)).map(|(level, _)| ApiLevel(*level))
}

/// Whether some release lets an app load it from the system.
pub fn is_public(name: &str) -> bool {
    let is_listed = |stem| OTHER_PUBLIC.contains(&stem) || VENDOR.contains(&stem);
    name.starts_with("/system/") || ndk_level(name).is_some() || stem(name).is_some_and(is_listed)
}

/// Whether a bundled library with this name would hide one of the system's.
pub fn clashes_with_system(name: &str) -> bool {
    stem(name).is_some_and(|stem| CLASHING.contains(&stem))
}

#[test]
fn a_library_is_public_only_under_its_exact_name() {
    assert_eq!(ndk_level("libicu.so"), Some(ApiLevel(31)));
    assert!(is_public("libz.so") && is_public("libOpenCL.so"));
    assert!(!is_public("libz.so.1") && !is_public("libssl.so"));
    assert!(clashes_with_system("libssl.so") && !clashes_with_system("libssl-3.so"));
}
