//! Times whole processes and prints ratios.

use std::{process::Command, time::Instant};

/// The median seconds of each job over `rounds`. The jobs take turns, so that a busy moment on the
/// machine hits them alike. Each returns the seconds that count, which leaves it free to prepare.
pub fn medians<const N: usize>(rounds: usize, mut jobs: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (job, samples) in jobs.iter_mut().zip(&mut samples) {
            samples.push(job());
        }
    }
    samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    })
}

/// The seconds that a command takes. It must succeed.
pub fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    crate::support::run(command).success();
    start.elapsed().as_secs_f64()
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub fn print_speedup(job: &str, baseline: f64, ours: f64, target: f64) {
    let ratio = baseline / ours;
    let verdict = verdict(ratio >= target);
    println!(
        "{job}: {ours:.3} s against {baseline:.3} s, {ratio:.1}× (target {target}×: {verdict})"
    );
}

pub fn print_share(job: &str, ours: f64, baseline: f64, target: f64) {
    let share = 100.0 * ours / baseline;
    let verdict = verdict(share <= target);
    println!(
        "{job}: {ours:.2} s against {baseline:.2} s, {share:.0}% (target {target}%: {verdict})"
    );
}
