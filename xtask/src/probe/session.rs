//! The probes of one run, one after another, gathered into a report that holds no password.

use std::time::{Duration, Instant};

use super::{
    AppLaunch, ProbeOptions,
    attempt::{Attempt, AttemptLog},
    bundle::ProbedBundle,
    explain::{Evidence, explain},
    failure::{Failure, Reason},
    kinds, network,
    options::is_for_another_abi,
    report::{Outcome, ProbeReport, ProbeResult, Sandbox},
    secrets::Secrets,
    sites::{Phone, Site, enforced::AppRule, interrupt, process_limit, random_token, refusals},
    unproven::unproven,
};
use crate::{
    android::{api_level::ApiLevel, manifest::PackageName, names::Abi},
    context::Context,
    project::probes::{
        Probe,
        http::HttpProbe,
        values::{DNS_NAME, PASSWORD},
    },
    support::{
        error::{Error, ErrorClass, Result},
        text::one_line,
    },
};

const DEFAULT_SECONDS: u32 = 120;

pub struct Session<'a> {
    context: &'a Context,
    bundle: &'a ProbedBundle<'a>,
    options: &'a ProbeOptions,
    password: String,
    secrets: Secrets,
    report: ProbeReport,
}

impl<'a> Session<'a> {
    pub fn new(
        context: &'a Context,
        bundle: &'a ProbedBundle,
        options: &'a ProbeOptions,
        report: ProbeReport,
    ) -> Self {
        let others = bundle.project.manifest.abis.iter().filter(|abi| **abi != report.abi);
        let runtime = bundle.record.runtime.clone();
        let report = ProbeReport { runtime, unprobed_abis: others.copied().collect(), ..report };
        let password = random_token();
        let mut secrets = Secrets::default();
        secrets.add(&password);
        Session { context, bundle, options, password, secrets, report }
    }

    pub fn run_on(&mut self, site: &dyn Site, probes: &[&Probe]) -> Result<()> {
        let bundle = self.bundle;
        if !probes.is_empty() {
            self.report.enforcement = site.enforcement();
        }
        let probes = self.suited(probes);
        let probes = self.able_to_pass(probes)?;
        // Report a misspelt command before spending time on any probe.
        probes.iter().try_for_each(|probe| bundle.values(probe).map(drop))?;
        probes.iter().try_for_each(|probe| {
            self.record(probe, site.sandbox(), |attempt| attempt.on_site(bundle, site))
        })
    }

