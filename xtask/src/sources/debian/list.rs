//! Debian's package lists, and its order of versions.

use std::{
    cmp::Ordering,
    io::{BufReader, Read},
};

use deb822_fast::ParagraphReader;
use debversion::Version;

use super::DebFile;
use crate::support::error::{Error, Result};

/// The largest list inflates to about 60 MiB.
const MAX_LIST: u64 = 512 << 20;

/// Where mirrors list the packages of the same component and architecture, less the compression's
/// suffix: in the package's own suite, and in the other of stable and its security updates.
pub fn list_paths(deb: &DebFile) -> [String; 2] {
    let (suites, below) = match deb.path.strip_prefix("pool/updates/") {
        Some(below) => (["stable-security", "stable"], below),
        None => (["stable", "stable-security"], deb.path.trim_start_matches("pool/")),
    };
    let component = below.split('/').next().unwrap_or_default();
    let architecture = if deb.architecture == "all" { "arm64" } else { &deb.architecture };
    suites.map(|suite| format!("dists/{suite}/{component}/binary-{architecture}/Packages"))
}

/// The highest version of `name` in a compressed package list.
pub fn newest_in(list: &[u8], name: &str) -> Result<Option<DebFile>> {
    let text = BufReader::new(crate::support::archive::decompress(list)?.take(MAX_LIST));
    let mut found = Vec::new();
    for paragraph in ParagraphReader::new(text) {
        let paragraph = paragraph
            .map_err(|error| Error::unavailable(format!("not a package list: {error}")))?;
        let deb = paragraph.get("Filename").and_then(|path| path.parse::<DebFile>().ok());
        found.extend(deb.filter(|deb| deb.name == name));
    }
    Ok(found.into_iter().max_by(|a, b| compare(&a.version, &b.version)))
}

/// As dpkg orders them. Text that is no version is the lowest.
pub fn compare(a: &str, b: &str) -> Ordering {
    a.parse::<Version>().ok().cmp(&b.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ascending() {
        let order = "1.0~rc1-1 1.0-1 1.0-3.1~deb13u1 1.0-3.1~deb13u2 1.0-3.1 1.0-3.1+b1 1.0-10 \
                     1.0a-1 1.0+dfsg-1 1.0.1-1 1.10-1";
        for pair in order.split(' ').collect::<Vec<_>>().windows(2) {
            assert!(compare(pair[0], pair[1]).is_lt(), "{pair:?}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::support::seeded())]
        #[test]
        fn comparison_is_antisymmetric(a in "[0-2.a+~é-]{0,9}", b in "[0-2.a+~-]{0,9}") {
            assert_eq!(compare(&a, &b), compare(&b, &a).reverse());
        }
    }
}
