//! Measures a bundle or an APK.
