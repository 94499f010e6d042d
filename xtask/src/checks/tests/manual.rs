//! docs/checks.md lists every finding, and no other.

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;

use crate::checks::policy::RULES;

const MANUAL: &str = include_str!("../../../../docs/checks.md");

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension() == Some("rs".as_ref()) => fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

fn captures<'a>(pattern: &str, text: &'a str) -> BTreeSet<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it.extract::<1>().1[0]).collect()
}

#[test]
fn it_has_a_row_for_each_code_and_for_no_other() {
    let sources = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("xtask/src"));
    let mut codes = captures(r#": Code = Code\("([a-z-]+)"\)"#, &sources);
    codes.extend(RULES.iter().map(|rule| rule.code.0));
    assert_eq!(captures(r"(?m)^\| `([a-z-]+)` \| (?:error|warning|note)", MANUAL), codes);
}

#[test]
fn it_gives_each_rules_severity() {
    for rule in RULES {
        let row = format!("| `{}` | {:?}", rule.code, rule.severity).to_lowercase();
        assert!(MANUAL.contains(&row), "docs/checks.md lacks the row {row}");
    }
}