    /// Leaves out the probes of other ABIs and those too slow for qemu, unless they are asked for
    /// by name or none would be left.
    fn suited<'p>(&mut self, probes: &[&'p Probe]) -> Vec<&'p Probe> {
        let ProbeReport { abi, qemu, .. } = &self.report;
        let is_own = |probe: &&Probe| {
            self.options.names(probe) || !is_for_another_abi(&self.bundle.record, probe, *abi)
        };
        let own: Vec<_> = probes.iter().copied().filter(is_own).collect();
        let is_slow =
            |probe: &&Probe| probe.skip_under_qemu && qemu.is_some() && !self.options.names(probe);
        let (slow, quick): (Vec<_>, Vec<_>) = own.iter().copied().partition(is_slow);
        if quick.is_empty() {
            return if own.is_empty() { probes.to_vec() } else { own };
        }
        self.report.skipped_under_qemu = slow.iter().map(|probe| probe.name.clone()).collect();
        quick
    }

    /// Leaves out the probes that need the starter's filter where there is none, since they would only
    /// wait for their timeout. Fails if that leaves nothing to run.
    fn able_to_pass<'p>(&mut self, mut probes: Vec<&'p Probe>) -> Result<Vec<&'p Probe>> {
        let ProbeReport { abi, device, enforcement, .. } = &self.report;
        // Android translates arm64 on x86_64, and never the other way.
        let is_translated =
            *abi == Abi::Arm64 && device.abis.first().is_some_and(|own| own != abi.as_str());
        let has_no_filter =
            enforcement.not_enforced.iter().any(|it| it.rule == AppRule::SeccompFilter);
        let obstacle = match (is_translated, has_no_filter) {
            (true, _) => format!("the device translates {abi}"),
            (false, true) => "the device refuses filters".to_owned(),
            (false, false) => return Ok(probes),
        };
        let why = format!("it needs the starter's seccomp filter, and {obstacle}");
        let unable: Vec<_> = probes.extract_if(.., |probe| probe.needs_filter).collect();
        if let Some(first) = unable.first().filter(|_| probes.is_empty()) {
            return Err(Error::environment(format!(
                "probe `{}` cannot pass here: {why}",
                one_line(&first.name)
            ))
            .hint("use a device whose own processor has this ABI, or --emulate"));
        }
        self.report.cannot_pass = unable.iter().map(|it| (it.name.clone(), why.clone())).collect();
        Ok(probes)
    }

    pub fn run_in_app(
        &mut self,
        phone: &Phone,
        name: &PackageName,
        app_id: u32,
        launch: &AppLaunch,
        probes: &[(&Probe, &HttpProbe)],
    ) -> Result<()> {
        let offered = launch.password.is_none().then(|| self.password.clone());
        probes.iter().try_for_each(|(probe, server)| {
            self.record(probe, Sandbox::App, |attempt| {
                if let Some(password) = &launch.password {
                    attempt.secrets.add(password);
                    attempt.values.set(PASSWORD, password.as_str());
                }
                let app = phone.launch(name, app_id, offered.as_deref())?;
                attempt.in_app(server, phone, app, launch.port)
            })
        })
    }

    /// Runs one probe and records its result. Does nothing once the device has failed.
    fn record(
        &mut self,
        probe: &Probe,
        context: Sandbox,
        run: impl FnOnce(&mut Attempt) -> Result<Option<Failure>>,
    ) -> Result<()> {
        interrupt::check()?;
        if self.report.probes.iter().any(|earlier| earlier.outcome == Outcome::Error) {
            return Ok(());
        }
        let mut values = self.bundle.values(probe)?;
        values.set(PASSWORD, self.password.as_str());
        values.set(DNS_NAME, self.options.dns_name.as_deref());
        let seconds = self.options.timeout.or(probe.timeout);
        let mut conditions = self.report.conditions();
        if context == Sandbox::App {
            conditions.api = self.report.device.sdk.map_or(conditions.api, ApiLevel);
        }
        let name = one_line(&probe.name);
        let sdk = conditions.api.0;
        self.context.events.status(&format!("probing {name} ({context}, API {sdk})"));
        let mut attempt = Attempt {
            probe,
            values,
            secrets: &mut self.secrets,
            limit: Duration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS).into()),
            sdk,
            log: AttemptLog::default(),
        };
        let started = Instant::now();
        let verdict = run(&mut attempt);
        let AttemptLog { steps, output, stopped, starter_unproven, answers } = attempt.log;
        let failure = match verdict {
            Ok(failure) => failure,
            Err(error) => {
                let code = match error.kind {
                    ErrorClass::Check => Reason::NotStarted,
                    ErrorClass::Environment | ErrorClass::Unavailable | ErrorClass::Gone => {
                        Reason::NotRun
                    }
                    ErrorClass::Usage | ErrorClass::Interrupted => return Err(error),
                };
                let fix = error.hint.as_deref().unwrap_or("run it again");
                Some(Failure::new(code, error.message, fix))
            }
        };
        let failure = failure.map(|failure| {
            let is_its_own =
                matches!(failure.code, Reason::WrongAnswer | Reason::Exited | Reason::Timeout);
            let hint = probe.hint.clone().filter(|_| is_its_own && context != Sandbox::App);
            Failure { fix: hint.unwrap_or(failure.fix), ..failure }
        });
        let evidence = Evidence {
            conditions: &conditions,
            refusals: &stopped.refusals,
            output: &output,
            has_image: self.bundle.image().is_some(),
        };
        let failure = explain(failure, &evidence)
            .map(|failure| Failure { cause: self.secrets.shown(&failure.cause), ..failure });
        if let Some(notice) = process_limit::notice(stopped.most_processes) {
            self.context.events.notice(&format!("probe `{name}`: {notice}"));
        }
        self.report.probes.push(ProbeResult {
            name: probe.name.clone(),
            kind: kinds::name(&probe.kind),
            context,
            unproven: unproven(context, &self.report, starter_unproven),
            starter_unproven,
            outcome: Outcome::of(failure.as_ref()),
            seconds: started.elapsed().as_millis() as f64 / 1000.0,
            answers,
            steps,
            failure,
            output,
            needed_sigkill: stopped.needed_sigkill,
            most_processes: stopped.most_processes,
            missed: refusals::trimmed(&stopped.refusals).map(|(path, _)| path.to_owned()).collect(),
            syscalls: stopped.trace.map(|trace| trace.trapped_at(sdk)),
        });
        Ok(())
    }

    pub fn finish(self) -> ProbeReport {
        network::report_refused_types(&*self.context.events);
        let names =
            self.bundle.project.manifest.all_probes().into_iter().map(|probe| probe.name.clone());
        let skipped = names.filter(|name| self.report.probes.iter().all(|ran| ran.name != *name));
        ProbeReport { skipped: skipped.collect(), ..self.report }
    }
}
