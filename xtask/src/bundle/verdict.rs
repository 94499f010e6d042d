//! Turns findings into success or an error.

use crate::support::{
    error::{Error, Result},
    finding::Finding,
    units::count,
};

/// An error if any finding fails; the findings themselves are the caller's to show.
pub fn verdict(findings: &[Finding]) -> Result<()> {
    match findings.iter().filter(|finding| finding.fails()).count() {
        0 => Ok(()),
        failed => Err(Error::check(format!("{} failed", count(failed, "check")))),
    }
}

/// An error that spells out the findings that fail, for commands that do not list findings.
pub fn require_clean(findings: &[Finding]) -> Result<()> {
    verdict(findings).map_err(|mut error| {
        for Finding { code, file, cause, fix, .. } in findings.iter().filter(|found| found.fails())
        {
            error.message += &format!("\n  [{code}] {file}: {cause}\n    fix: {fix}");
        }
        error
    })
}
