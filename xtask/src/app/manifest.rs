//! The Android manifests of the whole app and of the probe app.

use super::icon;
use crate::{
    android::{
        compiled::{
            ResourceId,
            xml::{
                Element,
                Value::{Bits, Flag, Number, Reference, Text},
            },
        },
        manifest::AppManifest,
        minimal,
    },
    project::app::{App, AppSettings, View},
};

pub const ACTIVITY: &str = "dev.jnipack.AppActivity";
const SERVICE: &str = "dev.jnipack.AppService";
const INSTRUMENTATION: &str = "dev.jnipack.ProbeInstrumentation";

/// `Theme.DeviceDefault.NoActionBar`
const THEME: ResourceId = ResourceId(0x0103_0129);
const SINGLE_TASK: u32 = 2;
const ADJUST_RESIZE: u32 = 0x10;
/// Every change of configuration, since a new activity would lose what the page holds.
const ALL_CHANGES: u32 = 0x5000_ffff;
const SPECIAL_USE: u32 = 0x4000_0000;
/// From Android 11, `MANAGE_EXTERNAL_STORAGE` replaces the two older permissions.
const LAST_LEGACY_STORAGE_SDK: u32 = 29;

fn permissions<'a>(settings: &AppSettings) -> impl Iterator<Item = Element<'a>> {
    let legacy = Some(Number(LAST_LEGACY_STORAGE_SDK));
    let all = [
        (true, "android.permission.FOREGROUND_SERVICE", None),
        (true, "android.permission.FOREGROUND_SERVICE_SPECIAL_USE", None),
        (true, "android.permission.POST_NOTIFICATIONS", None),
        (settings.wake_lock, "android.permission.WAKE_LOCK", None),
        (settings.storage, "android.permission.MANAGE_EXTERNAL_STORAGE", None),
        (settings.storage, "android.permission.READ_EXTERNAL_STORAGE", legacy),
        (settings.storage, "android.permission.WRITE_EXTERNAL_STORAGE", legacy),
        (settings.lan, "android.permission.ACCESS_LOCAL_NETWORK", None),
        (settings.lan, "android.permission.CHANGE_WIFI_MULTICAST_STATE", None),
    ];
    all.into_iter().filter(|(is_wanted, ..)| *is_wanted).map(|(_, name, last_sdk)| {
        Element::named("uses-permission", name).with_if_some("maxSdkVersion", last_sdk)
    })
}

fn activity() -> Element<'static> {
    let on_home_screen = Element::new("intent-filter").holding([
        Element::named("action", "android.intent.action.MAIN"),
        Element::named("category", "android.intent.category.LAUNCHER"),
    ]);
    Element::named("activity", ACTIVITY)
        .with("exported", Flag(true))
        .with("launchMode", Number(SINGLE_TASK))
        .with("configChanges", Bits(ALL_CHANGES))
        .with("windowSoftInputMode", Bits(ADJUST_RESIZE))
        .holding([on_home_screen])
}

fn service() -> Element<'static> {
    let reason = Element::named("property", "android.app.PROPERTY_SPECIAL_USE_FGS_SUBTYPE").with(
        "value",
        Text("Runs the app's own program, which its screen shows, until the user stops it"),
    );
    Element::named("service", SERVICE)
        .with("exported", Flag(false))
        .with("foregroundServiceType", Bits(SPECIAL_USE))
        .holding([reason])
}

pub fn of_app(manifest: &AppManifest, App { version_code, settings, .. }: &App) -> Vec<u8> {
    let application = minimal::application(manifest, &settings.name)
        .with("icon", Reference(icon::ID))
        .with("theme", Reference(THEME))
        .with("enableOnBackInvokedCallback", Flag(true))
        // The relay speaks plain HTTP on loopback.
        .with("usesCleartextTraffic", Flag(settings.view == View::Web))
        .with_if_some("requestLegacyExternalStorage", settings.storage.then_some(Flag(true)))
        .holding([activity(), service()]);
    minimal::root(manifest, *version_code)
        .holding(permissions(settings).chain([application]))
        .compile()
}

pub fn of_probe_app(manifest: &AppManifest) -> Vec<u8> {
    let id = manifest.package.as_str();
    let instrumentation =
        Element::named("instrumentation", INSTRUMENTATION).with("targetPackage", Text(id));
    minimal::root(manifest, 1)
        .holding([instrumentation, minimal::application(manifest, id)])
        .compile()
}
