//! Names the call, path or rule behind a failure, from what an app's rules refused the program.

use std::collections::BTreeSet;

use super::{
    advice::Advice,
    failure::{End, Failure, Reason, SIGILL_STATUS, captured},
    root_user,
    sites::refusals::{self, Refusal, Refused},
};
use crate::{
    android::{api_level::ApiLevel, names::Abi, syscalls::Syscall},
    support::text::{one_line, some_of},
};

/// Calls that a libc or a runtime tries, but can do without.
const OPTIONAL_CALLS: [&str; 16] = [
    "clone3",
    "close_range",
    "epoll_pwait2",
    "faccessat2",
    "fchmodat2",
    "get_mempolicy",
    "get_robust_list",
    "io_uring_setup",
    "map_shadow_stack",
    "mbind",
    "openat2",
    "pidfd_open",
    "pidfd_send_signal",
    "rseq",
    "set_robust_list",
    "statx",
];
/// Paths that loaders search. Misses there are no cause: a loader reports a missing library itself.
const LOADER_SEARCH: [&str; 5] =
    ["/etc/ld.so", "/etc/ld-musl", "/lib", "/usr/lib", "/usr/local/lib"];
const MOST_NAMED: usize = 4;
const SMALLEST_PAGE: u32 = 4096;

/// What a program ran under.
#[derive(Debug, Clone)]
pub struct Conditions {
    pub abi: Abi,
    pub api: ApiLevel,
    pub under_qemu: bool,
    /// The emulated processor.
    pub cpu: Option<String>,
    pub page_size: Option<u32>,
}

pub struct Evidence<'a> {
    pub conditions: &'a Conditions,
    pub refusals: &'a [Refusal],
    /// What the program printed, where that is known.
    pub output: &'a str,
    pub has_image: bool,
}

struct LikelyCause {
    cause: String,
    fix: String,
}

/// Why a program that was run by hand ended with `status`. None if no more is known than that.
pub fn explain_end(status: u8, evidence: &Evidence) -> Option<Failure> {
    if let (0, Some(LikelyCause { cause, fix })) = (status, evidence.missed_trimmed()) {
        return Some(Failure::new(Reason::Exited, cause, fix));
    }
    let own = (status != 0).then(|| {
        let of_end = || Failure::of_end(End::Status(status), evidence.conditions.api.0);
        Failure::of_output(evidence.output).unwrap_or_else(of_end)
    });
    let unexplained = own.clone().filter(|own| own.code == Reason::Exited);
    explain(own, evidence).filter(|failure| Some(failure) != unexplained.as_ref())
}

/// Adds likely causes to the program's `own` failure. Under qemu, a trapped call fails even a pass.
pub fn explain(own: Option<Failure>, evidence: &Evidence) -> Option<Failure> {
    let conditions = evidence.conditions;
    let trap = evidence.trap();
    let Some(mut failure) = own else {
        let LikelyCause { cause, fix } = trap.filter(|_| conditions.under_qemu)?;
        let cause =
            format!("{cause}\nit went on under qemu, which cannot show that it would in an app");
        return Some(Failure::new(Reason::Seccomp, cause, fix));
    };
    if failure.code == Reason::NotRun {
        return Some(failure);
    }
    let said = format!("{}\n{}", evidence.output, failure.cause);
    let is_fatal = conditions.under_qemu || said.to_lowercase().contains("bad system call");
    let mut likely = Vec::new();
    match trap {
        Some(LikelyCause { cause, fix }) if failure.code == Reason::Seccomp => {
            let end = failure.status.map(|status| format!("exit {status}, ")).unwrap_or_default();
            return Some(Failure::new(Reason::Seccomp, format!("{end}SIGSYS: {cause}"), fix));
        }
        Some(LikelyCause { cause, fix }) if is_fatal => {
            let cause = format!("{cause}\nthen {}", failure.cause);
            return Some(Failure::new(Reason::Seccomp, cause, fix));
        }
        other => likely.extend(other),
    }
    if let Some(cpu) = conditions.cpu.as_ref().filter(|_| shows_sigill(&failure, &said)) {
        failure.cause +=
            &format!("\nthe emulated processor, {cpu}, lacks an instruction that it uses");
        failure.fix = "use a build for the baseline processor; if every phone of yours is newer, \
                       name its processor with --cpu"
            .into();
    }
    if let Some(size) = conditions.page_size.filter(|_| failure.code == Reason::PageSize) {
        failure.cause += &format!("\npages are {} KB here", size / 1024);
    }
    likely.extend(evidence.missed_trimmed());
    likely.extend(evidence.wants_root());
    likely.extend(evidence.large_pages(&failure));
    likely.extend(missing_commands(&said));
    likely.extend(hidden_processes(&said));
    likely.extend(evidence.refused_rules());
    likely.extend(evidence.refused_operations(&said));
    likely.extend(evidence.unavailable_calls(&said));
    failure.cause.extend(likely.iter().map(|one| format!("\nlikely cause: {}", one.cause)));
    let mut fixes: Vec<_> = likely.into_iter().map(|one| one.fix).chain([failure.fix]).collect();
    let mut seen = BTreeSet::new();
    fixes.retain(|fix| seen.insert(fix.clone()));
    Some(Failure { fix: fixes.join("\nor else "), ..failure })
}

