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
pub mod git;
pub mod http;
pub mod memo;
pub mod parallel;
pub mod path_tree;
pub mod paths;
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

/// Bytes that deflate in every way: noise is stored, words get codes, and runs get long matches.
#[cfg(test)]
pub fn mixed_bytes(longest_run: usize) -> impl proptest::strategy::Strategy<Value = Vec<u8>> {
    use proptest::prelude::*;
    let run = (0..3u8, 0..longest_run, any::<u64>()).prop_map(|(kind, length, mut state)| {
        let mask = [0xff, 0x07, 0x00][usize::from(kind)];
        let mut next = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 56) as u8 & mask
        };
        (0..length).map(|_| next()).collect::<Vec<_>>()
    });
    proptest::collection::vec(run, 0..4).prop_map(|runs| runs.concat())
}
