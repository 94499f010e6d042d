//! What was added, removed and changed between a baseline and a report.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::model::{Kind, SizeReport, Totals};
use crate::{android::names::RuntimeName, support::digest::Sha256};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Comparison {
    pub scope: Scope,
    pub baseline_runtime: Option<RuntimeName>,
    pub before: Totals,
    pub after: Totals,
    /// The largest change to the download first.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Apk,
    /// One side has no APK, so the other's dex and resources must not count as a change.
    Bundle,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub subject: Subject,
    pub status: ChangeKind,
    pub before: Option<State>,
    pub after: Option<State>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// `abi/name`, whether the library is the bundle's or someone else's.
    File(String),
    Group(Kind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct State {
    pub version: Option<String>,
    pub sha256: Option<Sha256>,
    pub size: u64,
    pub apk_size: u64,
}

impl State {
    /// What only one side knows is no difference.
    fn differs(&self, other: &State) -> bool {
        fn known_to_differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        (self.size, self.apk_size) != (other.size, other.apk_size)
            || known_to_differ(&self.version, &other.version)
            || known_to_differ(&self.sha256, &other.sha256)
    }
}

impl Change {
    /// One of the two sizes, before and after; zero where the subject is absent.
    pub fn sizes(&self, size: fn(&State) -> u64) -> (u64, u64) {
        (self.before.as_ref().map_or(0, size), self.after.as_ref().map_or(0, size))
    }
}

fn states(report: &SizeReport, scope: Scope) -> (BTreeMap<Subject, State>, Totals) {
    let apk = report.apk.as_ref().filter(|_| scope == Scope::Apk);
    let bare = |size, apk_size| State { version: None, sha256: None, size, apk_size };
    let mut states = BTreeMap::new();
    for file in &report.files {
        let (version, sha256) = (file.version.clone(), Some(file.sha256));
        let state = State { version, sha256, size: file.size, apk_size: file.apk_size };
        states.insert(Subject::File(format!("{}/{}", file.abi, file.name)), state);
    }
    for entry in apk.into_iter().flat_map(|apk| apk.libraries()) {
        let name = entry.path.strip_prefix("lib/").unwrap_or(&entry.path);
        states.insert(Subject::File(name.to_owned()), bare(entry.size, entry.apk_size));
    }
    for group in apk.iter().flat_map(|apk| &apk.groups).filter(|it| it.kind != Kind::Libraries) {
        states.insert(Subject::Group(group.kind), bare(group.size, group.apk_size));
    }
    (states, Totals::of(&report.files, apk))
}

impl Comparison {
    pub fn new(baseline: &SizeReport, report: &SizeReport) -> Comparison {
        let both = baseline.apk.is_some() && report.apk.is_some();
        let scope = if both { Scope::Apk } else { Scope::Bundle };
        let ((mut old, before), (new, after)) = (states(baseline, scope), states(report, scope));
        let mut changes = Vec::new();
        for (subject, state) in new {
            let before = old.remove(&subject);
            let status = match &before {
                None => ChangeKind::Added,
                Some(before) if before.differs(&state) => ChangeKind::Changed,
                Some(_) => continue,
            };
            changes.push(Change { subject, status, before, after: Some(state) });
        }
        for (subject, state) in old {
            let status = ChangeKind::Removed;
            changes.push(Change { subject, status, before: Some(state), after: None });
        }
        changes.sort_by_key(|change| {
            let (before, after) = change.sizes(|state| state.apk_size);
            Reverse(before.abs_diff(after))
        });
        Comparison { scope, baseline_runtime: baseline.runtime.clone(), before, after, changes }
    }
}
