//! A probe that runs a command to its end and checks what it printed.

use super::Driver;
use crate::{
    probe::{
        failure::{End, Failure},
        sites::{Running, Site, Streams},
        watch::{ProbeStop, TICK, Watch},
    },
    project::probes::{MAX_OUTPUT, command::CommandProbe, values::Values},
    support::units::human_size,
};

impl Driver for CommandProbe {
    fn name(&self) -> &'static str {
        "command"
    }

    fn input(&self, values: &Values) -> Option<String> {
        Some(values.fill(&self.stdin))
    }

    fn run(
        &self,
        _: &dyn Site,
        _: Option<u16>,
        _: &mut Values,
        watch: &mut Watch<dyn Running + '_>,
    ) -> Result<(), ProbeStop> {
        let expected = self.exit.unwrap_or(0);
        loop {
            match watch.poll(TICK, "it to end")? {
                None => {}
                Some(End::Status(status)) if status == expected => return Ok(()),
                Some(End::Status(status @ ..126)) if self.exit.is_some() => {
                    let cause = format!("the exit status should be {expected}, but is {status}");
                    return Err(Failure::wrong_answer(cause).into());
                }
                Some(end) => return Err(ProbeStop::Ended(end)),
            }
        }
    }

    fn check_output(&self, streams: &Streams, values: &Values) -> Result<(), ProbeStop> {
        let Streams { stdout, stderr } = streams;
        for (name, expect, stream) in
            [("stdout", &self.stdout, stdout), ("stderr", &self.stderr, stderr)]
        {
            let verdict = match expect {
                None => Ok(()),
                Some(_) if stream.overflowed => {
                    Err(format!("is over {}", human_size(MAX_OUTPUT as u64)))
                }
                Some(expect) => expect.check_text(&stream.text(), values),
            };
            verdict.map_err(|why| Failure::wrong_answer(format!("{name} {why}")))?;
        }
        Ok(())
    }
}
