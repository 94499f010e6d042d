//! Runs downloads side by side.

use super::error::{Error, Result};

/// More parallel downloads are no faster.
const PARALLEL_PACKAGES: usize = 6;

/// Runs `job` on each item, a few at a time. Every job runs to its end, so that a failed check is
/// never hidden behind another package's absence.
pub fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    job: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    use rayon::prelude::*;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(items.len().clamp(1, PARALLEL_PACKAGES));
    let pool = pool.build().map_err(Error::environment)?;
    let results: Vec<_> = pool.install(|| items.par_iter().with_max_len(1).map(&job).collect());
    let errors = results.iter().filter_map(|result| result.as_ref().err().cloned());
    match errors.reduce(Error::or_graver) {
        Some(error) => Err(error),
        None => results.into_iter().collect(),
    }
}

/// Has the calling job of `in_parallel` leave the processors to the others first. Only Linux keeps a
/// priority for each thread.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    {
        const LOWER_BY: i32 = 8;
        let own = rustix::process::getpriority_process(Some(rustix::process::getpid()));
        own.and_then(|own| rustix::process::setpriority_process(None, own + LOWER_BY)).ok();
    }
}
