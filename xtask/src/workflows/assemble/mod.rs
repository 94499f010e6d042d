//! Assembles, aligns and signs an APK.
