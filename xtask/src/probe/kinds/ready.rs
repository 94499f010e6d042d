//! A probe that waits until its program listens, gives a page, or passes a command beside it.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;

use super::{
    http,
    loopback::{ProbeRequest, Reply},
};
use crate::{
    probe::{
        failure::Failure,
        sites::{Invocation, Running, Site, adb::android::quote},
        watch::{ProbeStop, StepAnswer, TICK, Watch},
    },
    project::probes::{ProbeText, ready::FirstPage, values::Values},
    support::error::{Error, Result},
};

const RETRY_AFTER: Duration = Duration::from_millis(200);
const PASSED: &str = "jnipack: the check has passed";

/// Has the check repeated in the program's root, with its variables, folder and ports. The loop is left an orphan,
/// since a server may take any child for one of its own.
pub fn add_check(invocation: &mut Invocation, check: &[ProbeText], values: &Values) -> Result<()> {
    if !invocation.uses_starter {
        return Err(Error::usage("only the starter can run a `ready` command beside a program")
            .hint("remove the file's `starter = false`, or write `ready = \"port\"`"));
    }
    let words: Vec<_> = check.iter().map(|word| quote(&values.fill(word))).collect();
    let check = words.join(" ");
    invocation.wrap(format!(
        "( {{ until (exec {check}); do /bin/sleep 1; done; echo '{PASSED}'; }} </dev/null >&2 & )\nexec \"$@\""
    ));
    Ok(())
}

fn note(step: String, answer: String, watch: &mut Watch<dyn Running + '_>) {
    watch.passed.push(StepAnswer { step, answer });
}

pub fn await_check(watch: &mut Watch<dyn Running + '_>) -> Result<(), ProbeStop> {
    while watch.running.streams().stderr.take_marked(PASSED).is_none() {
        watch.poll_alive(TICK, "the `ready` command to exit with 0")?;
    }
    note("ready".into(), String::new(), watch);
    watch.require_alive(false)
}

/// It asks for the listeners, since adb accepts a connection even to a closed port.
pub fn await_port(
    port: u16,
    site: &dyn Site,
    watch: &mut Watch<dyn Running + '_>,
) -> Result<(), ProbeStop> {
    while site.listeners()?.iter().all(|listener| listener.port != port) {
        watch.pause(RETRY_AFTER, &format!("it to listen on port {port}"))?;
    }
    note(format!("port {port}"), String::new(), watch);
    Ok(())
}

/// Of the error pages, only one that may ask for a login is of use to the app's user.
fn is_page(status: u16, body: &str) -> bool {
    status < 400 || matches!(status, 401 | 403) && !body.is_empty()
}

/// Asks `port` on this machine for the page. A port alone proves little, since servers such as gunicorn
/// listen before they load their application.
pub fn await_page(
    page: &FirstPage,
    port: u16,
    values: &Values,
    watch: &mut Watch<dyn Running + '_>,
) -> Result<(), ProbeStop> {
    let path = page.path.split('#').next().unwrap_or_default();
    let label = format!("GET {path}");
    let unanswered = format!("a complete answer to {label}");
    // The relay falls back on this name, so a server must accept it.
    let host = format!("localhost:{}", page.port);
    let headers = [("host", host.as_str()), ("accept", "text/html,*/*;q=0.8")];
    let mut headers = BTreeMap::from(headers.map(|(name, value)| (name.into(), value.into())));
    headers.extend(page.basic_auth.as_ref().map(|pair| http::authorization(pair, values)));
    let wrong = |why| Err(Failure::wrong_answer(format!("{label}: {why}")).into());
    loop {
        let request = ProbeRequest {
            method: "GET".into(),
            port,
            path: path.into(),
            headers: headers.clone(),
            body: String::new(),
            first_event: false,
        };
        let why = match http::ask(request, &unanswered, watch)? {
            Reply::Silent(why) => format!("no answer: {why}"),
            Reply::Unusable(why) => return wrong(why),
            Reply::Answered { status, .. } if http::is_starting(status) => {
                format!("status {status}")
            }
            Reply::Answered { status, body } if !is_page(status, &body) => {
                return wrong(format!("the status is {status}: {}", Value::from(body.trim())));
            }
            Reply::Answered { status, body } => {
                note(label, format!("{status} {body}"), watch);
                return watch.require_alive(false);
            }
        };
        watch.pause(RETRY_AFTER, &format!("{label} to pass; at the last try, {why}"))?;
    }
}
