//! The results of a run of the probes.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    explain::Conditions,
    failure::{Failure, Reason},
    junit::{Case, Suite, Verdict},
    rules::{rule_name, rule_names},
    seccomp::TracedCall,
    sites::{
        adb::android::Device,
        enforced::{Enforcement, NotEnforced},
    },
    watch::StepAnswer,
};
use crate::{
    android::{
        api_level::ApiLevel,
        names::{Abi, RuntimeName},
    },
    support::{
        error::{Error, Result},
        finding::Finding,
        text::one_line,
        units::count,
    },
};

/// What a program ran in, from the least like an app to the app itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sandbox {
    Emulator,
    Shell,
    RunAs,
    /// The probe app's process.
    AsApp,
    App,
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Sandbox::Emulator => "emulator",
            Sandbox::Shell => "shell",
            Sandbox::RunAs => "run-as",
            Sandbox::AsApp => "as-app",
            Sandbox::App => "app",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// The probe could not be run, or not to its end.
    Error,
}

impl Outcome {
    pub fn of(failure: Option<&Failure>) -> Outcome {
        match failure {
            None => Outcome::Passed,
            Some(Failure { code: Reason::NotRun, .. }) => Outcome::Error,
            Some(_) => Outcome::Failed,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct ProbeResult {
    pub name: String,
    pub kind: &'static str,
    pub context: Sandbox,
    pub unproven: String,
    /// The kernel refused the starter's filter, as qemu-user does.
    pub starter_unproven: bool,
    pub outcome: Outcome,
    pub seconds: f64,
    /// The requests or calls that passed, as the manifest writes them.
    pub steps: Vec<String>,
    pub answers: Vec<StepAnswer>,
    pub failure: Option<Failure>,
    /// The last lines of stdout, then of stderr.
    pub output: String,
    pub needed_sigkill: bool,
    /// The most processes that were alive at once, if they were counted.
    pub most_processes: Option<usize>,
    /// The paths that it looked for, and that `[trim]` leaves out.
    pub missed: Vec<String>,
    /// The calls that are trapped at the API level, if they were traced.
    pub syscalls: Option<Vec<TracedCall>>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ProbeReport {
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub abi: Abi,
    pub min_sdk: u32,
    /// The level whose rules applied.
    pub api: u32,
    /// The emulated processor; None for a real one.
    pub cpu: Option<String>,
    #[serde(flatten)]
    pub enforcement: Enforcement,
    /// The manifest's other ABIs.
    pub unprobed_abis: Vec<Abi>,
    pub device: Device,
    pub serial: Option<String>,
    /// qemu's version.
    pub qemu: Option<String>,
    pub package: Option<String>,
    /// The library folder's path on the device.
    pub library_dir: Option<String>,
    /// The files that had to be pushed. None under emulation and for an app.
    pub pushed: Option<Vec<String>>,
    /// Files that differ from their pins.
    pub findings: Vec<Finding>,
    pub probes: Vec<ProbeResult>,
    /// The probes that were not asked for, or that came after an error.
    pub skipped: Vec<String>,
    /// Those of `skipped` that were left out for their `skip-under-qemu`.
    pub skipped_under_qemu: Vec<String>,
    /// Those of `skipped` that cannot pass here, each with the reason.
    pub cannot_pass: BTreeMap<String, String>,
}

fn explained(Failure { code, cause, fix, .. }: &Failure) -> String {
    format!("[{}] {cause}\nfix: {fix}", <&str>::from(*code))
}

impl ProbeResult {
    /// A line for each answer.
    pub fn answers_text(&self) -> String {
        let line =
            |StepAnswer { step, answer }: &StepAnswer| format!("{}: {answer}\n", one_line(step));
        self.answers.iter().map(line).collect()
    }
}

impl ProbeReport {
    pub fn conditions(&self) -> Conditions {
        Conditions {
            abi: self.abi,
            api: ApiLevel(self.api),
            under_qemu: self.qemu.is_some(),
            cpu: self.cpu.clone(),
            page_size: self.device.page_size,
        }
    }

    /// A line for each rule that was not enforced, and one for its fix. Rules that share both are
    /// named together.
    pub fn not_enforced_text(&self) -> String {
        let is_alike = |a: &NotEnforced, b: &NotEnforced| a.why == b.why && a.fix == b.fix;
        let lines = |gaps: &[NotEnforced]| {
            let NotEnforced { why, fix, .. } = &gaps[0];
            let rules: Vec<_> = gaps.iter().map(|gap| rule_name(gap.rule)).collect();
            let fix = fix.as_ref().map(|fix| format!("  fix: {fix}\n")).unwrap_or_default();
            format!("not enforced: {}: {why}\n{fix}", rules.join(", "))
        };
        self.enforcement.not_enforced.chunk_by(is_alike).map(lines).collect()
    }

    pub fn enforced_text(&self) -> Option<String> {
        let rules = &self.enforcement.enforced;
        (!rules.is_empty()).then(|| rule_names(rules.iter().copied()))
    }

    /// An error unless the files are the pinned ones and every probe passed.
    pub fn verdict(&self) -> Result<()> {
        let failures = self.probes.iter().filter_map(|it| Some((&it.name, it.failure.as_ref()?)));
        let mut lines = Vec::new();
        for (name, Failure { code, cause, fix, .. }) in failures {
            if *code == Reason::NotRun {
                return Err(Error::environment(cause)
                    .about(format!("probe `{}`", one_line(name)))
                    .hint(fix));
            }
            lines.push(format!(
                "\n  {}: {}",
                one_line(name),
                cause.lines().next().unwrap_or_default()
            ));
        }
        let files = self.findings.iter().map(|it| format!("\n  {}: {}", it.file, it.cause));
        let what = match (lines.len(), self.findings.len()) {
            (0, 0) => return Ok(()),
            (0, _) => "the probed files are not the pinned ones".to_owned(),
            (failed, _) => format!("{failed} of {} failed", count(self.probes.len(), "probe")),
        };
        Err(Error::check(what + &lines.into_iter().chain(files).collect::<String>()))
    }

    pub fn junit(&self) -> Result<Vec<u8>> {
        let finding = |finding: &Finding| {
            format!("[{}] {}: {}\nfix: {}", finding.code, finding.file, finding.cause, finding.fix)
        };
        let findings: Vec<_> = self.findings.iter().map(finding).collect();
        let pins = if findings.is_empty() {
            Verdict::Passed
        } else {
            Verdict::Failed(findings.join("\n"))
        };
        let probe = |probe: &ProbeResult| Case {
            name: one_line(&probe.name),
            class: format!("{}.{}", self.manifest, probe.context),
            seconds: probe.seconds,
            verdict: match &probe.failure {
                None => Verdict::Passed,
                Some(failure) if probe.outcome == Outcome::Error => {
                    Verdict::Error(explained(failure))
                }
                Some(failure) => Verdict::Failed(explained(failure)),
            },
            output: format!(
                "context: {}\nunproven: {}\n{}{}",
                probe.context,
                probe.unproven,
                probe.answers_text(),
                probe.output
            ),
        };
        let mut cases = vec![Case::untimed("files match their pins", &self.manifest, pins)];
        cases.extend(self.probes.iter().map(probe));
        cases.extend(
            self.skipped
                .iter()
                .map(|it| Case::untimed(&one_line(it), &self.manifest, Verdict::Skipped)),
        );
        let not_enforced =
            self.not_enforced_text().trim_end().replace("\n  ", "; ").replace('\n', ". ");
        let properties = [
            ("abi", Some(self.abi.to_string())),
            ("api", Some(self.api.to_string())),
            ("cpu", self.cpu.clone()),
            ("enforced", self.enforced_text()),
            ("not-enforced", Some(not_enforced).filter(|text| !text.is_empty())),
            ("runtime", self.runtime.as_ref().map(ToString::to_string)),
            ("qemu", self.qemu.clone()),
            ("serial", self.serial.clone()),
            ("model", self.device.model.clone()),
            ("android", self.device.android.clone()),
            ("page-size", self.device.page_size.map(|size| size.to_string())),
            ("package", self.package.clone()),
        ];
        let properties = properties.into_iter().filter_map(|(key, it)| Some((key, it?))).collect();
        Ok(Suite { name: self.manifest.clone(), properties, cases }.to_xml()?)
    }
}

/// The JUnit report of a run that failed before its probes. It replaces any earlier report, which
/// could be mistaken for this run's.
pub fn junit_of_error(error: &Error) -> Result<Vec<u8>> {
    let hint: String = error.hint.as_ref().map(|hint| format!("\nfix: {hint}")).unwrap_or_default();
    let cases = vec![Case::untimed("start", "jnipack", Verdict::Error(format!("{error}{hint}")))];
    Ok(Suite { name: "jnipack".into(), properties: Vec::new(), cases }.to_xml()?)
}
