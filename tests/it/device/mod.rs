//! `jnipack verify-device`
