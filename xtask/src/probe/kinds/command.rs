//! A probe that runs a command to its end and judges what it printed.

use crate::{
    probe::{
        failure::{End, Failure},
        sites::{Running, Streams},
        watch::{ProbeStop, TICK, Watch},
    },
    project::probes::{MAX_OUTPUT, Probe, values::Values},
    support::units::human_size,
};

pub fn await_end(probe: &Probe, watch: &mut Watch<impl Running + ?Sized>) -> Result<(), ProbeStop> {
    let expected = probe.exit.as_ref().map_or(0, |status| *status.get_ref());
    loop {
        match watch.poll(TICK, "it to end")? {
            None => {}
            Some(End::Status(status)) if status == expected => return Ok(()),
            Some(End::Status(status @ ..126)) if probe.exit.is_some() => {
                let cause = format!("the exit status should be {expected}, but is {status}");
                return Err(Failure::wrong_answer(cause).into());
            }
            Some(end) => return Err(ProbeStop::Ended(end)),
        }
    }
}

pub fn check_output(probe: &Probe, streams: &Streams, values: &Values) -> Result<(), ProbeStop> {
    let Streams { stdout, stderr } = streams;
    for (name, expect, stream) in
        [("stdout", &probe.stdout, stdout), ("stderr", &probe.stderr, stderr)]
    {
        let verdict = match expect {
            None => Ok(()),
            Some(_) if stream.overflowed => {
                Err(format!("is over {}", human_size(MAX_OUTPUT as u64)))
            }
            Some(expect) => expect.get_ref().check_text(&stream.text(), values),
        };
        verdict.map_err(|why| Failure::wrong_answer(format!("{name} {why}")))?;
    }
    Ok(())
}
