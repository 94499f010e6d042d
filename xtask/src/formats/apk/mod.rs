//! APK files: the zip, its binary manifest, its signatures and the keys that make them.
