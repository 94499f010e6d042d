//! How much memory a process takes.

use std::process::Command;

use super::run;

/// The most bytes that the command had resident, mapped files included, by GNU time. It must succeed.
pub fn peak_resident(command: &Command) -> u64 {
    let mut timed = Command::new("time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = run(&mut timed).success();
    ran.stderr.lines().last().unwrap().parse::<u64>().unwrap() << 10
}
