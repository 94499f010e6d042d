//! `jnipack apk`
