//! Where Debian is: a mirror that was given, else what apt is set to.

use crate::{
    sources::{Sources, host::ask, source::SourceKind},
    support::{
        error::{Error, Result},
        http::Location,
    },
};

pub fn mirrors(sources: &Sources) -> Result<Vec<Location>> {
    if let Some(given) = sources.mirrors.of(SourceKind::Deb) {
        return Ok(vec![given.clone()]);
    }
    let listed = ask(
        &sources.settings.resolve("."),
        "apt-get",
        &["indextargets", "--no-release-info", "--format", "$(REPO_URI)"],
    );
    let mirrors = debian_mirrors(&listed.unwrap_or_default());
    if mirrors.is_empty() {
        return Err(Error::unavailable("this machine's apt configuration names no Debian mirror")
            .hint("give one with --debian-mirror or JNIPACK_DEBIAN_MIRROR"));
    }
    Ok(mirrors)
}

/// Debian's own archive first; apt may list other projects' repositories too.
fn debian_mirrors(listed: &str) -> Vec<Location> {
    let mut mirrors = Vec::new();
    for archive in ["/debian", "/debian-security"] {
        let addresses = listed.lines().filter(|line| line.trim_end_matches('/').ends_with(archive));
        for mirror in addresses.filter_map(|address| address.parse().ok()) {
            if matches!(mirror, Location::Web(_)) && !mirrors.contains(&mirror) {
                mirrors.push(mirror);
            }
        }
    }
    mirrors
}

#[test]
fn only_debians_archives_are_taken_from_apt() {
    let listed = "http://a.test/debian-security/\nhttps://b.test/node/\nhttp://a.test/debian/\n\
                  http://a.test/debian/\nmirror+file:/etc/apt/debian";
    let mirrors: Vec<_> = debian_mirrors(listed).iter().map(Location::to_string).collect();
    assert_eq!(mirrors, ["http://a.test/debian/", "http://a.test/debian-security/"]);
}
