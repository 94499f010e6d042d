//! `jnipack report`
