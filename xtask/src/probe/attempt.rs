//! One probe from start to stop: its ports, its steps, and why it failed.

use std::time::Duration;

use super::{
    bundle::ProbedBundle,
    failure::{End, Failure, SIGSYS_STATUS},
    kinds::{self, command, http},
    model::ScriptedModel,
    network,
    secrets::Secrets,
    sites::{AppProcess, PASSWORD_EXTRA, Phone, Running, Site, Stopped, Streams},
    watch::{ProbeStop, StepAnswer, TICK, Watch},
};
use crate::{
    project::probes::{
        Probe, ProbeKind,
        http::{HttpProbe, Port},
        ready::{FirstPage, Ready},
        values::{DNS_NAME, HOME, LIBS, MODEL_HTTPS_URL, PORT, TMP, Values},
    },
    support::error::{Error, Result},
};

/// The most characters of an answer to show.
const MAX_ANSWER: usize = 120;

pub struct Attempt<'a> {
    pub probe: &'a Probe,
    pub values: Values,
    pub secrets: &'a mut Secrets,
    pub limit: Duration,
    /// The release whose seccomp filter explains a trap.
    pub sdk: u32,
    pub log: AttemptLog,
}

/// What is known of an attempt, however it ends.
#[derive(Default)]
pub struct AttemptLog {
    pub steps: Vec<String>,
    /// The steps' answers, each as one short line without secrets.
    pub answers: Vec<StepAnswer>,
    pub output: String,
    pub stopped: Stopped,
    /// The starter said that the kernel refused its filter.
    pub starter_unproven: bool,
}

fn ports_in_use(site: &dyn Site) -> Result<Vec<u16>> {
    Ok(site.listeners()?.iter().map(|listener| listener.port).collect())
}

fn port_in_use(port: u16) -> Error {
    Error::environment(format!("port {port} is in use, so another server would answer"))
        .hint("stop that server, or pass the program `{{port}}` and remove `port`")
}

/// A random unused port, from below the range that Linux gives to outgoing connections.
fn free_port(site: &dyn Site) -> Result<u16> {
    let in_use = ports_in_use(site)?;
    let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) as usize;
    let ports = 20_000..32_768;
    let mut candidates = ports.clone().cycle().skip(random % ports.len()).take(ports.len());
    candidates.find(|port| !in_use.contains(port)).ok_or_else(|| port_in_use(ports.start))
}

/// Picks the probe's port. None if it needs none, or its server chooses one.
fn reserve_port(probe: &Probe, bundle: &ProbedBundle, site: &dyn Site) -> Result<Option<u16>> {
    let wanted = match &probe.kind {
        ProbeKind::Http(server) => &server.port,
        ProbeKind::Ready(Ready::Port(port) | Ready::Page(FirstPage { port, .. })) => {
            &Port::Fixed(*port)
        }
        _ => &Port::Free,
    };
    match wanted {
        Port::Fixed(port) => match bundle.real_port(*port) {
            port if ports_in_use(site)?.contains(&port) => Err(port_in_use(port)),
            port => Ok(Some(port)),
        },
        Port::Free if probe.uses(PORT) => free_port(site).map(Some),
        Port::Free | Port::Announced(_) => Ok(None),
    }
}

