//! Plumbing that knows nothing of Android: errors, files, HTTP, the store and archives.

/// Reads and writes a type in TOML and JSON as the text of its `FromStr` and `Display`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

pub mod archive;
pub mod atomic;
pub mod cursor;
pub mod deflate;
pub mod digest;
pub mod error;
pub mod events;
pub mod files;
pub mod finding;
pub mod http;
pub mod shared_folder;
pub mod store;
pub mod text;
pub mod units;

/// Property tests run the same cases every time, and write nothing into the tree.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x6a6e_6970),
        failure_persistence: None,
        ..Default::default()
    }
}
