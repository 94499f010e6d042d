//! The arm64 system calls that Android's app filter traps, and finding them in qemu's trace.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

use crate::android::{api_level::ApiLevel, names::Abi, syscalls::Syscall};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Call {
    pub name: &'static str,
    pub number: u32,
    /// The first API level whose every release is known to allow it.
    pub allowed_from: Option<u32>,
}

impl Call {
    /// None for a call that every release allows.
    fn of(call: &Syscall) -> Option<Call> {
        let allowed_from = call.allowed_from().map(|level| level.0);
        let trapped = Call { name: call.name, number: call.number, allowed_from };
        (!call.is_always_allowed()).then_some(trapped)
    }

    pub fn numbered(number: u32) -> Option<Call> {
        Call::of(Syscall::numbered(Abi::Arm64, number)?)
    }

    fn named(name: &str) -> Option<Call> {
        Call::of(Syscall::named(Abi::Arm64, name)?)
    }

    /// Whether `sdk` or a later level traps it.
    pub fn is_trapped_at(self, sdk: u32) -> bool {
        self.allowed_from.is_none_or(|first| sdk < first)
    }

    /// `allowed from Android 13 (API 33)`
    pub fn allowance(self) -> String {
        let levels = Syscall::named(Abi::Arm64, self.name).and_then(|call| call.allowed.as_ref());
        match (self.allowed_from.map(ApiLevel), levels) {
            (Some(first @ ApiLevel(35)), _) => format!("allowed from {first} and 14 QPR2"),
            (Some(first), _) => format!("allowed from {first}"),
            (None, Some(levels)) => format!("allowed only up to {}", levels.end()),
            (None, None) => "allowed by no Android release".to_owned(),
        }
    }
}

/// The calls that a release later than `sdk` allows, oldest first.
pub fn allowed_after(sdk: u32) -> impl Iterator<Item = Call> {
    let newest = Syscall::allowed_at(Abi::Arm64, ApiLevel::NEWEST);
    let later = newest.filter(|call| !call.is_allowed_at(ApiLevel(sdk)));
    let mut calls: Vec<_> = later.filter_map(Call::of).collect();
    calls.sort_by_key(|call| (call.allowed_from, call.number));
    calls.into_iter()
}

/// The number of the last arm64 call that logcat shows the filter stopping, in a crash report or
/// the kernel's audit line.
pub fn blocked_in_log(log: &str) -> Option<u32> {
    let pattern = r"disallowed arm64 system call (\d+)|sig=31 arch=c00000b7 syscall=(\d+)";
    let last = Regex::new(pattern).expect("a valid pattern").captures_iter(log).last()?;
    last.get(1).or(last.get(2))?.as_str().parse().ok()
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TracedCall {
    #[serde(flatten)]
    pub call: Call,
    pub count: u64,
    /// Whether every process that made it had set an action for SIGSYS before.
    pub handler_first: bool,
}

/// Reads qemu's `-strace` output, one executed program after another.
#[derive(Default)]
pub struct Trace {
    made: BTreeMap<&'static str, TracedCall>,
    has_handler: bool,
    pub total: u64,
}

impl Trace {
    /// Handlers do not survive exec.
    pub fn start_program(&mut self) {
        self.has_handler = false;
    }

    pub fn read_line(&mut self, line: &str) {
        // Threads write into each other's lines, so a call may start anywhere.
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r#""[^"]*"|[0-9] (?:Unknown syscall ([0-9]+)|([a-z_0-9]+)\((SIGSYS,0x)?)"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        for entry in ENTRY.captures_iter(line) {
            let call = match (entry.get(1), entry.get(2).map(|name| name.as_str())) {
                (Some(number), _) => number.as_str().parse().ok().and_then(Call::numbered),
                (None, Some(name)) => {
                    self.has_handler |= name == "rt_sigaction" && entry.get(3).is_some();
                    Call::named(name)
                }
                (None, None) => continue,
            };
            self.total += 1;
            if let Some(call) = call {
                let first = TracedCall { call, count: 0, handler_first: true };
                let made = self.made.entry(call.name).or_insert(first);
                made.count += 1;
                made.handler_first &= self.has_handler;
            }
        }
    }

    pub fn trapped_at(self, sdk: u32) -> Vec<TracedCall> {
        self.made.into_values().filter(|made| made.call.is_trapped_at(sdk)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_gives_trapped_calls_and_their_order_against_the_handler() {
        let mut trace = Trace::default();
        for line in [
            "7 rt_sigaction(SIGSYS,NULL,0x0000005502820e10) = 0",
            "7 close_range(4,4294967295,4) = 0",
            "7 openat(AT_FDCWD,\"/1 statx(\",O_RDONLY) = 3",
            "7 rt_sigaction(SIGSYS,0x0000005502820e10,NULL) = 0",
            "7 futex(0x55,FUTEX_WAIT,2,NULL)7 Unknown syscall 441",
            "7 close_range(4,4294967295,4) = 0",
            "7 memfd_create(1,2) = 5",
        ] {
            trace.read_line(line);
        }
        let made = trace.trapped_at(28);
        let made: Vec<_> = made.iter().map(|m| (m.call.name, m.count, m.handler_first)).collect();
        assert_eq!(made, [("close_range", 2, false), ("epoll_pwait2", 1, true)]);
    }

    #[test]
    fn the_log_names_the_call() {
        let crash = "F DEBUG   : Cause: seccomp prevented call to disallowed arm64 system call 436";
        let call = Call::numbered(blocked_in_log(crash).unwrap()).unwrap();
        assert_eq!(
            (call.name, &*call.allowance()),
            ("close_range", "allowed from Android 13 (API 33)")
        );
        assert!(call.is_trapped_at(32) && !call.is_trapped_at(33));
        let audit = "type=1326 audit(0.0:9): sig=31 arch=c00000b7 syscall=441 compat=0";
        assert_eq!(blocked_in_log(&format!("{crash}\n{audit}")), Some(441));
    }
}
