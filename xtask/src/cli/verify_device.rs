//! `jnipack verify-device`

use std::{collections::BTreeSet, path::PathBuf};

use clap::{ArgGroup, builder::TypedValueParser, value_parser};

use super::output::{Output, findings_text, table};
use crate::{
    android::{api_level::ApiLevel, manifest::PackageName, names::Abi},
    bundle::inputs::Inputs,
    context::Context,
    probe::{
        self, AppLaunch, ProbeOptions, ProbedApp, Target,
        failure::Failure,
        report::{Outcome, ProbeReport, ProbeResult, junit_of_error},
        seccomp::TracedCall,
        sites::{Adb, Emulation},
    },
    project::probes::MAX_TIMEOUT,
    support::{
        atomic,
        error::Result,
        text::{one_line, some_of},
        units::count,
    },
};

/// Start the programs on a device or under emulation, and run the manifest's probes
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("app").args(["apk", "package"]).multiple(true).conflicts_with_all(["emulate", "clean"])),
    after_help = "Examples:\n  jnipack verify-device\n  jnipack verify-device --as-app\n  jnipack verify-device --emulate --syscalls \
                  --junit probes.xml\n  jnipack verify-device --apk app-debug.apk --launch"
)]
pub struct Args {
    /// The staged folder [default: where fetch stages]
    #[arg(long, value_name = "DIR")]
    libs: Option<PathBuf>,
    /// Install this APK, keeping the app's data, and probe its extracted files
    #[arg(long, value_name = "FILE")]
    apk: Option<PathBuf>,
    /// Probe the extracted files of this installed app
    #[arg(long, value_name = "NAME")]
    package: Option<PackageName>,
    /// Start the app, and probe the server that it starts; JNIPACK_APP_PASSWORD gives its password
    #[arg(long, requires = "app", conflicts_with = "emulate")]
    launch: bool,
    /// Where the app's server listens [default: the probe's app-port, else the app's only port]
    #[arg(long, requires = "launch", value_name = "PORT", value_parser = value_parser!(u16).range(1..))]
    app_port: Option<u16>,
    /// Install a probe app of the staged files, and run the probes through the launcher in its process
    #[arg(long, conflicts_with_all = ["apk", "package", "launch", "app_port", "api"])]
    #[arg(conflicts_with_all = ["emulate", "page_size", "cpu", "syscalls"])]
    as_app: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// The device to use [default: ANDROID_SERIAL, else the only one]
    #[arg(long, conflicts_with = "emulate")]
    pub serial: Option<String>,
    /// Run on this machine, without a device: under qemu-user for another processor
    #[arg(long)]
    pub emulate: bool,
    /// Which of the manifest's ABIs to probe [default: the device's choice, else the first; for a release, all]
    #[arg(long)]
    abi: Option<Abi>,
    /// The Android release whose rules apply [default: min-sdk; for a release, the newest too]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(21..=99))]
    api: Option<u32>,
    /// Emulate pages of this size; refused if qemu does not honour it
    #[arg(long, requires = "emulate", conflicts_with = "serial", value_name = "BYTES", value_parser = page_sizes())]
    page_size: Option<u32>,
    /// Emulate this processor, by qemu's name [default: the ABI's oldest]
    #[arg(long, requires = "emulate", conflicts_with = "serial", value_name = "NAME")]
    cpu: Option<String>,
    /// List the system calls made under emulation that Android's app filter traps at min-sdk
    #[arg(long, requires = "emulate", conflicts_with = "serial")]
    syscalls: bool,
    /// Run only this probe; may be repeated
    #[arg(long = "probe", value_name = "NAME")]
    only: Vec<String>,
    /// Also run this optional probe; may be repeated
    #[arg(long, value_name = "NAME")]
    with: Vec<String>,
    /// Also have the program look up this name
    #[arg(long, value_name = "HOST")]
    dns: Option<String>,
    /// How long each probe may take [default: the probe's timeout, else 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    timeout: Option<u32>,
    /// How long each adb call may take, apart from moving and hashing files
    #[arg(long, env = "JNIPACK_ADB_TIMEOUT", value_name = "SECONDS", value_parser = seconds())]
    #[arg(default_value_t = Adb::DEFAULT_SECONDS)]
    adb_timeout: u32,
    /// Remove the pushed files or the probe app afterwards, so that the next run sends them again
    #[arg(long, conflicts_with = "emulate")]
    clean: bool,
}

fn seconds() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(MAX_TIMEOUT))
}

fn page_sizes() -> impl TypedValueParser<Value = u32> {
    clap::builder::PossibleValuesParser::new(["4096", "16384", "65536"]).try_map(|it| it.parse())
}