fn shows_sigill(failure: &Failure, said: &str) -> bool {
    failure.status == Some(SIGILL_STATUS) || said.to_lowercase().contains("illegal instruction")
}

/// Finds missing commands in the output, as a shell, `env`, Go or Bun reports them.
fn missing_commands(said: &str) -> Option<LikelyCause> {
    let patterns = [
        r"(?m)(?:^|: )([\w.+-]+): (?:inaccessible or |command )?not found",
        r"env: (?:exec )?'?([\w.+-]+)'?: No such file",
        r#"exec: "([\w.+-]+)": executable file not found"#,
        r#"Executable not found in \$PATH: "([\w.+-]+)""#,
    ];
    let commands = patterns.map(|pattern| captured(pattern, said)).concat();
    (!commands.is_empty()).then(|| LikelyCause {
        cause: format!("neither the bundle nor Android has {}", some_of(&commands, MOST_NAMED)),
        fix: "add the program to the manifest, with that name in its `commands`".into(),
    })
}

fn hidden_processes(said: &str) -> Option<LikelyCause> {
    let patterns = [r"(/proc/\d+)\S* [Nn]o such file", r"[Nn]o such file.*?(/proc/\d+)"];
    let paths = patterns.map(|pattern| captured(pattern, said)).concat();
    (!paths.is_empty()).then(|| LikelyCause {
        cause: format!(
            "an app's /proc (hidepid=2) has only its own processes, and of those only the \
             dumpable: {}",
            some_of(&paths, MOST_NAMED)
        ),
        fix: "have the program check a process with `kill -0` or `wait`, and not in /proc".into(),
    })
}

