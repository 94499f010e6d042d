//! What a program finds on the network: names, trusted roots, and a server for the scripted model.

pub mod certificates;
mod dns_forwarder;
mod dns_query;
mod dns_relay;
pub mod server;

pub use self::dns_forwarder::report_refused_types;
use super::sites::{Invocation, Site};
use crate::support::error::{Error, Result};

/// The scripted model's name. RFC 6761 keeps `.test` out of the public DNS.
pub const MODEL_HOST: &str = "model.jnipack.test";

/// The value of `{dns}` at `site`: the forwarder's port, or 0 for none.
pub fn dns_port(site: &dyn Site) -> Result<u16> {
    site.forwarder_level().map_or(Ok(0), dns_forwarder::shared_port)
}

/// Fails if even a correct program could not look up `name` at `site`.
pub fn require_dns(site: &dyn Site, invocation: &Invocation, name: &str) -> Result<()> {
    if site.resolves_names() || !invocation.uses_starter || name == "localhost" {
        return Ok(());
    }
    Err(Error::environment(format!(
        "--dns cannot work here: no Linux program that adb starts can look up {name}, \
         since only the app's launcher forwards DNS on a device"
    ))
    .hint("leave out --dns, or try the lookup with --as-app or --emulate"))
}

/// Lets the program find `MODEL_HOST`, and trust the certificate that `authority` (PEM) signed.
pub fn introduce_model(site: &dyn Site, invocation: &mut Invocation, authority: &str) {
    invocation.extra_certificates.push_str(authority);
    let hosts = invocation.scratch.hosts();
    if site.forwarder_level().is_none()
        && let Some((_, text)) = invocation.setup.files.iter_mut().find(|file| file.0 == hosts)
    {
        text.push_str(&format!("127.0.0.1 {MODEL_HOST}\n"));
    }
}
