//! One probe from start to stop: its ports, its steps, and why it failed.

use std::time::{Duration, Instant};

use super::{
    bundle::ProbedBundle,
    failure::{End, Failure, SIGSYS_STATUS},
    kinds::{driver, http},
    model::{ModelLog, ScriptedModel},
    secrets::Secrets,
    sites::{AppProcess, PASSWORD_EXTRA, Phone, Running, Site, Stopped},
    watch::{ProbeStop, TICK, Watch},
};
use crate::{
    project::probes::{
        ModelScript, Probe,
        http::{HttpProbe, Port},
        values::{HOME, LIBS, MODEL_URL, PORT, TMP, Values},
    },
    support::error::{Error, Result},
};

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

/// None if the probe needs no port, or its server chooses one.
fn reserve_port(probe: &Probe, site: &dyn Site) -> Result<Option<u16>> {
    match *driver(&probe.kind).port() {
        Port::Fixed(port) if ports_in_use(site)?.contains(&port) => Err(port_in_use(port)),
        Port::Fixed(port) => Ok(Some(port)),
        Port::Free if probe.uses(PORT) => free_port(site).map(Some),
        Port::Free | Port::Announced(_) => Ok(None),
    }
}

fn check_model(script: &ModelScript, log: ModelLog, values: &Values) -> Result<(), ProbeStop> {
    let verdict = match log.tool_result {
        Some(result) => script
            .result
            .check_text(&result, values)
            .map_err(|why| format!("the tool's result {why}")),
        None if log.requests == 0 => Err("the scripted model was never asked".to_owned()),
        None if log.offered_tools.contains(&script.tool) => {
            Err(format!("the model got no result from the tool `{}`", script.tool))
        }
        None => Err(format!(
            "the model was offered no tool `{}`, only {:?}",
            script.tool, log.offered_tools
        )),
    };
    Ok(verdict.map_err(Failure::wrong_answer)?)
}

impl Attempt<'_> {
    fn hide_credentials(&mut self) {
        if let Some(token) = driver(&self.probe.kind).secret(&self.values) {
            self.secrets.add(&token);
        }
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

    /// Starts the program at `site`. None is a pass.
    pub fn on_site(&mut self, bundle: &ProbedBundle, site: &dyn Site) -> Result<Option<Failure>> {
        let probe = self.probe;
        let driver = driver(&probe.kind);
        let scratch = site.scratch();
        for (name, value) in
            [(HOME, &*scratch.home), (TMP, &scratch.tmp), (LIBS, site.library_dir())]
        {
            self.values.set(name, value);
        }
        let port = reserve_port(probe, site)?;
        if let Some(port) = port {
            self.values.set(PORT, port);
        }
        let mut model = None;
        if let Some(script) = &probe.model {
            let server = ScriptedModel::listen()?;
            let tunnel = site.reverse(server.port)?;
            self.values.set(MODEL_URL, format!("http://127.0.0.1:{}/v1", tunnel.port));
            server.play(script.tool.clone(), self.values.fill_json(&script.arguments));
            model = Some((script, server, tunnel));
        }
        self.hide_credentials();
        let mut running = site.start(bundle.invocation(probe, &self.values, site, scratch)?)?;
        let mut watch = Watch::new(&mut *running, Instant::now(), self.limit);
        let verdict = driver.run(site, port, &mut self.values, &mut watch);
        self.log.steps = watch.passed;
        let verdict = self.stop(&mut *running, verdict).and_then(|()| {
            driver.check_output(running.streams(), &self.values)?;
            model
                .iter()
                .try_for_each(|(script, server, _)| check_model(script, server.log(), &self.values))
        });
        let failure = match verdict {
            Ok(()) => return Ok(None),
            Err(ProbeStop::Error(error)) => return Err(error),
            Err(ProbeStop::Failed(failure) | ProbeStop::Unauthorized(failure)) => failure,
            Err(ProbeStop::Ended(end)) => {
                let log = (end == End::Status(SIGSYS_STATUS)).then(|| running.system_log());
                log.and_then(|log| Failure::of_log(&log))
                    .or_else(|| Failure::of_loader(&running.streams().stderr.text()))
                    .unwrap_or_else(|| Failure::of_end(end, self.sdk))
            }
        };
        Ok(Some(failure))
    }

    /// Probes the server of an app that has just been started. None is a pass.
    pub fn in_app(
        &mut self,
        server: &HttpProbe,
        phone: &Phone,
        mut app: AppProcess,
        port: Option<u16>,
    ) -> Result<Option<Failure>> {
        self.hide_credentials();
        let port = port.or(server.app_port);
        let mut watch = Watch::new(&mut app, Instant::now(), self.limit);
        let verdict = await_app_port(port, &mut watch).and_then(|port| {
            self.values.set(PORT, port);
            http::run_steps(server, phone.forward(port)?.port, &mut self.values, &mut watch)
        });
        self.log.steps = watch.passed;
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
        let logged = Failure::of_log(&app.system_log()).or(Failure::of_loader(&self.log.output));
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
