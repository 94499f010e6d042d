//! Chooses a probe for a program without running it.
//!
//! A program is asked for its version only where it is known to take the flag, or its own text names
//! the flag. Any other might start as a daemon or an editor does, so it is only loaded.

use memchr::memmem;

use crate::{
    elf::{Facts, Libc},
    project::{
        manifest::{NewProbe, Output},
        probes::{LIST_LIBRARIES, Probe, ProbeKind},
    },
};

const USUAL_FLAG: &str = "--version";
/// Text that shows that a program takes the usual flag: the flag, or clap's or cobra's help for it.
const SIGNS_OF_FLAG: [&str; 3] = [USUAL_FLAG, "Print version", "version for "];
const ANY_VERSION: &str = r"\d+\.\d+";

/// Commands with their version flag and output stream, where the program's text does not show them.
const KNOWN: &[(&[&str], &str, Output)] = &[
    (&["ffmpeg", "ffprobe", "ffplay", "sqlite3", "magick"], "-version", Output::Stdout),
    (&["npm", "npx", "uvx", "pip", "pip3", "perl", "ruby", "php"], USUAL_FLAG, Output::Stdout),
    (&["go", "openssl", "zig", "caddy", "restic", "rclone", "hugo"], "version", Output::Stdout),
    (&["tmux", "tinyproxy"], "-V", Output::Stdout),
    (&["lua", "lua5.4", "luajit", "lighttpd", "unzip"], "-v", Output::Stdout),
    (&["busybox"], "--help", Output::Stdout),
    (&["ssh", "sshd", "dropbear", "dbclient"], "-V", Output::Stderr),
    (&["nginx", "pdftotext"], "-v", Output::Stderr),
    (&["java"], "-version", Output::Stderr),
];

/// Whether `probe` does no more than the probes that `add` writes.
pub fn is_generated(probe: &Probe) -> bool {
    let is_plain = matches!(&probe.kind, ProbeKind::Command(command) if command.stdin.is_empty())
        && probe.model.is_none()
        && probe.hint.is_none();
    let variables: Vec<_> = probe.env.keys().map(ToString::to_string).collect();
    if let ProbeKind::Ready(_) = probe.kind {
        return probe.arguments.is_empty() && variables.is_empty() && probe.hint.is_none();
    }
    is_plain
        && match &probe.arguments[..] {
            [] => variables == [LIST_LIBRARIES],
            [flag] => variables.is_empty() && KNOWN.iter().any(|(_, known, _)| known == flag),
            [_, code] => code.contains(&format!("('{}')", super::load_probes::PASSED)),
            _ => false,
        }
}

pub enum ProgramVersion<'a> {
    Unknown,
    /// The version of a `[[file]]`, which a probe can name by a placeholder.
    Locked(&'a str),
    /// The version of a distribution's package, with its epoch and revision.
    Packaged(&'a str),
}

pub struct Program<'a> {
    /// A file's name or a command.
    pub started_as: String,
    pub command: &'a str,
    /// The program's ELF file; empty for a script.
    pub bytes: &'a [u8],
    pub version: ProgramVersion<'a>,
    /// Whether this is a secondary command of its package. Those often contain the main command's
    /// help text without taking its flags.
    pub is_helper: bool,
}

impl Program<'_> {
    fn holds(&self, text: &str) -> bool {
        memmem::find(self.bytes, text.as_bytes()).is_some()
    }

    /// The rule for the output: the version number if the program contains it, else any number.
    fn expected_version(&self) -> (&'static str, String) {
        let number = match self.version {
            ProgramVersion::Unknown => None,
            ProgramVersion::Locked(version) => {
                let base = version.split(['-', '+']).next().unwrap_or(version);
                self.holds(base).then(|| "{{base-version}}".to_owned())
            }
            ProgramVersion::Packaged(version) => {
                release_series(version).filter(|series| self.holds(series))
            }
        };
        number.map_or(("matches", ANY_VERSION.to_owned()), |number| ("contains", number))
    }

    pub fn probe(&self) -> NewProbe {
        let known = KNOWN.iter().find(|(commands, ..)| commands.contains(&self.command));
        let names_flag = || !self.is_helper && SIGNS_OF_FLAG.iter().any(|sign| self.holds(sign));
        let (flag, output) = known.map_or((USUAL_FLAG, Output::Stdout), |it| (it.1, it.2));
        let asks_version = NewProbe {
            name: None,
            run: vec![self.started_as.clone(), flag.to_owned()],
            env: None,
            output,
            rules: vec![self.expected_version()],
            optional: false,
        };
        if known.is_some() || names_flag() {
            return asks_version;
        }
        let uses_glibcs_loader = Facts::read(self.bytes)
            .is_ok_and(|facts| facts.libc == Libc::Glibc && facts.interpreter.is_some());
        if !uses_glibcs_loader {
            return NewProbe { name: Some(self.command.into()), optional: true, ..asks_version };
        }
        NewProbe {
            name: Some(format!("{} loads", self.started_as)),
            run: vec![self.started_as.clone()],
            env: Some((LIST_LIBRARIES, "1")),
            rules: vec![("contains", "libc.so.6".into()), ("lacks", "not found".into())],
            ..asks_version
        }
    }
}

/// `2.47` of `1:2.47.3-0+deb13u1`: the part that a stable suite's updates do not change.
fn release_series(version: &str) -> Option<String> {
    let upstream = version.split_once(':').map_or(version, |(_epoch, rest)| rest);
    let number = upstream.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let mut parts = number.split('.').filter(|part| !part.is_empty());
    Some(format!("{}.{}", parts.next()?, parts.next()?))
}

#[test]
fn a_version_is_asked_for_and_expected_only_on_evidence() {
    let probe = |command, bytes: &'static str, is_helper| {
        let version = ProgramVersion::Packaged("7:7.1.2-0+deb13u1");
        let bytes = bytes.as_bytes();
        let probe = Program { started_as: "a".into(), command, bytes, version, is_helper }.probe();
        (probe.run[1].clone(), probe.rules[0].1.clone(), probe.optional)
    };
    assert_eq!(probe("ffprobe", "7.1.2", true), ("-version".into(), "7.1".into(), false));
    assert_eq!(probe("tool", "--version", false), ("--version".into(), ANY_VERSION.into(), false));
    assert!(probe("daemon", "7.1.2", false).2);
    assert!(probe("tool-shell", "--version", true).2);
}