impl DeviceArgs {
    pub fn into_options(self) -> ProbeOptions {
        let emulation = Emulation {
            page_size: self.page_size,
            trace_syscalls: self.syscalls,
            cpu: self.cpu.map(|name| &*name.leak()),
        };
        ProbeOptions {
            target: if self.emulate {
                Target::Emulator(emulation)
            } else {
                Target::Device { serial: self.serial, timeout: self.adb_timeout }
            },
            abi: self.abi,
            api: self.api.map(ApiLevel),
            app: None,
            as_app: false,
            only: self.only,
            with: self.with,
            dns_name: self.dns,
            timeout: self.timeout,
            clean: self.clean,
        }
    }
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let Args { libs, apk, package, launch, app_port, as_app, junit, device } = args;
    // Not a flag, since other users of the machine can read a command line.
    let password = std::env::var("JNIPACK_APP_PASSWORD").ok().filter(|it| !it.is_empty());
    let launch = launch.then_some(AppLaunch { port: app_port, password });
    let app = (apk.is_some() || package.is_some()).then_some(ProbedApp { apk, package, launch });
    let options = ProbeOptions { app, as_app, ..device.into_options() };
    let project = context.project();
    if let Some(junit) = &junit {
        let inputs = match &project {
            Ok(project) => Inputs::of(project).with_staged(project, &project.libs(libs.as_deref())),
            Err(_) => Inputs::of_manifest(context.manifest.as_deref()),
        };
        inputs.with_all(options.app.iter().flat_map(|app| &app.apk)).require_distinct(junit)?;
    }
    let report = project.and_then(|project| {
        probe::run(context, &project, &project.libs(libs.as_deref()), &options)
    });
    if let Ok(report) = &report {
        output.result(report, || text(report));
    }
    if let Some(path) = junit {
        atomic::write(&path, report.as_ref().map_or_else(junit_of_error, ProbeReport::junit)?)?;
    }
    report?.verdict()
}

fn heading(report: &ProbeReport) -> String {
    let ProbeReport { device, serial, qemu, .. } = report;
    let parts = [
        qemu.as_ref().map(|version| format!("qemu {version}")),
        device.model.clone(),
        serial.as_ref().map(|serial| format!("serial {serial}")),
        device.android.as_ref().map(|release| format!("Android {release}")),
        device.sdk.map(|sdk| format!("API {sdk}")),
        Some(report.abi.to_string()),
        report.cpu.clone(),
        device.page_size.map(|size| format!("{} KB pages", size / 1024)),
        report.enforced_text().map(|_| format!("the rules of {}", ApiLevel(report.api))),
    ];
    let folder = report.library_dir.as_deref().unwrap_or_default();
    let files = match (&report.package, report.pushed.as_deref()) {
        (Some(package), _) => format!("{package} is in {folder}\n"),
        (_, Some([])) => format!("pushed nothing: {folder} is up to date\n"),
        (_, Some(pushed)) => format!("pushed {} to {folder}\n", count(pushed.len(), "file")),
        (None, None) => String::new(),
    };
    format!("{}\n{files}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn indented(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}").trim_end().to_owned() + "\n").collect()
}

fn details(probe: &ProbeResult, api: u32) -> String {
    let mut text =
        if probe.failure.is_none() { indented("| ", &probe.answers_text()) } else { String::new() };
    if let Some(Failure { code, cause, fix, .. }) = &probe.failure {
        text += &format!("[{}] {cause}\n", <&str>::from(*code));
        if !probe.output.is_empty() {
            text += &format!("last output:\n{}", indented("  | ", &probe.output));
        }
        text += &format!("fix: {fix}\n");
    }
    if probe.failure.is_none() && !probe.missed.is_empty() {
        let paths = one_line(&some_of(&probe.missed, 4));
        text +=
            &format!("it did without what [trim] leaves out: {paths}; `keep` there takes a path\n");
    }
    if probe.needed_sigkill {
        text += "SIGTERM was not enough, so it was ended with SIGKILL\n";
    }
    let row = |TracedCall { call, count, handler_first }: &TracedCall| {
        let handler =
            if *handler_first { "SIGSYS handler first" } else { "NO SIGSYS handler first" };
        [format!("  {}", call.name), format!("{count}×"), call.allowance(), handler.to_owned()]
    };
    match probe.syscalls.as_deref() {
        None => text,
        Some([]) => format!("{text}it made no call that Android traps at API {api}\n"),
        Some(made) => {
            let rows = table(&made.iter().map(row).collect::<Vec<_>>(), &[1]);
            format!("{text}calls that Android traps at API {api}:\n{rows}")
        }
    }
}

/// The whole result, for a terminal.
pub fn text(report: &ProbeReport) -> String {
    let row = |probe: &ProbeResult| {
        let outcome = match probe.outcome {
            Outcome::Passed => "passed",
            Outcome::Failed => "FAILED",
            Outcome::Error => "ERROR",
        };
        let steps = (!probe.steps.is_empty()).then(|| count(probe.steps.len(), "step") + " passed");
        let name = one_line(&probe.name);
        let seconds = format!("{:.1} s", probe.seconds);
        [outcome.to_owned(), name, probe.context.to_string(), seconds, steps.unwrap_or_default()]
    };
    let mut text = heading(report) + &findings_text(&report.findings);
    let rows = table(&report.probes.iter().map(row).collect::<Vec<_>>(), &[3]);
    for (row, probe) in rows.lines().zip(&report.probes) {
        text += &format!("{row}\n{}", indented("  ", &details(probe, report.api)));
    }
    if !report.skipped.is_empty() {
        text += &format!("not run: {}\n", one_line(&report.skipped.join(", ")));
    }
    for name in report.skipped_under_qemu.iter().map(|name| one_line(name)) {
        text += &format!("{name} has `skip-under-qemu`; --with runs it all the same\n");
    }
    for (name, why) in &report.cannot_pass {
        text += &format!("{} cannot pass here: {why}\n", one_line(name));
    }
    for abi in &report.unprobed_abis {
        text += &format!("{abi} was not probed; `--abi {abi}` probes it\n");
    }
    text.extend(report.enforced_text().map(|rules| format!("enforced: {rules}\n")));
    text += &report.not_enforced_text();
    let limits: BTreeSet<_> = report.probes.iter().map(|it| (it.context, &it.unproven)).collect();
    for (context, unproven) in limits {
        text += &format!("context {context} leaves unproven: {unproven}\n");
    }
    text
}
