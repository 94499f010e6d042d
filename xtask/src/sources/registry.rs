//! What npm and PyPI say about their packages, and the digests that they publish.

use std::{collections::BTreeMap, io};

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest;
use serde::Deserialize;

use super::source::{NpmSpec, Wheel};
use crate::support::{
    digest::Sha256,
    error::{Error, Result},
};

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
    pub optional_dependencies: BTreeMap<String, String>,
}

impl PackageJson {
    pub const PATH: &str = "package/package.json";

    pub fn license(&self) -> Option<String> {
        self.license.as_str().or(self.license["type"].as_str()).map(str::to_owned)
    }
}

/// A digest that a registry publishes for a download.
#[derive(Debug, Clone)]
pub struct Integrity {
    name: &'static str,
    algorithm: &'static digest::Algorithm,
    value: Vec<u8>,
}

impl Integrity {
    fn text(&self, value: &[u8]) -> String {
        format!("{}-{}", self.name, BASE64_STANDARD.encode(value))
    }

    pub fn expected(&self) -> String {
        self.text(&self.value)
    }

    pub fn check(&self, mut bytes: impl io::BufRead) -> Result<()> {
        let mut state = digest::Context::new(self.algorithm);
        while let chunk @ [_, ..] = bytes.fill_buf()? {
            state.update(chunk);
            let length = chunk.len();
            bytes.consume(length);
        }
        let (found, expected) = (self.text(state.finish().as_ref()), self.expected());
        if found == expected {
            return Ok(());
        }
        let message = format!("its integrity is {found}, but the registry publishes {expected}");
        Err(Error::check(message).hint("the download is damaged or altered: try another mirror"))
    }
}

/// A wheel on a project's page of a simple index.
pub struct WheelLink {
    pub wheel: Wheel,
    pub address: String,
    pub integrity: Option<Integrity>,
    pub yanked: bool,
}

pub fn wheel_links(page: &str) -> Vec<WheelLink> {
    let anchor =
        regex::Regex::new(r#"(?i)<a\s[^>]*?href\s*=\s*["']([^"']*)["'](?:"[^"]*"|[^>"])*>"#);
    let link = |anchor: regex::Captures| {
        let href = anchor[1].replace("&amp;", "&");
        let (address, fragment) = href.split_once('#').unwrap_or((&href, ""));
        let file_name = address.split('?').next()?.rsplit('/').next()?;
        let sha256 = fragment.strip_prefix("sha256=").and_then(|hex| hex.parse::<Sha256>().ok());
        Some(WheelLink {
            wheel: percent_encoding::percent_decode_str(file_name)
                .decode_utf8_lossy()
                .parse()
                .ok()?,
            address: address.to_owned(),
            integrity: sha256.map(|Sha256(value)| Integrity {
                name: "sha256",
                algorithm: &digest::SHA256,
                value: value.into(),
            }),
            yanked: anchor[0].contains("data-yanked"),
        })
    };
    anchor.expect("a valid pattern").captures_iter(page).filter_map(link).collect()
}

#[test]
fn the_strongest_integrity_is_taken() {
    let sha256 = format!("sha256-{}", BASE64_STANDARD.encode(Sha256::of("a").0));
    let dist =
        Dist { tarball: "".into(), integrity: Some(format!("sha1-AAAA {sha256}")), shasum: None };
    let integrity = dist.integrity().unwrap();
    assert_eq!(integrity.check(&b"a"[..]), Ok(()));
    assert!(integrity.check(&b"b"[..]).unwrap_err().message.contains(&sha256));
}

#[test]
fn wheels_are_found_on_a_page() {
    let page = format!(
        "<a href=\"../x-1.tar.gz\">x</a><A class='' HREF='../a%2Bb-1-py3-none-any.whl#sha256={}' \
         data-requires-python=\">=3\" data-yanked>x</A>",
        Sha256::of("a")
    );
    let [link] = &wheel_links(&page)[..] else { panic!() };
    assert_eq!((link.wheel.name.as_str(), link.yanked), ("a+b", true));
    assert_eq!(link.integrity.as_ref().unwrap().check(&b"a"[..]), Ok(()));
}
