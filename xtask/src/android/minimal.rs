//! What the manifest of every app that jnipack makes has, and the app that has nothing else.

use super::{
    compiled::xml::{
        Element,
        Value::{Flag, Number, Text},
    },
    manifest::AppManifest,
};

/// The `<manifest>`, still without its `<application>`.
pub fn root(app: &AppManifest, version_code: u32) -> Element<'_> {
    let levels = Element::new("uses-sdk")
        .with("minSdkVersion", Number(app.min_sdk))
        .with("targetSdkVersion", Number(app.target_sdk));
    // Without this permission a server could not even listen on loopback.
    let internet = Element::named("uses-permission", "android.permission.INTERNET");
    Element::new("manifest")
        .with("versionCode", Number(version_code))
        .with_if_some("versionName", app.version_name.as_deref().map(Text))
        .with("package", Text(app.package.as_str()))
        .holding([levels, internet])
}

/// The `<application>`, still without components.
pub fn application<'a>(app: &AppManifest, label: &'a str) -> Element<'a> {
    Element::new("application")
        .with("label", Text(label))
        .with("debuggable", Flag(app.debuggable))
        .with("allowBackup", Flag(false))
        .with("extractNativeLibs", Flag(app.extracts_libraries))
}

/// The manifest of an app that has no code and no resources.
pub fn manifest(app: &AppManifest) -> Vec<u8> {
    let application = application(app, app.package.as_str()).with("hasCode", Flag(false));
    root(app, 1).holding([application]).compile()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::android::manifest::AppDetails;

    fn apps() -> impl Strategy<Value = AppManifest> {
        ("[a-z]{1,9}(\\.[A-Z][a-z0-9_]{0,9}){1,3}", 1..99u32, 1..99u32, any::<[bool; 2]>())
            .prop_map(|(package, min_sdk, target_sdk, [debuggable, extracts_libraries])| {
                let details = AppDetails { version_code: Some("1".into()), ..Default::default() };
                let bare = AppManifest::bare(package.parse().unwrap(), min_sdk, target_sdk);
                AppManifest { debuggable, extracts_libraries, details, ..bare }
            })
    }

    proptest! {
        #![proptest_config(crate::support::seeded())]

        #[test]
        fn an_independent_parser_reads_what_was_written(app in apps()) {
            assert_eq!(AppManifest::parse(&manifest(&app), || None), Ok(app));
        }

        #[test]
        fn a_damaged_manifest_never_panics_and_a_refusal_has_a_hint(
            app in apps(),
            damage: [(prop::sample::Index, u8); 4],
        ) {
            let mut bytes = manifest(&app);
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
                if let Err(error) = AppManifest::parse(&bytes, || None) {
                    assert!(error.hint.is_some());
                }
            }
        }
    }
}
