//! Softens the findings about files that packages bring unasked, and groups those with one fix.

use std::collections::{BTreeMap, HashMap};

use super::{checker::Checker, objects::ObjectId, policy::MISSING_LIBRARY};
use crate::support::finding::{Finding, Severity};

/// One finding for each kind and cause, however many paths of the root have it.
pub fn by_cause<K: Ord>(findings: Vec<(K, Finding)>) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, (Finding, Vec<String>)>::new();
    for (kind, finding) in findings {
        let key = (kind, finding.cause.clone(), finding.severity, finding.allowed);
        let file = finding.file.clone();
        groups.entry(key).and_modify(|group| group.1.push(file)).or_insert((finding, Vec::new()));
    }
    groups.into_values().map(|(first, others)| first.likewise(&others)).collect()
}

/// Joins the `missing-library` findings of a file that `is_minor`, as they may be dozens.
fn one_for_each_file(
    findings: Vec<(ObjectId, Finding)>,
    is_minor: impl Fn(ObjectId) -> bool,
) -> Vec<(ObjectId, Finding)> {
    let mut lacks = HashMap::<_, Vec<String>>::new();
    let joins =
        |(id, finding): &(ObjectId, Finding)| finding.code == MISSING_LIBRARY.code && is_minor(*id);
    for (id, finding) in findings.iter().filter(|it| joins(it)) {
        lacks.entry(*id).or_default().extend(finding.cause.split(',').next().map(str::to_owned));
    }
    lacks.retain(|_, all| all.len() > Finding::MOST_APART);
    let join = |found: (ObjectId, Finding)| match lacks.get_mut(&found.0).filter(|_| joins(&found))
    {
        Some(all) => Some((found.0, found.1.likewise(std::mem::take(all).get(1..)?))),
        None => Some(found),
    };
    findings.into_iter().filter_map(join).collect()
}

pub fn soften_and_group(checker: &mut Checker) {
    let objects = checker.objects;
    let mut groups: Vec<(ObjectId, Finding, Vec<ObjectId>)> = Vec::new();
    let mut positions = HashMap::new();
    let mut findings = std::mem::take(&mut checker.findings);
    // Put requested programs first, so that they give their name to a group.
    findings.sort_by_key(|(id, _)| !checker.is_requested[*id]);
    let is_dependency = |id| objects[id].is_from_package() && !checker.is_requested[id];
    for (id, mut finding) in one_for_each_file(findings, is_dependency) {
        if objects[objects.file_of(id)].in_root().is_none() {
            checker.findings.push((id, finding));
            continue;
        }
        if !checker.is_requested[id] && !checker.linked[id].is_required {
            finding.severity = finding.severity.max(Severity::Warning);
        }
        let key = (finding.code, finding.severity, finding.allowed, finding.fix.clone());
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some((first, _, others)) if *first != id => others.push(id),
            Some(_) => checker.findings.push((id, finding)),
            None => groups.push((id, finding, Vec::new())),
        }
    }
    for (id, finding, mut others) in groups {
        others.dedup();
        let others: Vec<_> = others.into_iter().map(|id| objects.label(id)).collect();
        checker.findings.push((id, finding.likewise(&others)));
    }
}
