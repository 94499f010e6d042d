//! The arm64 system calls that Android's app filter traps, and finding them in qemu's trace.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Call {
    pub name: &'static str,
    pub number: u32,
    /// The first API level whose every release is known to allow it.
    pub allowed_from: Option<u32>,
}

macro_rules! calls {
    ($($from:expr => [$($name:ident $number:literal),*];)*) => {
        &[$($(Call { name: stringify!($name), number: $number, allowed_from: $from }),*),*]
    };
}

/// What bionic's SYSCALLS.TXT and SECCOMP_* lists leave out or block, Android 8 to March 2025.
const CALLS: &[Call] = calls! {
    Some(28) => [memfd_create 279, copy_file_range 285, preadv2 286, pwritev2 287, execveat 281,
        renameat2 276];
    Some(29) => [membarrier 283];
    Some(30) => [statx 291, pidfd_open 434];
    Some(31) => [pidfd_send_signal 424, pidfd_getfd 438];
    Some(33) => [close_range 436];
    Some(35) => [epoll_pwait2 441, clone3 435];
    None => [openat2 437, faccessat2 439, fchmodat2 452, io_uring_setup 425, rseq 293,
        futex_waitv 449, set_robust_list 99, landlock_create_ruleset 444, accept 202, shmget 194,
        setuid 146, setgid 144, setreuid 145, setregid 143, setresgid 149, setfsuid 151,
        setfsgid 152, setgroups 159, adjtimex 171, clock_adjtime 266, clock_settime 112,
        settimeofday 170, acct 89, syslog 116, chroot 51, init_module 105, delete_module 106,
        mount 40, umount2 39, swapon 224, swapoff 225, setdomainname 162, sethostname 161,
        reboot 142, io_uring_enter 426, io_uring_register 427, io_pgetevents 292,
        get_robust_list 100, landlock_add_rule 445, landlock_restrict_self 446, shmctl 195,
        shmat 196, shmdt 197, semget 190, semctl 191, semtimedop 192, semop 193, msgget 186,
        msgctl 187, msgrcv 188, msgsnd 189, mq_open 180, mq_unlink 181, mq_timedsend 182,
        mq_timedreceive 183, mq_notify 184, mq_getsetattr 185, add_key 217, request_key 218,
        keyctl 219, remap_file_pages 234, mbind 235, get_mempolicy 236, set_mempolicy 237,
        migrate_pages 238, move_pages 239, fanotify_init 262, fanotify_mark 263,
        name_to_handle_at 264, open_by_handle_at 265, kcmp 272, bpf 280, pkey_mprotect 288,
        pkey_alloc 289, pkey_free 290, memfd_secret 447];
};

impl Call {
    pub fn numbered(number: u32) -> Option<Call> {
        CALLS.iter().copied().find(|call| call.number == number)
    }

    pub fn is_trapped_at(self, sdk: u32) -> bool {
        self.allowed_from.is_none_or(|first| sdk < first)
    }

    /// `allowed from Android 13 (API 33)`
    pub fn allowance(self) -> String {
        let release = match self.allowed_from {
            None => return "allowed by no Android release".to_owned(),
            Some(28) => "9",
            Some(29) => "10",
            Some(30) => "11",
            Some(31) => "12",
            Some(33) => "13",
            Some(_) => return "allowed from Android 15 (API 35) and 14 QPR2".to_owned(),
        };
        format!("allowed from Android {release} (API {})", self.allowed_from.unwrap_or_default())
    }
}

/// The calls that a release later than `sdk` allows, oldest first.
pub fn allowed_after(sdk: u32) -> impl Iterator<Item = Call> {
    CALLS.iter().copied().filter(move |call| call.allowed_from.is_some_and(|first| sdk < first))
}

/// The number of the last arm64 call that logcat shows the filter stopping, in a crash report or
/// the kernel's audit line.
pub fn blocked_in_log(log: &str) -> Option<u32> {
    let pattern = r"disallowed arm64 system call (\d+)|sig=31 arch=c00000b7 syscall=(\d+)";
    let last = Regex::new(pattern).expect("a valid pattern").captures_iter(log).last()?;
    last.get(1).or(last.get(2))?.as_str().parse().ok()
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Made {
    #[serde(flatten)]
    pub call: Call,
    pub count: u64,
    /// Whether every process that made it had set an action for SIGSYS before.
    pub handler_first: bool,
}

/// Reads qemu's `-strace` output, one executed program after another.
#[derive(Default)]
pub struct Trace {
    made: BTreeMap<&'static str, Made>,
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
                    CALLS.iter().copied().find(|call| call.name == name)
                }
                (None, None) => continue,
            };
            self.total += 1;
            if let Some(call) = call {
                let first = Made { call, count: 0, handler_first: true };
                let made = self.made.entry(call.name).or_insert(first);
                made.count += 1;
                made.handler_first &= self.has_handler;
            }
        }
    }

    pub fn trapped_at(self, sdk: u32) -> Vec<Made> {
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