impl Attempt<'_> {
    fn hide_credentials(&mut self) {
        if let Some(pair) = self.probe.basic_auth() {
            self.secrets.add(&http::basic_token(pair, &self.values));
        }
    }

    fn note_answer(&mut self, step: &str, answer: &str) {
        // Secrets are hidden first, so that the cut leaves no part of one.
        let shown = self.secrets.shown(answer.trim());
        let mut answer = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = answer.char_indices().nth(MAX_ANSWER) {
            answer.replace_range(end.., "…");
        }
        if !answer.is_empty() {
            self.log.answers.push(StepAnswer { step: step.to_owned(), answer });
        }
    }

    fn note_steps(&mut self, passed: Vec<StepAnswer>) {
        for StepAnswer { step, answer } in passed {
            self.note_answer(&step, &answer);
            self.log.steps.push(step);
        }
    }

    /// Checks the output and the model's result, which are complete only once the program stops.
    fn check_afterwards(
        &mut self,
        streams: &Streams,
        model: Option<&ScriptedModel>,
    ) -> Result<(), ProbeStop> {
        if let ProbeKind::Command(probe) = &self.probe.kind {
            command::check_output(probe, streams, &self.values)?;
            self.note_answer("stdout", &streams.stdout.text());
            self.note_answer("stderr", &streams.stderr.text());
        }
        if let Some(model) = model {
            let result = model.check(&self.values).map_err(Failure::wrong_answer)?;
            self.note_answer("the tool's result", &result);
        }
        Ok(())
    }

    /// Stops the program. If the device is lost meanwhile, that error replaces the verdict.
    fn stop(
        &mut self,
        running: &mut (impl Running + ?Sized),
        verdict: Result<(), ProbeStop>,
    ) -> Result<(), ProbeStop> {
        let stopped = running.stop();
        let streams = running.streams();
        self.log.starter_unproven = streams.take_starter_notices();
        let tails =
            [&streams.stdout, &streams.stderr].map(|stream| self.secrets.tail(&stream.text()));
        self.log.output = tails.join("\n").trim_matches('\n').to_owned();
        if let Err(ProbeStop::Error(_)) = verdict {
            return verdict;
        }
        self.log.stopped = stopped?;
        verdict
    }

    /// Runs the probe at `site`. Returns None if it passes.
    pub fn on_site(&mut self, bundle: &ProbedBundle, site: &dyn Site) -> Result<Option<Failure>> {
        let probe = self.probe;
        let scratch = site.scratch();
        for (name, value) in
            [(HOME, &*scratch.home), (TMP, &scratch.tmp), (LIBS, site.library_dir())]
        {
            self.values.set(name, value);
        }
        let port = reserve_port(probe, bundle, site)?;
        if let Some(port) = port {
            self.values.set(PORT, port);
        }
        let model = probe.model.as_ref();
        let model =
            model.map(|script| ScriptedModel::start(script, site, &mut self.values)).transpose()?;
        self.hide_credentials();
        let mut invocation = bundle.invocation(probe, &self.values, site, scratch)?;
        if let Some(model) = model.as_ref().filter(|_| probe.uses(MODEL_HTTPS_URL)) {
            network::introduce_model(site, &mut invocation, &model.authority);
        }
        if let Some(name) = self.values.text(DNS_NAME).filter(|_| probe.uses(DNS_NAME)) {
            network::require_dns(site, &invocation, name)?;
        }
        let mut running = site.start(invocation)?;
        let mut watch = Watch::new(&mut *running, self.limit);
        let verdict = kinds::run(&probe.kind, site, port, &mut self.values, &mut watch);
        self.note_steps(watch.passed);
        let verdict = self
            .stop(&mut *running, verdict)
            .and_then(|()| self.check_afterwards(running.streams(), model.as_ref()));
        let mut failure = match verdict {
            Ok(()) => return Ok(None),
            Err(ProbeStop::Error(error)) => return Err(error),
            Err(ProbeStop::Failed(failure) | ProbeStop::Unauthorized(failure)) => failure,
            Err(ProbeStop::Ended(end)) => {
                let log = (end == End::Status(SIGSYS_STATUS)).then(|| running.system_log());
                log.and_then(|log| Failure::of_log(&log))
                    .or_else(|| Failure::of_output(&running.streams().stderr.text()))
                    .unwrap_or_else(|| Failure::of_end(end, self.sdk))
            }
        };
        if let Some(why) = model.as_ref().and_then(ScriptedModel::tls_failure) {
            failure.cause = format!("{}\n{why}", failure.cause);
        }
        Ok(Some(failure))
    }

    /// Probes the server of an app that has just been started. Returns None if it passes.
    pub fn in_app(
        &mut self,
        server: &HttpProbe,
        phone: &Phone,
        mut app: AppProcess,
        port: Option<u16>,
    ) -> Result<Option<Failure>> {
        self.hide_credentials();
        let port = port.or(server.app_port);
        let mut watch = Watch::new(&mut app, self.limit);
        let verdict = await_app_port(port, &mut watch).and_then(|port| {
            self.values.set(PORT, port);
            http::run_steps(server, phone.forward(port)?.port, &mut self.values, &mut watch)
        });
        self.note_steps(watch.passed);
        let failure = match self.stop(&mut app, verdict) {
            Ok(()) => return Ok(None),
            Err(ProbeStop::Error(error)) => return Err(error),
            Err(ProbeStop::Failed(failure)) => failure,
            Err(ProbeStop::Ended(end)) => Failure::of_end(end, self.sdk),
            Err(ProbeStop::Unauthorized(failure)) => {
                let fix = format!(
                    "put the password of the app's server in JNIPACK_APP_PASSWORD, or have a \
                     debug build take the intent's extra `{PASSWORD_EXTRA}`"
                );
                return Ok(Some(Failure { fix, ..failure }));
            }
        };
        // The server is the app's child, so only the log can tell how it ended.
        let logged = Failure::of_log(&app.system_log()).or(Failure::of_output(&self.log.output));
        Ok(Some(match logged {
            Some(logged) => {
                Failure { cause: format!("{}\n{}", logged.cause, failure.cause), ..logged }
            }
            None => failure,
        }))
    }
}

fn await_app_port(wanted: Option<u16>, watch: &mut Watch<AppProcess>) -> Result<u16, ProbeStop> {
    loop {
        let activity = &watch.running.activity;
        let ports = if wanted.is_some() { activity.ports.clone() } else { activity.server_ports() };
        let awaited = match (wanted, &ports[..]) {
            (Some(port), ports) if ports.contains(&port) => return Ok(port),
            (None, [only]) => return Ok(*only),
            (None, []) => "the app to listen on a port".to_owned(),
            (Some(port), ports) => format!("the app to listen on port {port}; it has {ports:?}"),
            (None, ports) => {
                return Err(ProbeStop::Error(
                    Error::usage(format!("the app listens on the ports {ports:?}"))
                        .hint("say which is the server's, with `app-port` or --app-port"),
                ));
            }
        };
        watch.poll_alive(TICK, &awaited)?;
    }
}
