//! The value of `oci`: an image in a registry, or on this machine.

use std::{fmt, str::FromStr};

use url::Url;

use crate::{
    sources::path::LocalPath,
    support::{digest::Sha256, http::is_loopback, text::base_name},
};

pub(super) const DOCKER_HUB: &str = "docker.io";
pub(super) const DEFAULT_TAG: &str = "latest";
const ARCHIVE_ENDINGS: [&str; 5] = [".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.zst"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ImageSource {
    Registry(Reference),
    /// An OCI layout, an archive of one, or what `docker save` wrote. `PATH:NAME` chooses one of
    /// several images in it.
    Disk(LocalPath),
}

/// `[HOST/]REPOSITORY[:TAG][@sha256:DIGEST]`. A digest decides, and a tag beside it only informs.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reference {
    /// The host and the repository, as they were written.
    name: String,
    pub tag: Option<String>,
    pub digest: Option<Sha256>,
}

/// One name for Docker Hub, which has several.
pub(super) fn canonical_host(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}

fn is_tag(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn is_repository_part(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.chars().all(|c| c == '-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}

fn is_host(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
        && Url::parse(&format!("https://{text}/")).is_ok()
}

impl Reference {
    /// The host as it was written, if any, and the rest of the name.
    fn parts(&self) -> (Option<&str>, &str) {
        match self.name.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => {
                (Some(host), rest)
            }
            _ => (None, &self.name),
        }
    }

    /// The registry's host, with its port.
    pub fn host(&self) -> String {
        canonical_host(self.parts().0.unwrap_or(DOCKER_HUB))
    }

    pub fn repository(&self) -> String {
        match self.parts().1 {
            short if self.host() == DOCKER_HUB && !short.contains('/') => {
                format!("library/{short}")
            }
            whole => whole.to_owned(),
        }
    }

    /// The registry's address. Only one on this machine is asked without TLS.
    pub(super) fn address(&self) -> Url {
        let host = self.host();
        let host = if host == DOCKER_HUB { "registry-1.docker.io" } else { &host };
        let at = |scheme| Url::parse(&format!("{scheme}://{host}/")).expect("the host was checked");
        if is_loopback(&at("http")) { at("http") } else { at("https") }
    }

    /// What a registry knows the image by: its digest, else its tag.
    pub fn selector(&self) -> String {
        match self.digest {
            Some(digest) => format!("sha256:{digest}"),
            None => self.tag.as_deref().unwrap_or(DEFAULT_TAG).to_owned(),
        }
    }

    pub fn with_digest(&self, digest: Option<Sha256>) -> Reference {
        Reference { digest, ..self.clone() }
    }

    /// The same repository at `version`, which is a tag, a digest or both.
    pub fn at(&self, version: &str) -> Result<Reference, String> {
        let separator = if version.starts_with("sha256:") { '@' } else { ':' };
        format!("{}{separator}{version}", self.name).parse()
    }
}

impl FromStr for Reference {
    type Err = String;

    // No message quotes the text, since a mistaken one may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |cause: &str| {
            format!(
                "this names no image, since {cause}: write `nginx:1.27`, `HOST/NAME:TAG`, \
                 `NAME@sha256:DIGEST`, or a path that starts with `./`"
            )
        };
        let (rest, digest) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
        let digest = digest.map(|digest| {
            digest.strip_prefix("sha256:").and_then(|hex| hex.parse().ok()).ok_or_else(|| {
                refuse("only `sha256:` and 64 hex digits may follow `@` (for a password, use `docker login`)")
            })
        });
        let (name, tag) = match rest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag.to_owned())),
            _ => (rest, None),
        };
        let reference = Reference { name: name.to_owned(), tag, digest: digest.transpose()? };
        let (host, repository) = reference.parts();
        if !host.is_none_or(is_host) {
            Err(refuse("its registry is no host"))
        } else if name.len() > 255 || !repository.split('/').all(is_repository_part) {
            Err(refuse("a name has only small letters and digits, joined by `.`, `_`, `-` or `/`"))
        } else if !reference.tag.as_deref().is_none_or(is_tag) {
            Err(refuse("a tag has up to 128 letters, digits and `_.-`"))
        } else {
            Ok(reference)
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@sha256:{digest}"))
    }
}

