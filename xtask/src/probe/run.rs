//! One program, started as a probe would be, on the user's own input, output and terminal.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use super::{
    ProbeOptions,
    bundle::ProbedBundle,
    explain::{Evidence, explain_end},
    failure::Failure,
    machine::Machine,
    network, root_user,
    sites::{interrupt, process_limit, sandbox::Purpose, share::Share},
};
use crate::{
    context::Context,
    project::{Project, plan::root::SHELL},
    support::error::{Error, Result},
};

/// The user's variables that say what a terminal can do.
const TERMINAL_VARIABLES: [&str; 2] = ["TERM", "COLORTERM"];

/// `sh` is Android's shell, unless the bundle has its own.
fn resolve<'a>(bundle: &ProbedBundle, program: &'a str) -> Result<&'a str> {
    match program {
        _ if bundle.has(program) => Ok(program),
        "sh" => Ok(SHELL),
        _ => {
            let label = bundle.project.label();
            let fix = match bundle.nearest(program) {
                none if none.is_empty() => format!(
                    "it has no program for {}: add one, or choose another with --abi",
                    bundle.abi
                ),
                close => format!(
                    "give a file's `name`, a command, an absolute path, or `sh`; the nearest are {close}"
                ),
            };
            Err(Error::usage(format!("{label} has no file or command `{program}`")).hint(fix))
        }
    }
}

/// Gives the exit status, and its likely cause if more is known than the status. `libs` is a staged
/// folder. An error means that the program did not run to its end.
pub fn run(
    context: &Context,
    project: &Project,
    libs: &Path,
    options: &ProbeOptions,
    (program, arguments): (&String, &[String]),
    shares: Vec<Share>,
) -> Result<(u8, Option<Failure>)> {
    let events = &*context.events;
    interrupt::deferred(|| {
        let machine = Machine::find(project, options)?;
        let (bundle, files) = ProbedBundle::checked(context, project, libs, machine.abi)?;
        let program = resolve(&bundle, program)?;
        bundle.require_program(program, arguments)?;
        if !shares.iter().any(|share| share.holds(program)) {
            bundle.require_path(program)?;
        }
        machine.with_site(context, &files, Purpose::Run(shares), |site, report| {
            let mut invocation = bundle.bare_invocation(program, site, site.scratch())?;
            invocation.add_arguments(arguments.iter().cloned());
            if io::stdout().is_terminal() {
                let own = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
                invocation.add_variables(TERMINAL_VARIABLES.into_iter().filter_map(own));
            }
            let (status, stopped) = site.attach(invocation)?;
            if let Some(notice) = process_limit::notice(stopped.most_processes) {
                events.notice(&notice);
            }
            network::report_refused_types(events);
            let conditions = &report.conditions();
            let image = bundle.image();
            let evidence = Evidence {
                conditions,
                refusals: &stopped.refusals,
                output: "",
                has_image: image.is_some(),
            };
            let started = image.filter(|_| bundle.is_image_command(program));
            let suspected = || root_user::suspected(started?, status);
            Ok((status, explain_end(status, &evidence).or_else(suspected)))
        })
    })
}