impl Evidence<'_> {
    /// The subjects of one kind of refusal, the latest first.
    fn subjects(&self, kind: Refused) -> Vec<String> {
        let of_kind = self.refusals.iter().rev().filter(|refusal| refusal.0 == kind);
        of_kind.map(|(_, subject)| one_line(subject)).collect()
    }

    fn call(&self, name: &str) -> Option<&'static Syscall> {
        Syscall::named(self.conditions.abi, name)
    }

    /// Lists the calls with their releases: `statx, allowed from Android 11 (API 30)`.
    fn with_releases(&self, calls: &[String]) -> String {
        let describe = |name: &String| {
            let call = self.call(name);
            let levels = call.and_then(|call| call.allowed.as_ref());
            match (call.and_then(Syscall::allowed_from), levels) {
                (Some(first), _) => format!("{name}, allowed from {first}"),
                (None, Some(levels)) => format!("{name}, allowed only up to {}", levels.end()),
                (None, None) => format!("{name}, allowed by no Android release"),
            }
        };
        calls.iter().take(MOST_NAMED).map(describe).collect::<Vec<_>>().join("; ")
    }

    /// The advice to raise `min-sdk`, if some level allows all of `calls`.
    fn raise_min_sdk(&self, calls: &[String]) -> String {
        let firsts = calls.iter().map(|name| self.call(name)?.allowed_from());
        let level = firsts.collect::<Option<Vec<_>>>().and_then(|firsts| firsts.into_iter().max());
        level.map(|level| format!("raise `min-sdk` to {}, or ", level.0)).unwrap_or_default()
    }

    fn trap(&self) -> Option<LikelyCause> {
        let calls = self.subjects(Refused::Trapped);
        (!calls.is_empty()).then(|| LikelyCause {
            cause: format!(
                "the seccomp filter of {} traps {}",
                self.conditions.api,
                self.with_releases(&calls)
            ),
            fix: format!(
                "{}run it through the starter, which answers such calls: remove `starter = false`",
                self.raise_min_sdk(&calls)
            ),
        })
    }

    /// The calls that got ENOSYS. An optional call is included only if the output names it.
    fn unavailable_calls(&self, said: &str) -> Option<LikelyCause> {
        let mut calls = self.subjects(Refused::Unavailable);
        calls.retain(|call| !OPTIONAL_CALLS.contains(&call.as_str()) || said.contains(call));
        (!calls.is_empty()).then(|| LikelyCause {
            cause: format!(
                "on {} it gets ENOSYS for {}",
                self.conditions.api,
                self.with_releases(&calls)
            ),
            fix: format!("{}use a build that does without the call", self.raise_min_sdk(&calls)),
        })
    }

    fn missed_trimmed(&self) -> Option<LikelyCause> {
        let (paths, words): (Vec<_>, BTreeSet<_>) =
            refusals::trimmed(self.refusals).map(|(path, word)| (one_line(path), word)).unzip();
        (!paths.is_empty()).then(|| LikelyCause {
            cause: format!("it looked for what [trim] leaves out: {}", some_of(&paths, MOST_NAMED)),
            fix: format!(
                "write `keep = {}` in [trim], and run `jnipack fetch`",
                toml_edit::Array::from_iter(words)
            ),
        })
    }

    fn wants_root(&self) -> Option<LikelyCause> {
        let cause = root_user::cause(&self.subjects(Refused::NeedsRoot), self.output);
        cause
            .filter(|_| self.has_image)
            .map(|cause| LikelyCause { cause, fix: root_user::FIX.into() })
    }

    fn large_pages(&self, failure: &Failure) -> Option<LikelyCause> {
        // A child may have complained of the page size while the program itself went on.
        let complaint =
            Failure::of_page_size(self.output).filter(|_| failure.code != Reason::PageSize);
        if let Some(Failure { cause, fix, .. }) = complaint {
            return Some(LikelyCause { cause, fix });
        }
        let size = self.conditions.page_size.filter(|size| *size > SMALLEST_PAGE)?;
        let is_memory_fault =
            failure.code == Reason::Crashed && failure.status != Some(SIGILL_STATUS);
        is_memory_fault.then(|| LikelyCause {
            cause: format!("the page size is {} KB, and it may assume 4 KB", size / 1024),
            fix: "if it passes with 4 KB pages, use a build that asks for the page size".into(),
        })
    }

    /// One cause for each rule of Android's table that refused something, the latest first.
    fn refused_operations(&self, said: &str) -> Vec<LikelyCause> {
        let complains =
            said.contains("EACCES") || said.to_lowercase().contains("permission denied");
        let mut groups: Vec<(Advice, Vec<String>)> = Vec::new();
        for (kind, subject) in self.refusals.iter().rev() {
            let (advice, is_mentioned) = match kind {
                Refused::Call => (Advice::for_call(subject), complains),
                Refused::LowPort if self.has_image => {
                    let fix = "move it in [image], as in `ports = { 80 = 8080 }`";
                    (Some(Advice { fix, ..Advice::for_low_port() }), complains)
                }
                Refused::LowPort => (Some(Advice::for_low_port()), complains),
                Refused::Denied => (Some(Advice::for_path(subject)), said.contains(subject)),
                _ => continue,
            };
            let Some(advice) = advice.filter(|it| !it.is_routine || is_mentioned) else { continue };
            match groups.iter_mut().find(|(known, _)| known.rule == advice.rule) {
                Some((_, subjects)) => subjects.push(one_line(subject)),
                None => groups.push((advice, vec![one_line(subject)])),
            }
        }
        let cause = |(advice, subjects): (Advice, Vec<String>)| LikelyCause {
            cause: format!("{}: {}", advice.rule, some_of(&subjects, MOST_NAMED)),
            fix: advice.fix.into(),
        };
        groups.into_iter().map(cause).collect()
    }

    /// One cause for each other rule that refused something, the most telling first.
    fn refused_rules(&self) -> Vec<LikelyCause> {
        let mut causes = Vec::new();
        let mut add = |subjects: Vec<String>, rule: &str, fix: &str| {
            if !subjects.is_empty() {
                let cause = format!("{rule}: {}", some_of(&subjects, MOST_NAMED));
                causes.push(LikelyCause { cause, fix: fix.into() });
            }
        };
        add(
            self.subjects(Refused::SharedStorage),
            "on every Android release, shared storage has no links, FIFOs, sockets, modes or \
             execution",
            "work in the home folder, and keep only plain files in shared storage; start a script \
             there through its interpreter, as in `sh FILE`",
        );
        add(
            self.subjects(Refused::Signal),
            "an app's children start with SIGQUIT, SIGUSR1 and SIGPIPE blocked, and SIGHUP ignored",
            "run it through the starter, which resets them: remove `starter = false`",
        );
        let missing = self.subjects(Refused::Missing).into_iter();
        let (streams, mut paths): (_, Vec<_>) = missing.partition(|it| it.starts_with("/dev/std"));
        paths.retain(|path| !LOADER_SEARCH.iter().any(|start| path.starts_with(start)));
        add(
            streams,
            "Android 9 (API 28) lacks these files",
            "raise `min-sdk` to 29, or run it through the starter, which supplies them: remove \
             `starter = false`",
        );
        add(
            self.subjects(Refused::Exec),
            "since Android 10 (API 29), an app may not execute a file that it wrote (execve)",
            "ship that program in the bundle, with a name in `commands`; outside Google Play, \
             `run-downloaded = true` has the starter run it",
        );
        add(
            self.subjects(Refused::HardLink),
            "since Android 6 (API 23), an app may not make a hard link",
            "have the program copy, rename or make a symbolic link",
        );
        add(
            paths,
            "no Android release gives an app these Linux paths",
            "run it through the starter, which supplies them: remove `starter = false`",
        );
        causes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conditions(under_qemu: bool) -> Conditions {
        let cpu = under_qemu.then(|| "cortex-a53".into());
        Conditions { abi: Abi::Arm64, api: ApiLevel(28), under_qemu, cpu, page_size: Some(4096) }
    }

    fn ended(under_qemu: bool, status: u8, log: &str, output: &str) -> Option<Failure> {
        let refusals = refusals::parse(log, Abi::Arm64);
        explain_end(
            status,
            &Evidence {
                conditions: &conditions(under_qemu),
                refusals: &refusals,
                output,
                has_image: false,
            },
        )
    }

    #[test]
    fn each_failure_names_its_subject_its_releases_and_its_fix() {
        use Reason::{Crashed, Exited, NotStarted, PageSize, Seccomp};
        for (status, log, output, code, cause, fix) in [
            (159, "sigsys 291", "", Seccomp, "statx, allowed from Android 11", "`min-sdk` to 30"),
            (
                2,
                "sigsys 439",
                "SIGSYS: bad system call",
                Seccomp,
                "faccessat2, allowed by no",
                "starter",
            ),
            (2, "", "SIGSYS: bad system call\nPC=0x1", Seccomp, "Go's runtime", "starter"),
            (1, "sigsys 99", "Bad system call", Seccomp, "set_robust_list", "starter"),
            (1, "sigsys 99", "", Exited, "likely cause: the seccomp filter", "starter"),
            (1, "exec /data/a", "", Exited, "it wrote (execve): /data/a", "run-downloaded"),
            (1, "link /data/b", "", Exited, "hard link: /data/b", "symbolic link"),
            (1, "call route bind", "", Exited, "since Android 11 (API 30)", "starter"),
            (1, "call TCSAFLUSH", "", Exited, "up to Android 11 (API 30)", "starter"),
            (1, "call FICLONE", "cp: Permission denied", Exited, "clone a file", "starter"),
            (1, "port 80", "", Exited, "below 1024: 80", "8080"),
            (1, "denied /proc/stat", "", Exited, "figures: /proc/stat", "starter"),
            (1, "denied /proc/net/udp", "", Exited, "since Android 10", "getifaddrs"),
            (1, "denied /proc/sys/kernel/pid_max", "", Exited, "most of /proc", "setting"),
            (1, "denied /sys/fs/cgroup", "no /sys/fs/cgroup", Exited, "most of /proc", "setting"),
            (1, "denied /data", "", Exited, "its own: /data", "home folder"),
            (1, "missing /tmp/c\nmissing /lib/d", "", Exited, "paths: /tmp/c", "starter"),
            (1, "enosys 283\nenosys 99", "", Exited, "ENOSYS for membarrier", "`min-sdk` to 29"),
            (1, "enosys 291", "statx: Function not implemented", Exited, "for statx", "to 30"),
            (127, "", "sh: git: inaccessible or not found", NotStarted, "has git", "`commands`"),
            (132, "", "", Crashed, "SIGILL", "baseline"),
            (134, "", "<jemalloc>: Unsupported system page size", PageSize, "4 KB here", "16 KB"),
        ] {
            let failure = ended(false, status, log, output).unwrap();
            assert_eq!(failure.code, code, "{failure:?}");
            assert!(failure.cause.contains(cause) && failure.fix.contains(fix), "{failure:?}");
        }
    }

    #[test]
    fn what_every_libc_tries_is_no_cause() {
        assert_eq!(ended(false, 1, "enosys 99\nenosys 293\nmissing /etc/ld.so.cache", ""), None);
        assert_eq!(ended(false, 1, "call TIOCGWINSZ pipe\ndenied /sys/kernel/mm/a", ""), None);
        assert_eq!(ended(true, 0, "enosys 283\nlink /a", "git: not found"), None);
    }

    #[test]
    fn under_qemu_a_handler_earns_no_credit_and_the_processor_is_named() {
        assert_eq!(ended(false, 0, "sigsys 291", ""), None);
        assert_eq!(ended(true, 0, "sigsys 291", "").unwrap().code, Reason::Seccomp);
        let failure = ended(true, 132, "", "").unwrap();
        assert!(failure.cause.contains("cortex-a53") && failure.fix.contains("--cpu"));
    }
}
