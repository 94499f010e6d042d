//! Checks anyone's APK or AAB: pins, links, manifest and signatures.