impl ImageSource {
    pub fn reference(&self) -> Option<&Reference> {
        if let ImageSource::Registry(reference) = self { Some(reference) } else { None }
    }

    /// The path of an image on disk, and the name that follows it.
    fn on_disk(&self) -> Option<(&str, Option<&str>)> {
        let ImageSource::Disk(text) = self else { return None };
        Some(match base_name(text).split_once(':') {
            Some((_, name)) => (&text[..text.len() - name.len() - 1], Some(name)),
            None => (text, None),
        })
    }

    pub fn path(&self) -> Option<&str> {
        Some(self.on_disk()?.0)
    }

    pub(super) fn name_on_disk(&self) -> Option<&str> {
        self.on_disk()?.1
    }

    /// The last part of its repository or path, without an archive's ending.
    pub fn name(&self) -> &str {
        let name = match self {
            ImageSource::Registry(reference) => return base_name(&reference.name),
            ImageSource::Disk(_) => {
                base_name(self.path().unwrap_or_default().trim_end_matches('/'))
            }
        };
        ARCHIVE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
    }
}

impl FromStr for ImageSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_path = matches!(text.split('/').next(), Some("." | ".."))
            || text.starts_with('/')
            || text.get(1..3) == Some(":/")
            || !text.contains(':') && ARCHIVE_ENDINGS.iter().any(|ending| text.ends_with(ending));
        if is_path { text.parse().map(Self::Disk) } else { text.parse().map(Self::Registry) }
    }
}

impl fmt::Display for ImageSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ImageSource::Registry(reference) => reference.fmt(f),
            ImageSource::Disk(path) => path.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_are_docker_hubs_and_only_loopback_is_plain() {
        let hub = "https://registry-1.docker.io/";
        for (text, address, repository, selector) in [
            ("nginx", hub, "library/nginx", "latest"),
            ("docker.io/nginx:1.27", hub, "library/nginx", "1.27"),
            ("index.docker.io/a/b", hub, "a/b", "latest"),
            ("team/app:v1.tar", hub, "team/app", "v1.tar"),
            ("example.org/app", "https://example.org/", "app", "latest"),
            ("localhost/a__b/c--d", "http://localhost/", "a__b/c--d", "latest"),
            ("127.0.0.1:5000/app:1", "http://127.0.0.1:5000/", "app", "1"),
            ("[::1]:5000/app", "http://[::1]:5000/", "app", "latest"),
            ("localhost.example.org/app", "https://localhost.example.org/", "app", "latest"),
            ("192.0.2.1:5000/app", "https://192.0.2.1:5000/", "app", "latest"),
        ] {
            let Ok(ImageSource::Registry(it)) = text.parse() else { panic!("{text}") };
            assert_eq!(
                [it.address().to_string(), it.repository(), it.selector(), it.to_string()],
                [address, repository, selector, text]
            );
        }
    }

    #[test]
    fn paths_and_their_names() {
        for text in
            ["./app", "../app/", "/a/app", "C:/a/app", "app.tar", "./app.tar:a:1", "out/app.tar.gz"]
        {
            let source: ImageSource = text.parse().unwrap();
            assert!(matches!(source, ImageSource::Disk(_)) && source.name() == "app", "{text}");
        }
    }

    #[test]
    fn mistakes_are_refused_and_not_quoted() {
        for text in
            ["", "App", "a/../b", "a:", "a:-b", "a@md5:1", "me:hunter2@a.org/b", "a.org:x/b"]
        {
            assert!(!text.parse::<ImageSource>().unwrap_err().contains("hunter2"), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::support::seeded())]
        #[test]
        fn what_parses_round_trips_and_has_an_address(text in r"[aB1./:_\[\]-]{0,14}(@sha256:[0a]{64})?") {
            if let Ok(reference) = text.parse::<Reference>() {
                assert_eq!((reference.to_string(), reference.address().path()), (text, "/"));
            }
        }
    }
}
