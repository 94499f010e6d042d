//! The process's one handler for Ctrl-C and SIGTERM, which lets a probe clean up before it ends.

use std::sync::{
    Once,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use crate::support::error::{Error, ErrorClass, Result};

static DEFERRING: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Runs `work`, in which a first interruption only makes `check` fail. A second one, or one at any
/// other time, ends the process.
pub fn deferred<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        let handler = || {
            if INTERRUPTED.swap(true, SeqCst) || !DEFERRING.load(SeqCst) {
                std::process::exit(ErrorClass::Interrupted.exit_code().into());
            }
        };
        ctrlc::set_handler(handler).expect("nothing else sets a handler");
    });
    DEFERRING.store(true, SeqCst);
    let outcome = work();
    DEFERRING.store(false, SeqCst);
    check().and(outcome)
}

pub fn check() -> Result<()> {
    if INTERRUPTED.load(SeqCst) {
        return Err(Error::new(ErrorClass::Interrupted, "interrupted"));
    }
    Ok(())
}
