//! `jnipack release`
