//! docs/checks.md lists every finding, and no other.

use std::collections::BTreeSet;

use regex::Regex;

use crate::checks::{codes, policy::RULES};

const MANUAL: &str = include_str!("../../../../docs/checks.md");

fn captures<'a>(pattern: &str, text: &'a str) -> BTreeSet<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it.extract::<1>().1[0]).collect()
}

#[test]
fn it_has_a_row_for_each_code_and_for_no_other() {
    let codes: BTreeSet<_> = codes::all().map(|code| code.0).collect();
    assert_eq!(captures(r"(?m)^\| `([a-z-]+)` \| (?:error|warning|note)", MANUAL), codes);
}

#[test]
fn it_gives_each_rules_severity() {
    for rule in RULES {
        let row = format!("| `{}` | {:?}", rule.code, rule.severity).to_lowercase();
        assert!(MANUAL.contains(&row), "docs/checks.md lacks the row {row}");
    }
}
