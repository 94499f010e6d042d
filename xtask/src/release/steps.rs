//! Runs a release's steps one by one, and keeps what each came to and how long it took.

use std::time::Instant;

use serde::Serialize;

use super::documents::{Gate, GateStatus};
use crate::support::{error::Result, events::Events};

#[derive(Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub gate: Gate,
    pub seconds: f64,
}

/// What a step that did not fail has to say. It goes into the release, so it holds no time or path.
pub type Outcome = (GateStatus, String);

pub struct Steps<'a> {
    events: &'a dyn Events,
    pub done: Vec<Step>,
}

impl<'a> Steps<'a> {
    pub fn new(events: &'a dyn Events) -> Self {
        Steps { events, done: Vec::new() }
    }

    pub fn make<T>(
        &mut self,
        name: &'static str,
        work: impl FnOnce() -> Result<(T, Outcome)>,
    ) -> Result<T> {
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        let (status, detail) = (result.as_ref())
            .map_or(("failed", ""), |(_, (status, detail))| (status.label(), detail));
        self.events.status(format!("{name:<11}{status:<8}{seconds:>6.1} s  {detail}").trim_end());
        let (made, (status, detail)) =
            result.map_err(|error| error.about(format!("the release stopped at `{name}`")))?;
        self.done.push(Step { gate: Gate { name, status, detail }, seconds });
        Ok(made)
    }

    pub fn check(
        &mut self,
        name: &'static str,
        work: impl FnOnce() -> Result<Outcome>,
    ) -> Result<()> {
        self.make(name, || Ok(((), work()?)))
    }
}
