//! What an npm registry says about a package.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest;
use serde::Deserialize;

use super::NpmSpec;
use crate::sources::integrity::Integrity;

/// npm's metadata for a package, in its short form.
#[derive(Deserialize)]
pub struct Packument {
    #[serde(rename = "dist-tags", default)]
    pub tags: BTreeMap<String, String>,
    #[serde(default)]
    pub versions: BTreeMap<String, Release>,
}

impl Packument {
    /// The release to move to from `pinned`: the one tagged `latest` or, for a package that
    /// publishes each platform as a version, the highest for the same platform.
    pub fn newest(&self, pinned: &NpmSpec) -> Option<String> {
        let highest = || {
            let versions = self.versions.keys().filter_map(|it| semver::Version::parse(it).ok());
            let suffix = pinned.platform().unwrap_or_default();
            versions.filter(|it| it.pre.as_str() == suffix).max().map(|it| it.to_string())
        };
        self.tags.get("latest").filter(|_| pinned.platform().is_none()).cloned().or_else(highest)
    }
}

#[derive(Deserialize)]
pub struct Release {
    pub dist: Dist,
}

#[derive(Deserialize)]
pub struct Dist {
    pub tarball: String,
    integrity: Option<String>,
    shasum: Option<String>,
}

impl Dist {
    /// The strongest digest that the registry publishes.
    pub fn integrity(&self) -> Option<Integrity> {
        let listed = |(name, algorithm)| {
            let mut items = self.integrity.as_deref()?.split_whitespace();
            let text = items.find_map(|item| item.strip_prefix(name)?.strip_prefix('-'))?;
            let value = BASE64_STANDARD.decode(text.split('?').next()?).unwrap_or_default();
            Some(Integrity { name, algorithm, value })
        };
        let sha1 = &digest::SHA1_FOR_LEGACY_USE_ONLY;
        let strongest_first = [
            ("sha512", &digest::SHA512),
            ("sha384", &digest::SHA384),
            ("sha256", &digest::SHA256),
            ("sha1", sha1),
        ];
        strongest_first.into_iter().find_map(listed).or_else(|| {
            let value = hex::decode(self.shasum.as_ref()?).ok()?;
            Some(Integrity { name: "sha1", algorithm: sha1, value })
        })
    }
}

/// The part of a package.json that matters here.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    license: serde_json::Value,
    bin: serde_json::Value,
    pub optional_dependencies: BTreeMap<String, String>,
}

impl PackageJson {
    pub const PATH: &str = "package/package.json";

    /// The names under which npm would put this member of the archive on PATH.
    pub fn bin_names<'a>(&'a self, member: &'a str) -> impl Iterator<Item = &'a str> {
        let is_it =
            |path: &str| member.strip_prefix("package/") == Some(path.trim_start_matches("./"));
        let entries = self.bin.as_object().into_iter().flatten();
        entries
            .filter(move |(_, path)| path.as_str().is_some_and(is_it))
            .map(|(name, _)| name.as_str())
    }

    pub fn license(&self) -> Option<String> {
        self.license.as_str().or(self.license["type"].as_str()).map(str::to_owned)
    }
}

#[test]
fn the_strongest_integrity_is_taken() {
    let sha256 =
        format!("sha256-{}", BASE64_STANDARD.encode(crate::support::digest::Sha256::of("a").0));
    let dist =
        Dist { tarball: "".into(), integrity: Some(format!("sha1-AAAA {sha256}")), shasum: None };
    let integrity = dist.integrity().unwrap();
    assert_eq!(integrity.check(&b"a"[..]), Ok(()));
    assert!(integrity.check(&b"b"[..]).unwrap_err().message.contains(&sha256));
}
