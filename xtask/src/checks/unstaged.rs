//! Libraries that jnipack did not stage fail nothing, unless a staged file depends on them.

use super::{checker::Checker, objects::ObjectId, search::How};
use crate::support::finding::Severity;

pub fn soften(checker: &mut Checker) {
    let objects = checker.objects;
    let mut is_in_bundle = objects.per_object(false);
    let is_staged = |id: &ObjectId| objects[objects.file_of(*id)].declared.is_some();
    let mut pending: Vec<_> = objects.ids().filter(is_staged).collect();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_in_bundle[id], true) {
            continue;
        }
        for (name, found) in &checker.linked[id].needs {
            pending.extend(found.file);
            // The library folder is searched before Android's own, so a file of that name is loaded.
            if found.how == How::System {
                pending.extend(checker.search.file_at(name));
            }
        }
    }
    for (id, finding) in &mut checker.findings {
        if !is_in_bundle[*id] {
            finding.severity = finding.severity.max(Severity::Warning);
        }
    }
}
