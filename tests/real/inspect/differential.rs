//! `inspect` and musl's own loader must reach the same verdict on every bundle.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    bundle::Bundle,
    cases::{Broken, DYING, GOOD, REFUSED},
    items, text,
};

#[derive(Debug, PartialEq)]
enum Fate {
    Runs,
    Refused,
    Dies,
}

/// What the real loader makes of the bundle, and what it says.
fn fate(bundle: &Bundle) -> (Fate, String) {
    match (!bundle.is_direct).then(|| bundle.list(&[])) {
        Some(listed) if listed.code != Some(0) => (Fate::Refused, listed.stderr),
        _ => {
            let ran = bundle.version();
            (if ran.code == Some(0) { Fate::Runs } else { Fate::Dies }, ran.stderr)
        }
    }
}

/// Without `dropped-name`, which speaks of the installer: the loader sees files that it would drop.
fn errors(inspected: &Value) -> BTreeSet<&str> {
    let errors = items(&inspected["findings"]).filter(|it| it["severity"] == "error");
    errors.map(|it| text(&it["code"])).filter(|code| *code != "dropped-name").collect()
}

/// The libraries that are missing, and how many symbols are undefined in each file together.
type Lacks<'a> = (BTreeSet<&'a str>, usize);

fn lacks_by_loader(messages: &str) -> Lacks<'_> {
    let lines: BTreeSet<_> = messages.lines().collect();
    let libraries = lines.iter().filter_map(|it| it.strip_prefix("Error loading shared library "));
    let symbols = lines.iter().filter(|line| line.ends_with(": symbol not found"));
    (libraries.map(|rest| rest.split(':').next().unwrap()).collect(), symbols.count())
}

/// The loader never sees embedded files, nor libraries that the program does not lead to.
fn lacks_by_inspect(inspected: &Value) -> Lacks<'_> {
    let named = |name: &Value| items(&inspected["files"]).find(|it| it["name"] == *name);
    let mut loaded = vec![named(&super::bundle::APP.into()).unwrap()];
    let mut libraries = BTreeSet::new();
    let mut symbols = 0;
    let mut next = 0;
    while let Some(&file) = loaded.get(next) {
        next += 1;
        let groups = file["undefined"].as_object().unwrap().values();
        symbols += groups.flat_map(items).count();
        for need in items(&file["needs"]) {
            match named(&need["file"]) {
                Some(library) if loaded.contains(&library) => {}
                Some(library) => loaded.push(library),
                None => drop(libraries.insert(text(&need["name"]))),
            }
        }
    }
    (libraries, symbols)
}

fn disagreement(bundle: &Bundle, expected: &Fate, code: Option<&str>) -> Option<String> {
    let inspected = bundle.inspect();
    let (errors, (fate, said)) = (errors(&inspected), fate(bundle));
    if fate != *expected || !code.map_or(errors.is_empty(), |code| errors.contains(code)) {
        let said = said.lines().take(5).collect::<Vec<_>>();
        let findings = &inspected["findings"];
        return Some(format!("{fate:?} with {said:#?}, and inspect finds {findings:#}"));
    }
    if fate != Fate::Runs && said.is_empty() {
        return Some("qemu gave no reason, as when it cannot open the loader".into());
    }
    // Of a file that is there but unusable, `inspect` reports the fault and not its lost symbols.
    let is_unusable = said.contains("Exec format error");
    if is_unusable || !matches!(code, Some("missing-library" | "undefined-symbol")) {
        return None;
    }
    let theirs = lacks_by_loader(&said);
    let ours = lacks_by_inspect(&inspected);
    (theirs != ours).then(|| format!("the loader lacks {theirs:?}, and inspect {ours:?}"))
}

fn agree<'a>(cases: impl Iterator<Item = (Option<&'a str>, &'a str, fn() -> Bundle)>, fate: Fate) {
    let failures: Vec<_> = cases
        .filter_map(|(code, name, make)| {
            Some(format!("{name}: {}", disagreement(&make(), &fate, code)?))
        })
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn agree_on_broken(cases: &[Broken], fate: Fate) {
    agree(cases.iter().map(|&(code, name, make)| (Some(code), name, make)), fate);
}

#[test]
fn what_runs_raises_no_alarm() {
    agree(GOOD.iter().map(|&(name, make)| (None, name, make)), Fate::Runs);
}

#[test]
fn what_the_loader_refuses_is_explained() {
    agree_on_broken(REFUSED, Fate::Refused);
}

#[test]
fn what_dies_at_start_is_explained() {
    agree_on_broken(DYING, Fate::Dies);
}

#[test]
fn the_manual_explains_each_failure_of_the_loader_as_an_error() {
    let manual = include_str!("../../../docs/checks.md");
    for (code, name, _) in REFUSED.iter().chain(DYING) {
        assert!(manual.contains(&format!("| `{code}` | error")), "{name}: `{code}`");
    }
}
