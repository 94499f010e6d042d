//! Finds and opens the key that signs an APK.
