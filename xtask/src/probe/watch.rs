//! Waiting on a program, so that its end, its deadline and an interruption each cut the wait short.

use std::time::{Duration, Instant};

use super::{
    failure::{End, Failure, Reason},
    sites::{Running, interrupt},
};
use crate::support::error::Error;

pub const TICK: Duration = Duration::from_millis(20);

/// Why a probe went no further.
pub enum ProbeStop {
    Failed(Failure),
    /// A server answered 401, where the step expected another status.
    Unauthorized(Failure),
    /// The program ended when, or as, it should not. It is explained once its output is complete.
    Ended(End),
    Error(Error),
}

impl From<Error> for ProbeStop {
    fn from(error: Error) -> Self {
        ProbeStop::Error(error)
    }
}

impl From<Failure> for ProbeStop {
    fn from(failure: Failure) -> Self {
        ProbeStop::Failed(failure)
    }
}

pub struct Watch<'a, R: ?Sized> {
    pub running: &'a mut R,
    started: Instant,
    limit: Duration,
    /// The steps that have passed.
    pub passed: Vec<String>,
}

impl<'a, R: Running + ?Sized> Watch<'a, R> {
    pub fn new(running: &'a mut R, started: Instant, limit: Duration) -> Self {
        Watch { running, started, limit, passed: Vec::new() }
    }

    pub fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }

    /// Waits at most `timeout`. `awaited` is what a timeout will say was missing.
    pub fn poll(&mut self, timeout: Duration, awaited: &str) -> Result<Option<End>, ProbeStop> {
        interrupt::check()?;
        let end = self.running.poll(timeout)?;
        if end.is_none() && self.time_left().is_zero() {
            let cause = format!("after {} s, still waiting for {awaited}", self.limit.as_secs());
            let fix = "read the last output; if it is only slow, raise `timeout` or give --timeout";
            return Err(Failure::new(Reason::Timeout, cause, fix).into());
        }
        Ok(end)
    }

    /// As `poll`, for a program that must stay alive.
    pub fn poll_alive(&mut self, timeout: Duration, awaited: &str) -> Result<(), ProbeStop> {
        self.poll(timeout, awaited)?.map_or(Ok(()), |end| Err(ProbeStop::Ended(end)))
    }

    /// Lets `time` pass.
    pub fn pause(&mut self, time: Duration, awaited: &str) -> Result<(), ProbeStop> {
        let until = Instant::now() + time;
        while Instant::now() < until {
            self.poll_alive(TICK, awaited)?;
        }
        Ok(())
    }

    /// After the last step: a server may have been asked to end, but not to crash.
    pub fn require_no_crash(&mut self) -> Result<(), ProbeStop> {
        match self.running.poll(Duration::ZERO)? {
            None | Some(End::Status(0)) => Ok(()),
            Some(end) => Err(ProbeStop::Ended(end)),
        }
    }
}
