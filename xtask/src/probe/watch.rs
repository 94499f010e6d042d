//! Waiting on a program, so that its end, its deadline and an interruption each cut the wait short.

use std::time::{Duration, Instant};

use super::{
    failure::{End, Failure, Reason},
    sites::{Running, interrupt},
};
use crate::support::error::Error;

pub const TICK: Duration = Duration::from_millis(20);

/// Why a probe went no further.
pub enum Halt {
    Failed(Failure),
    /// The program ended when, or as, it should not. It is explained once its output is complete.
    Ended(End),
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Error(error)
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Halt::Failed(failure)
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

    /// Waits at most `patience`. `awaited` is what a timeout will say was missing.
    pub fn poll(&mut self, patience: Duration, awaited: &str) -> Result<Option<End>, Halt> {
        interrupt::check()?;
        let end = self.running.poll(patience)?;
        if end.is_none() && self.time_left().is_zero() {
            let cause = format!("after {} s, still waiting for {awaited}", self.limit.as_secs());
            let fix = "read the last output; if it is only slow, raise `timeout` or give --timeout";
            return Err(Failure::new(Reason::Timeout, cause, fix).into());
        }
        Ok(end)
    }

    /// As `poll`, for a program that must stay alive.
    pub fn tend(&mut self, patience: Duration, awaited: &str) -> Result<(), Halt> {
        self.poll(patience, awaited)?.map_or(Ok(()), |end| Err(Halt::Ended(end)))
    }

    /// Lets `time` pass.
    pub fn pause(&mut self, time: Duration, awaited: &str) -> Result<(), Halt> {
        let until = Instant::now() + time;
        while Instant::now() < until {
            self.tend(TICK, awaited)?;
        }
        Ok(())
    }

    /// After the last step: a server may have been asked to end, but not to crash.
    pub fn confirm_health(&mut self) -> Result<(), Halt> {
        match self.running.poll(Duration::ZERO)? {
            None | Some(End::Status(0)) => Ok(()),
            Some(end) => Err(Halt::Ended(end)),
        }
    }
}
