//! Debian's package lists, and its order of versions.

use std::{
    cmp::Ordering,
    io::{BufRead, BufReader, Read},
};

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
    for line in text.lines() {
        let line =
            line.map_err(|error| Error::unavailable(format!("not a package list: {error}")))?;
        let deb = line.strip_prefix("Filename: ").and_then(|path| path.parse::<DebFile>().ok());
        found.extend(deb.filter(|deb| deb.name == name));
    }
    Ok(found.into_iter().max_by(|a, b| compare(&a.version, &b.version)))
}

/// A version's runs of other characters, each with the number after it. `~` sorts before the end
/// of a run, and letters before punctuation.
fn runs(text: &str) -> impl Iterator<Item = (Vec<i32>, u128)> {
    let mut rest = text;
    std::iter::repeat_with(move || {
        let (word, after) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let number;
        (number, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        let weight = |byte: u8| match byte {
            b'~' => -1,
            letter if letter.is_ascii_alphabetic() => i32::from(letter),
            other => i32::from(other) + 256,
        };
        (word.bytes().map(weight).chain([0]).collect(), number.parse().unwrap_or(0))
    })
}

/// As dpkg orders them. File names leave the epoch out.
pub fn compare(a: &str, b: &str) -> Ordering {
    let part = |a: &str, b: &str| {
        let most = a.len().max(b.len());
        runs(a).take(most).cmp(runs(b).take(most))
    };
    let [a, b] = [a, b].map(|version| version.rsplit_once('-').unwrap_or((version, "")));
    part(a.0, b.0).then(part(a.1, b.1))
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
