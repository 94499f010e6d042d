//! Android's real framework classes, from Maven Central.
