//! Android's own tools read the app's APK.
