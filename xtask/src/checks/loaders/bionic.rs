//! Judges what musl does not load: by bionic's rules, or else only so far as to show its needs.
//!
//! The symbols of Android's own libraries are not known here, so no symbol is checked.

use crate::checks::{
    checker::Checker,
    objects::{ObjectId, Place},
    policy::{NOT_PIE, TEXT_RELOCATIONS, WRONG_LIBC},
};
use crate::elf::{Facts, Libc};

pub fn check(checker: &mut Checker) {
    let objects = checker.objects;
    let is_bionic = |id: ObjectId| objects.usable(id).is_some_and(|it| it.libc == Libc::Bionic);
    let has_links = objects.ids().any(|id| is_bionic(id) && objects[id].is_program());
    let is_unlinked = |checker: &Checker, id: ObjectId| checker.linked[id].by.is_none();
    for id in objects.ids() {
        let Some(facts) = objects.usable(id).filter(|_| is_unlinked(checker, id)) else { continue };
        let rpath = checker.search.rpath(id);
        let by = match facts.libc {
            Libc::Static => continue,
            Libc::Unknown if names_musl_files(checker, id, facts) => Libc::Musl,
            Libc::Unknown => Libc::Bionic,
            libc => libc,
        };
        let resolve = |name| match by {
            Libc::Bionic => checker.search.bionic(name, &rpath, has_links),
            _ => checker.search.musl(name, &rpath, false),
        };
        let needs = facts.needed.iter().map(|name| (name.as_str(), resolve(name))).collect();
        checker.link(id, by, needs);
        if by == Libc::Bionic {
            check_one(checker, id, facts);
        }
    }
}

/// Tells whose `libc.so` a library means by the company that it keeps.
fn names_musl_files(checker: &Checker, id: ObjectId, facts: &Facts) -> bool {
    let objects = checker.objects;
    let is_musl = |id: ObjectId| objects[id].facts.as_ref().is_ok_and(|it| it.libc == Libc::Musl);
    match objects[id].place {
        Place::Payload(host) => is_musl(host),
        // The NDK's libraries have no version in their names.
        _ => facts.needed.iter().any(|name| name.contains(".so.")) && !objects[id].is_jni(),
    }
}

fn check_one(checker: &mut Checker, id: ObjectId, facts: &Facts) {
    let objects = checker.objects;
    if facts.dynamic.has_text_relocations() {
        let cause = "it has text relocations, which Android's linker refuses";
        checker.find(id, TEXT_RELOCATIONS, cause, "compile it with -fPIC");
    }
    if facts.headers.is_fixed() {
        let cause = "it is linked for a fixed address, which Android's linker refuses";
        checker.find(id, NOT_PIE, cause, "build it with -fPIE -pie");
    }
    let is_foreign = |path: &&String| objects[id].is_program() && !path.ends_with("/linker64");
    if let Some(path) = facts.interpreter.as_ref().filter(is_foreign) {
        let evidence = &facts.libc_evidence;
        let cause =
            format!("it is built for bionic (it {evidence}), but its interpreter is {path}");
        let fix = "leave its interpreter as /system/bin/linker64, or take a build for musl";
        checker.find(id, WRONG_LIBC, cause, fix);
    }
    for file in checker.linked[id].needs.clone().into_iter().filter_map(|(_, found)| found.file) {
        if let Some(needed) = objects.usable(file).filter(|it| it.libc == Libc::Musl) {
            let (evidence, user) = (&needed.libc_evidence, objects.label(id));
            let cause = format!("it is built for musl (it {evidence}), but {user} runs on bionic");
            checker.find(file, WRONG_LIBC, cause, "take a build of this library made with the NDK");
        }
    }
}
