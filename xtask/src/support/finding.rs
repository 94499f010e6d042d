//! What a check says about a file.

use std::fmt;

use serde::Serialize;

/// A finding's stable name, as docs/checks.md lists it and a manifest's `allow` takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Code(pub &'static str);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub file: String,
    pub cause: String,
    pub fix: String,
    /// The manifest allows it for this file, so it fails nothing.
    pub allowed: bool,
}

impl Finding {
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

    pub fn fails(&self) -> bool {
        self.severity == Severity::Error && !self.allowed
    }
}
