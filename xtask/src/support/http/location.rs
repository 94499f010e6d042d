//! A place to read from: an address, or a path in a mirror that is a folder.

use std::{fmt, net::IpAddr, path::PathBuf, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use url::Url;

use crate::support::text::without_secrets;

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    Web(Url),
    Disk(PathBuf),
}

/// Where `link` leads from `base`. A user and password go along only to the same host.
pub(super) fn follow(base: &Url, link: &str) -> Option<Url> {
    let mut target = base.join(link).ok()?;
    if target.origin() == base.origin() && target.username().is_empty() {
        target.set_username(base.username()).and(target.set_password(base.password())).ok()?;
    }
    Some(target)
}

/// The Authorization header for the user and password in an address.
pub(super) fn basic_authorization(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let decoded: Vec<_> = percent_encoding::percent_decode_str(&pair).collect();
    (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(decoded)))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub(super) fn without_password(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_username("").and(url.set_password(None)).ok();
    url
}

impl Location {
    /// `relative` is taken as it stands; a final slash is kept.
    pub fn join(&self, relative: &str) -> Location {
        match self {
            Location::Disk(folder) => Location::Disk(folder.join(relative)),
            Location::Web(root) => {
                let mut url = root.clone();
                // S3 and its like read a bare plus in a path as a space; everyone reads %2B.
                let relative = relative.replace('+', "%2B");
                url.set_path(&format!("{}/{relative}", root.path().trim_end_matches('/')));
                Location::Web(url)
            }
        }
    }

    /// Where a link on the page at this location leads. A page on the web cannot lead to the disk.
    pub fn follow(&self, link: &str) -> Option<Location> {
        let base = match self {
            Location::Web(url) => url.clone(),
            Location::Disk(path) => Url::from_file_path(std::path::absolute(path).ok()?).ok()?,
        };
        let target = follow(&base, link)?.as_str().parse().ok()?;
        (matches!(self, Location::Disk(_)) || matches!(target, Location::Web(_))).then_some(target)
    }
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains("://") {
            return Ok(Location::Disk(text.into()));
        }
        let url = Url::parse(text).map_err(|error| format!("not a valid address: {error}"))?;
        match url.scheme() {
            "http" | "https" => Ok(Location::Web(url)),
            "file" => {
                url.to_file_path().map(Location::Disk).map_err(|()| "not a local path".into())
            }
            scheme => Err(format!("{scheme}:// is not supported: use http, https or a folder")),
        }
    }
}

/// Without the user, password and query, which may be secret.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Web(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            // An address without its scheme is taken for a folder.
            Location::Disk(path) => without_secrets(&path.to_string_lossy()).fmt(f),
        }
    }
}
