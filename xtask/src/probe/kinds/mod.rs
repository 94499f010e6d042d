//! How each kind of probe talks to its program.

pub mod command;
pub mod http;
pub mod loopback;
pub mod ready;
pub mod rpc;
pub mod sse;

use super::{
    sites::{Running, Site},
    watch::{ProbeStop, Watch},
};
use crate::project::probes::{
    ProbeKind,
    http::Port,
    ready::Ready,
    values::{PORT, Values},
};

/// The kind's name in reports.
pub fn name(kind: &ProbeKind) -> &'static str {
    match kind {
        ProbeKind::Command(_) => "command",
        ProbeKind::Http(_) => "http",
        ProbeKind::Rpc(_) => "rpc",
        ProbeKind::Ready(_) => "ready",
    }
}

/// Talks to the started program. `port` is the one that was reserved for it at `site`.
pub fn run(
    kind: &ProbeKind,
    site: &dyn Site,
    port: Option<u16>,
    values: &mut Values,
    watch: &mut Watch<dyn Running + '_>,
) -> Result<(), ProbeStop> {
    let reserved = || port.expect("a port that is not announced is reserved before the start");
    match kind {
        ProbeKind::Command(probe) => command::run(probe, watch),
        ProbeKind::Rpc(steps) => rpc::run(steps, values, watch),
        ProbeKind::Ready(Ready::Command(_)) => ready::await_check(watch),
        ProbeKind::Ready(Ready::Port(_)) => {
            ready::await_port(reserved(), site, watch)?;
            watch.require_alive(false)
        }
        ProbeKind::Ready(Ready::Page(page)) => {
            ready::await_port(reserved(), site, watch)?;
            ready::await_page(page, site.forward(reserved())?.port, values, watch)
        }
        ProbeKind::Http(probe) => {
            let port = match &probe.port {
                Port::Announced(pattern) => http::announced_port(pattern, watch)?,
                _ => reserved(),
            };
            values.set(PORT, port);
            http::run_steps(probe, site.forward(port)?.port, values, watch)
        }
    }
}
