//! Where each registry is: a mirror that was given, else what the machine's own tools are set to.

use std::path::Path;

use super::host::ask;
use crate::support::{
    error::{Error, Result},
    http::Location,
};

/// The mirrors on the command line. Each replaces its registry's defaults.
#[derive(Clone, Default)]
pub struct Mirrors {
    /// One that `vendor` wrote, which serves every kind of source.
    pub all: Option<Location>,
    pub npm: Option<Location>,
    pub alpine: Option<Location>,
    pub debian: Option<Location>,
    pub pypi: Option<Location>,
}

impl Mirrors {
    pub fn npm(&self) -> Option<&Location> {
        self.npm.as_ref().or(self.all.as_ref())
    }

    pub fn alpine(&self) -> Option<&Location> {
        self.alpine.as_ref().or(self.all.as_ref())
    }

    pub fn debian(&self, project: &Path) -> Result<Vec<Location>> {
        if let Some(given) = self.debian.as_ref().or(self.all.as_ref()) {
            return Ok(vec![given.clone()]);
        }
        let listed = ask(
            project,
            "apt-get",
            &["indextargets", "--no-release-info", "--format", "$(REPO_URI)"],
        );
        let mirrors = debian_mirrors(&listed.unwrap_or_default());
        if mirrors.is_empty() {
            return Err(Error::unavailable(
                "this machine's apt configuration names no Debian mirror",
            )
            .hint("give one with --debian-mirror or JNIPACK_DEBIAN_MIRROR"));
        }
        Ok(mirrors)
    }

    pub fn pypi(&self, project: &Path) -> Result<Location> {
        if let Some(given) = self.pypi.as_ref().or(self.all.as_ref()) {
            return Ok(given.clone());
        }
        let index = std::env::var("PIP_INDEX_URL")
            .ok()
            .filter(|it| !it.is_empty())
            .or_else(|| pip_index(project));
        let index = index.ok_or_else(|| {
            Error::unavailable("pip is not installed, so no Python package index is configured")
                .hint("give one with --pypi-mirror or JNIPACK_PYPI_MIRROR")
        })?;
        index.parse().map_err(|cause| Error::environment(cause).about("pip's index-url"))
    }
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

/// pip's help shows the index in force, configured or built in, but hides a password in it.
fn pip_index(project: &Path) -> Option<String> {
    let capture = |text: &str, pattern| {
        let pattern = regex::Regex::new(pattern).expect("a valid pattern");
        Some(pattern.captures_iter(text).last()?[1].to_owned())
    };
    ["python3", "python", "py"].into_iter().find_map(|python| {
        let help = ask(project, python, &["-m", "pip", "download", "--help"])?;
        let shown = capture(&help, r"(?s)-i, --index-url .*?\(default:?\s+(\S+?)\)")?;
        if !shown.contains("****") {
            return Some(shown);
        }
        capture(
            &ask(project, python, &["-m", "pip", "config", "list"])?,
            r"(?m)^\S+\.index-url='(.*)'",
        )
    })
}

#[test]
fn only_debians_archives_are_taken_from_apt() {
    let listed = "http://a.test/debian-security/\nhttps://b.test/node/\nhttp://a.test/debian/\n\
                  http://a.test/debian/\nmirror+file:/etc/apt/debian";
    let mirrors: Vec<_> = debian_mirrors(listed).iter().map(Location::to_string).collect();
    assert_eq!(mirrors, ["http://a.test/debian/", "http://a.test/debian-security/"]);
}
