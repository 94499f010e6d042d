//! Where a file comes from, as a manifest asks for it and as a lock or record names it.
//!
//! A source never names a host, so one lock serves every mirror of a registry.

use std::{fmt, str::FromStr};

use url::Url;

use super::{oci::ImageSource, provider::Provider, url::UrlPath};

/// Calls a macro with every kind of source: its variant, its manifest key and its `Provider`.
macro_rules! with_source_kinds {
    ($then:ident) => {
        $then! {
            Npm npm super::npm::NpmSpec,
            Alpine alpine super::alpine::AlpineSpec,
            Url url super::url::UrlPath,
            Path path super::path::LocalPath,
            Deb deb super::debian::DebFile,
            Pypi pypi super::pypi::Wheel,
            Oci oci super::oci::ImageSource,
        }
    };
}
pub(crate) use with_source_kinds;

macro_rules! define_source {
    ($($variant:ident $key:ident $provider:ty,)*) => {
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Source {
            $($variant($provider),)*
        }

        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum SourceKind {
            $($variant,)*
        }

        impl SourceKind {
            pub const ALL: &[SourceKind] = &[$(SourceKind::$variant),*];

            /// The manifest key that introduces it.
            pub fn key(self) -> &'static str {
                match self {
                    $(SourceKind::$variant => stringify!($key),)*
                }
            }

            fn parse_value(self, text: &str) -> Result<Source, String> {
                match self {
                    $(SourceKind::$variant => text.parse().map(Source::$variant),)*
                }
            }
        }

        impl Source {
            pub fn kind(&self) -> SourceKind {
                match self {
                    $(Source::$variant(_) => SourceKind::$variant,)*
                }
            }

            pub fn provider(&self) -> &dyn Provider {
                match self {
                    $(Source::$variant(provider) => provider,)*
                }
            }
        }
    };
}
with_source_kinds!(define_source);

impl SourceKind {
    pub fn named(key: &str) -> Option<SourceKind> {
        SourceKind::ALL.iter().copied().find(|kind| kind.key() == key)
    }

    /// Every kind that a file or a folder may have, for a message: `a, b or c`.
    pub fn choices(show: impl Fn(&SourceKind) -> String) -> String {
        let kinds = SourceKind::ALL.iter().filter(|kind| **kind != SourceKind::Oci);
        let mut all: Vec<_> = kinds.map(show).collect();
        let last = all.pop().unwrap_or_default();
        format!("{} or {last}", all.join(", "))
    }

    /// Whether the manifest gives this kind as web addresses, for `Source::of_url`.
    pub fn takes_addresses(self) -> bool {
        self == SourceKind::Url
    }

    pub fn parse(self, text: &str) -> Result<Source, String> {
        if text.contains("://") && !self.takes_addresses() {
            // Don't quote the address, since it may hold a password.
            let fix = match self {
                SourceKind::Oci => "write `HOST/NAME:TAG`, with no scheme",
                _ => "use `url` for one",
            };
            return Err(format!("`{self}` takes no address: {fix}"));
        }
        self.parse_value(text)
    }
}

impl fmt::Display for SourceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.key())
    }
}

impl Source {
    pub fn of_url(url: &Url) -> Source {
        Source::Url(UrlPath::of(url))
    }

    /// The source for `url` in the form that locks of release 0.1.0 use, which omits the host.
    pub fn of_url_without_host(url: &Url) -> Source {
        Source::Url(UrlPath::without_host(url))
    }

    /// The value of its manifest key.
    pub fn spec(&self) -> String {
        self.provider().to_string()
    }

    pub fn package_name(&self) -> &str {
        self.provider().package_name()
    }

    pub fn version(&self) -> Option<&str> {
        self.provider().version()
    }

    /// Its path from the manifest's folder, if it is a file on this machine.
    pub fn local_path(&self) -> Option<&str> {
        match self {
            Source::Path(path) => Some(path),
            Source::Oci(image) => image.path(),
            _ => None,
        }
    }

    /// The form for anything that ships: without an address, which may hold a token, or the folders
    /// of a path, which may describe the machine.
    pub fn public(&self) -> Source {
        self.provider().redacted().unwrap_or_else(|| self.clone())
    }

    /// Like `public`, for the project's own documents, in which a path inside it stays whole.
    pub fn public_in_project(&self) -> Source {
        match self {
            Source::Path(path) | Source::Oci(ImageSource::Disk(path)) if !path.leaves_project() => {
                self.clone()
            }
            _ => self.public(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.kind(), self.spec()))
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known =
            text.split_once(':').and_then(|(key, value)| Some((SourceKind::named(key)?, value)));
        let (kind, value) = known.ok_or_else(|| {
            let choices = SourceKind::choices(|kind| format!("{kind}:"));
            format!("`{text}` is not a source: start it with {choices}")
        })?;
        kind.parse(value)
    }
}

serde_as_text!(Source);

/// Whether `text` is safe as one folder or file name, in an address and on disk.
pub fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+~!".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions() {
        for (text, version) in [
            ("npm:@openai/codex@0.177.3-linux-arm64", Some("0.177.3-linux-arm64")),
            ("npm:bun@latest", None),
            ("alpine:v3.22/main/libstdc++=14.2.0-r6", Some("14.2.0-r6")),
            ("deb:pool/main/m/musl/musl_1.2.5-3.1~deb13u1_arm64.deb", Some("1.2.5-3.1~deb13u1")),
            ("pypi:numpy-2.5.5-cp312-cp312-musllinux_1_2_aarch64.whl", Some("2.5.5")),
        ] {
            let source: Source = text.parse().unwrap();
            assert_eq!((source.version(), source.to_string().as_str()), (version, text));
        }
    }

    #[test]
    fn the_public_form_has_no_token_and_no_path_of_the_machine() {
        for (text, public) in [
            ("url:/token/tool.tgz;session=1#0123456789ab", "url:/"),
            ("path:/home/me/tool", "path:tool"),
            ("path:C:/Users/me/tool", "path:tool"),
            ("path:a/../../me/tool", "path:tool"),
            ("path:input/tool", "path:input/tool"),
        ] {
            assert_eq!(text.parse::<Source>().unwrap().public_in_project().to_string(), public);
        }
    }

    #[test]
    fn only_the_version_changes() {
        for (old, new) in [
            ("deb:pool/a_1_b/a_1_all.deb", "deb:pool/a_1_b/a_2_all.deb"),
            ("pypi:A_b-1-1-py3-none-any.whl", "pypi:A_b-2-1-py3-none-any.whl"),
            ("alpine:v1/main/a=1", "alpine:v1/main/a=2"),
        ] {
            assert_eq!(
                old.parse::<Source>().unwrap().provider().at_version("2"),
                Some(new.parse())
            );
        }
    }

    #[test]
    fn ranges_and_escapes_are_refused() {
        for text in
            ["npm:a@^1.2.3", "npm:a@1.2", "npm:../a@1.0.0", "alpine:v3/../x", "deb:../a_1_all.deb"]
        {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::support::seeded())]
        #[test]
        fn what_parses_round_trips(text in "(npm|alpine|deb|pypi|url|path):[a-c0-2@/=._-]{0,24}(.deb|.whl)?") {
            if let Ok(source) = text.parse::<Source>() {
                assert_eq!(source.to_string().parse(), Ok(source));
            }
        }
    }
}
