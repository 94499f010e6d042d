//! What a check says about a file.

use std::fmt;

use serde::Serialize;

use super::text::some_of;

/// A finding's stable name, as docs/checks.md lists it and a manifest's `allow` takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Code(pub &'static str);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// An entry of a manifest's `allow`: a code, an embedded plug-in's name, or both.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allowance {
    pub code: Option<Code>,
    pub plugin: Option<String>,
}

impl Allowance {
    /// Whether this allows a finding with `code`, about the embedded file `plugin` if any.
    pub fn covers(&self, code: Code, plugin: Option<&str>) -> bool {
        let is_named = |name: &str| plugin.is_some_and(|it| it == name || unhashed(it) == name);
        self.code.is_none_or(|own| own == code) && self.plugin.as_deref().is_none_or(is_named)
    }
}

/// Removes the per-build hash that Bun adds to an embedded file's name, as in `a-4jcfvh87.node`.
fn unhashed(name: &str) -> String {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let plain = stem.rsplit_once('-').filter(|(_, hash)| hash.len() == 8);
    format!("{}{extension}", plain.map_or(stem, |(plain, _)| plain))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub file: String,
    pub cause: String,
    pub fix: String,
    /// Whether the manifest allows this finding for the file, so that it fails nothing.
    pub allowed: bool,
}

impl Finding {
    /// More findings of one kind than this are told as one.
    pub const MOST_APART: usize = 3;

    pub fn new(
        code: Code,
        severity: Severity,
        file: impl ToString,
        cause: impl ToString,
        fix: impl ToString,
    ) -> Self {
        let file = file.to_string();
        let cause = cause.to_string();
        let fix = fix.to_string();
        Finding { code, severity, file, cause, fix, allowed: false }
    }

    /// Names the others of which the same holds.
    pub fn likewise(mut self, others: &[impl AsRef<str>]) -> Self {
        if !others.is_empty() {
            self.cause += &format!("\n    likewise: {}", some_of(others, Self::MOST_APART));
        }
        self
    }

    pub fn fails(&self) -> bool {
        self.severity == Severity::Error && !self.allowed
    }
}
