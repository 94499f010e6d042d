//! What an app's rules refused a program, from the log that the starter, `confine` and the
//! sandbox's referee keep.

use std::collections::BTreeSet;

use crate::android::{names::Abi, syscalls::Syscall};

/// The log's name in the root. The starter appends only if it exists, which in an app it never
/// does.
pub const FILE_NAME: &str = ".jnipack-refusals";
/// The most bytes of the log that a site needs to read.
pub const MAX_SIZE: u64 = 1 << 20;

/// What was refused, and its subject.
pub type Refusal = (Refused, String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refused {
    /// Android's filter raised SIGSYS in a program without the starter. The call's name or number.
    Trapped,
    /// The starter answered this call with ENOSYS, which most programs handle.
    Unavailable,
    /// An execve of a file that the app wrote.
    Exec,
    HardLink,
    /// A call that got EACCES, by its row in Android's table of refusals.
    Call,
    LowPort,
    /// What an image's program tried, and only root may do.
    NeedsRoot,
    /// An open that got EACCES, as for a parent of the app's folder.
    Denied,
    /// A path in /etc, /tmp or /usr, which a program without the starter does not find.
    Missing,
    /// A path in shared storage, and in brackets what was tried there.
    SharedStorage,
    /// A signal that was blocked or ignored, as an app's children find it.
    Signal,
    /// A path that `[trim]` left out, a tab, and what `keep` must say for it.
    Trimmed,
}

/// The trimmed paths that were sought, each with what `keep` must say for it.
pub fn trimmed(refusals: &[Refusal]) -> impl Iterator<Item = (&str, &str)> {
    let lines = refusals.iter().filter(|(kind, _)| *kind == Refused::Trimmed);
    lines.filter_map(|(_, line)| line.split_once('\t'))
}

fn is_in_shared_storage(path: &str) -> bool {
    ["/sdcard/", "/storage/"].iter().any(|start| path.starts_with(start))
}

/// Parses the log, ordered by each refusal's last occurrence. Its call numbers are those of `abi`.
pub fn parse(log: &str, abi: Abi) -> Vec<Refusal> {
    let call = |number: &str| {
        let known = number.parse().ok().and_then(|number| Syscall::numbered(abi, number));
        known.map_or(number, |call| call.name).to_owned()
    };
    let refusal = |line: &str| match line.split_once(' ')? {
        ("sigsys", number) => Some((Refused::Trapped, call(number))),
        ("enosys", number) => Some((Refused::Unavailable, call(number))),
        // The usual fixes for exec and link fail in shared storage. The referee logs an exec there.
        ("exec", path) if is_in_shared_storage(path) => None,
        ("link", path) if is_in_shared_storage(path) => {
            Some((Refused::SharedStorage, format!("{path} (hard link)")))
        }
        ("storage", subject) => Some((Refused::SharedStorage, subject.into())),
        ("signal", name) => Some((Refused::Signal, name.into())),
        ("exec", path) => Some((Refused::Exec, path.into())),
        ("link", path) => Some((Refused::HardLink, path.into())),
        ("call", row) => Some((Refused::Call, row.into())),
        ("port", port) => Some((Refused::LowPort, port.into())),
        ("root", what) => Some((Refused::NeedsRoot, what.into())),
        ("denied", path) => Some((Refused::Denied, path.into())),
        ("missing", path) => Some((Refused::Missing, path.into())),
        ("trimmed", line) => Some((Refused::Trimmed, line.into())),
        _ => None,
    };
    let mut seen = BTreeSet::new();
    let latest_first = log.lines().rev().filter_map(refusal);
    let mut refusals: Vec<_> = latest_first.filter(|one| seen.insert(one.clone())).collect();
    refusals.reverse();
    refusals
}

#[test]
fn each_refusal_stands_once_where_it_last_happened() {
    let log = "enosys 436\nexec /a b\nsigsys 9999\nnoise\nenosys 436\ncall route bind\n";
    let expected = [
        (Refused::Exec, "/a b".into()),
        (Refused::Trapped, "9999".into()),
        (Refused::Unavailable, "close_range".into()),
        (Refused::Call, "route bind".into()),
    ];
    assert_eq!(parse(log, Abi::Arm64), expected);
}
