//! Package URLs, which name a package without naming a registry.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    project::{lock::Locked, manifest::FileSpec},
    sources::source::Source,
};

const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn encoded_path(path: &str) -> String {
    let segments = path.split('/').filter(|segment| !matches!(*segment, "" | "." | ".."));
    segments.map(encoded).collect::<Vec<_>>().join("/")
}

/// The package, with the file's place in it as the subpath. Qualifiers are in the order of their
/// keys, as the canonical form requires.
pub fn of(spec: &FileSpec, locked: &Locked) -> String {
    let name = locked.package.package_name();
    let (kind, name, qualifiers) = match &locked.package {
        Source::Npm(_) => ("npm", name.to_owned(), Vec::new()),
        Source::Alpine(package) => {
            let distro = format!("alpine-{}", package.branch.trim_start_matches('v'));
            let qualifiers = vec![("arch", spec.abi.arch().to_owned()), ("distro", distro)];
            ("apk/alpine", name.to_lowercase(), qualifiers)
        }
        Source::Deb(deb) => {
            ("deb/debian", name.to_owned(), vec![("arch", deb.architecture.clone())])
        }
        Source::Pypi(wheel) => {
            ("pypi", name.to_owned(), vec![("file_name", wheel.file_name.clone())])
        }
        // No `download_url`: any part of an address may be private.
        Source::Url(_) | Source::Path(_) => {
            let checksum = locked.archive_sha256.or(locked.sha256);
            let checksum = checksum.map(|sha256| ("checksum", format!("sha256:{sha256}")));
            let name = if name.is_empty() { spec.name.as_str() } else { name };
            ("generic", name.to_owned(), checksum.into_iter().collect())
        }
    };
    let mut purl = format!("pkg:{kind}/{}", encoded_path(&name));
    if let Some(version) = locked.package.version().or(spec.version.as_deref()) {
        purl += &format!("@{}", encoded(version));
    }
    for (index, (key, value)) in qualifiers.iter().enumerate() {
        purl += &format!("{}{key}={}", if index == 0 { '?' } else { '&' }, encoded(value));
    }
    if let Some(member) = &locked.member {
        // npm wraps every package in a folder that is no part of it.
        let inner = member.split_once('/').filter(|_| kind == "npm").map(|(_, inner)| inner);
        purl += &format!("#{}", encoded_path(inner.unwrap_or(member)));
    }
    purl
}

#[test]
fn each_source_has_its_kind_of_url() {
    use crate::project::manifest::Manifest;
    for (source, purl) in [
        ("npm = '@a/b@1.0.0+x'\nmember = 'package/bin/b'", "pkg:npm/%40a/b@1.0.0%2Bx#bin/b"),
        (
            "alpine = 'v3.22/main/libstdc++=14.2.0-r6'\nmember = 'usr/lib/libstdc++.so.6'",
            "pkg:apk/alpine/libstdc%2B%2B@14.2.0-r6?arch=aarch64&distro=alpine-3.22#usr/lib/libstdc%2B%2B.so.6",
        ),
        (
            "deb = 'pool/main/m/musl/musl_1.2.5-3_arm64.deb'\nmember = 'lib/libc.so'",
            "pkg:deb/debian/musl@1.2.5-3?arch=arm64#lib/libc.so",
        ),
        ("url = 'https://example.org/a/tool'\nversion = '2'", "pkg:generic/tool@2"),
    ] {
        let text = format!("[[file]]\nname = 'liba.so'\n{source}");
        let spec = &Manifest::parse("test", &text, &[]).unwrap().files[0];
        assert_eq!(of(spec, &Locked::bare(spec)), purl);
    }
}
