//! `jnipack inspect`
