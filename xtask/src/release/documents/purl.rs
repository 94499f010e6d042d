//! Package URLs, which name a package without naming a registry.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    project::record::{Distribution, ImagePackage, PackageFormat},
    sources::{pin::Pin, provider::Purl},
    support::text::base_name,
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

/// A download's package URL, with the member as the subpath. `label` is the version of a source
/// that has none.
pub fn of(pin: &Pin, label: Option<&str>) -> String {
    let source = pin.source.public();
    let provider = source.provider();
    let Purl { prefix, name, qualifiers } =
        provider.purl(pin.abi, pin.archive_sha256.or(pin.sha256));
    let name = Some(encoded_path(&name)).filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| encoded(base_name(pin.name())));
    let mut purl = format!("pkg:{prefix}/{name}");
    if let Some(version) = pin.version.as_deref().or(pin.source.version()).or(label) {
        purl += &format!("@{}", encoded(version));
    }
    purl += &query(qualifiers.iter().map(|(key, value)| (*key, value.as_str())));
    let subpath = pin.member.as_ref().map(|member| encoded_path(provider.subpath(member)));
    if let Some(subpath) = subpath.filter(|subpath| !subpath.is_empty()) {
        purl += &format!("#{subpath}");
    }
    purl
}

/// The URL of a package that an image's database lists.
pub fn in_image(package: &ImagePackage, distribution: Option<&Distribution>) -> String {
    let (kind, usual_vendor) = match package.format {
        PackageFormat::Deb => ("deb", "debian"),
        PackageFormat::Apk => ("apk", "alpine"),
    };
    let vendor = distribution.map_or(usual_vendor, |it| &it.id).to_lowercase();
    let release = distribution.and_then(|it| Some(format!("{vendor}-{}", it.version.as_ref()?)));
    let qualifiers = [("arch", &package.architecture), ("distro", &release)];
    let known = qualifiers.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
    let [vendor, name, version] = [&vendor, &package.name, &package.version].map(|it| encoded(it));
    format!("pkg:{kind}/{vendor}/{name}@{version}{}", query(known))
}

fn query<'a>(qualifiers: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let pair = |(index, (key, value))| {
        format!("{}{key}={}", if index == 0 { '?' } else { '&' }, encoded(value))
    };
    qualifiers.enumerate().map(pair).collect()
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
        ("url = 'https://example.org/a/tool'\nversion = '2'", "pkg:generic/liba.so@2"),
    ] {
        let text = format!("[[file]]\nname = 'liba.so'\n{source}");
        let spec = &Manifest::parse("test", &text, &[]).unwrap().files[0];
        assert_eq!(of(&spec.pin(spec.source.clone()), spec.version.as_deref()), purl);
    }
}
