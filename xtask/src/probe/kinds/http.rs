//! A probe that waits for an HTTP server, and then takes its steps in order.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::Value;

use super::loopback::{self, ProbeRequest, Reply};
use crate::{
    probe::{
        failure::Failure,
        sites::Running,
        watch::{ProbeStop, StepAnswer, TICK, Watch},
    },
    project::probes::{
        ProbeText,
        expect::check_and_capture,
        http::{HttpProbe, HttpStep},
        values::Values,
    },
};

const RETRY_AFTER: Duration = Duration::from_millis(50);
/// A server that exits closes its connections up to this long before its status arrives.
const EXIT_DELAY: Duration = Duration::from_secs(1);
const UNAUTHORIZED: u16 = 401;

/// The credentials as the Authorization header carries them.
pub fn basic_token(pair: &ProbeText, values: &Values) -> String {
    BASE64_STANDARD.encode(values.fill(pair))
}

pub fn authorization(pair: &ProbeText, values: &Values) -> (String, String) {
    ("authorization".into(), format!("Basic {}", basic_token(pair, values)))
}

/// Whether a server may answer so while it starts.
pub fn is_starting(status: u16) -> bool {
    matches!(status, 502..=504)
}

/// Reads the server's output until a line names its port.
pub fn announced_port(
    pattern: &Regex,
    watch: &mut Watch<impl Running + ?Sized>,
) -> Result<u16, ProbeStop> {
    loop {
        let streams = watch.running.streams();
        while let Some(line) = streams.stdout.next_line().or_else(|| streams.stderr.next_line()) {
            let port =
                pattern.captures(&line).and_then(|found| found.get(1)?.as_str().parse().ok());
            if let Some(port @ 1..) = port {
                return Ok(port);
            }
        }
        watch.poll_alive(TICK, &format!("a line that matches `{pattern}`"))?;
    }
}

fn request(probe: &HttpProbe, step: &HttpStep, port: u16, values: &Values) -> ProbeRequest {
    let mut headers = BTreeMap::new();
    let body = step.send.as_ref().map(|sent| match sent.get_ref() {
        Value::String(text) => values.fill(text),
        json => {
            headers.insert("content-type".to_owned(), "application/json".to_owned());
            values.fill_json(json).to_string()
        }
    });
    if step.first_event {
        headers.insert("accept".into(), "text/event-stream".into());
    }
    let pair = probe.basic_auth.as_ref().filter(|_| !step.anonymous);
    headers.extend(pair.map(|pair| authorization(pair, values)));
    let written = probe.headers.iter().filter(|_| !step.anonymous).chain(&step.headers);
    headers
        .extend(written.map(|(name, value)| (name.to_lowercase(), values.fill(value.get_ref()))));
    let line = step.request.get_ref();
    ProbeRequest {
        method: line.method.clone(),
        port,
        path: values.fill(&line.path),
        headers,
        body: body.unwrap_or_default(),
        first_event: step.first_event,
    }
}

fn check_answer(
    step: &HttpStep,
    status: u16,
    body: &str,
    values: &mut Values,
) -> Result<(), String> {
    let quoted = || Value::from(body.trim());
    if status != step.status() {
        return Err(format!(
            "the status should be {}, but is {status}: {}",
            step.status(),
            quoted()
        ));
    }
    if let Some(expect) = &step.body {
        expect.get_ref().check_text(body, values).map_err(|why| format!("the body {why}"))?;
    }
    if step.reads_json() {
        let document = serde_json::from_str(body.trim_start_matches('\u{feff}'))
            .map_err(|_| format!("the body should be JSON, but is {}", quoted()))?;
        check_and_capture(&step.json, &step.capture, &document, values)?;
    }
    Ok(())
}

/// Sends the request, and watches the server until the reply comes.
pub fn ask(
    request: ProbeRequest,
    awaited: &str,
    watch: &mut Watch<impl Running + ?Sized>,
) -> Result<Reply, ProbeStop> {
    // Outlast the probe's deadline, whose timeout message says more than the request's.
    let replies = loopback::send(request, watch.time_left() + 2 * EXIT_DELAY);
    loop {
        if let Ok(reply) = replies.recv_timeout(TICK) {
            return Ok(reply);
        }
        if let Some(end) = watch.poll(Duration::ZERO, awaited)? {
            // The server may have answered just before it ended.
            return match replies.recv_timeout(EXIT_DELAY) {
                Ok(reply @ Reply::Answered { .. }) => Ok(reply),
                _ => Err(ProbeStop::Ended(end)),
            };
        }
    }
}

/// Runs the steps against `port` on this machine. The first also waits for the server to come up.
pub fn run_steps(
    probe: &HttpProbe,
    port: u16,
    values: &mut Values,
    watch: &mut Watch<impl Running + ?Sized>,
) -> Result<(), ProbeStop> {
    for (index, step) in probe.steps.iter().enumerate() {
        let label = step.request.get_ref().to_string();
        let unanswered = format!("a complete answer to {label}");
        let mut awaited = unanswered.clone();
        let answer = loop {
            let reply = ask(request(probe, step, port, values), &awaited, watch)?;
            let is_unauthorized = step.status() != UNAUTHORIZED
                && matches!(reply, Reply::Answered { status: UNAUTHORIZED, .. });
            let is_silent = matches!(reply, Reply::Silent(_));
            let (why, may_be_starting) = match reply {
                Reply::Answered { status, body } => match check_answer(step, status, &body, values)
                {
                    Ok(()) => break format!("{status} {body}"),
                    Err(why) => (why, index == 0 && is_starting(status)),
                },
                Reply::Silent(why) => {
                    if index > 0 {
                        watch.pause(EXIT_DELAY, &awaited)?;
                    }
                    (format!("no answer: {why}"), index == 0)
                }
                Reply::Unusable(why) => (why, false),
            };
            if !may_be_starting && !step.wait {
                let failure = Failure::wrong_answer(format!("{label}: {why}"));
                return Err(if is_unauthorized {
                    ProbeStop::Unauthorized(failure)
                } else {
                    failure.into()
                });
            }
            awaited = format!("{label} to pass; at the last try, {why}");
            watch.pause(RETRY_AFTER * if may_be_starting { 1 } else { 4 }, &awaited)?;
            // If the next try hangs, it has reached the server: do not blame this refusal.
            if is_silent {
                awaited.clone_from(&unanswered);
            }
        };
        watch.passed.push(StepAnswer { step: label, answer });
    }
    watch.require_alive(probe.steps.last().is_some_and(HttpStep::may_exit))
}
