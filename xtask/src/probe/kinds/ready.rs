//! A probe that waits until its program listens, or until a command beside it passes.

use std::time::Duration;

use crate::{
    probe::{
        sites::{Invocation, Running, Site, adb::android::quote},
        watch::{ProbeStop, StepAnswer, TICK, Watch},
    },
    project::probes::{ProbeText, values::Values},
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

fn pass(step: String, watch: &mut Watch<dyn Running + '_>) -> Result<(), ProbeStop> {
    watch.passed.push(StepAnswer { step, answer: String::new() });
    watch.require_alive(false)
}

pub fn await_check(watch: &mut Watch<dyn Running + '_>) -> Result<(), ProbeStop> {
    while watch.running.streams().stderr.take_marked(PASSED).is_none() {
        watch.poll_alive(TICK, "the `ready` command to exit with 0")?;
    }
    pass("ready".into(), watch)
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
    pass(format!("port {port}"), watch)
}
