//! A probe with `ready`: a server that need not speak HTTP has come up.

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{ProbeText, validator::TextValidator};
use crate::support::text::Mistake;

#[derive(Debug, Clone)]
pub enum Ready {
    /// It listens on this port.
    Port(u16),
    /// This command exits with 0 beside it, as an image's Healthcheck does.
    Command(Vec<ProbeText>),
    /// It gives the app a page to show.
    Page(FirstPage),
}

/// What a web app asks its server for first.
#[derive(Debug, Clone)]
pub struct FirstPage {
    pub port: u16,
    pub path: String,
    pub basic_auth: Option<ProbeText>,
}

impl Ready {
    pub(super) fn parse(
        ready: &Spanned<Value>,
        port: Option<u16>,
        validator: &mut TextValidator,
    ) -> Result<Ready, Mistake> {
        let mistake = |message, fix| Err(Mistake::new(ready.span(), message, fix));
        let words = Vec::<String>::deserialize(ready.get_ref()).unwrap_or_default();
        match (ready.get_ref() == "port", port) {
            (true, Some(port)) => Ok(Ready::Port(port)),
            (true, None) => {
                mistake("the probe does not say which port", "add it, as in `port = 6379`")
            }
            _ if words.is_empty() => mistake(
                "`ready` is neither \"port\" nor a command",
                "write `ready = \"port\"`, or a command and each argument: `[\"redis-cli\", \"ping\"]`",
            ),
            (false, Some(_)) => {
                mistake("this command decides alone, so `port` does nothing", "remove `port`")
            }
            (false, None) => {
                let checked = |word| validator.program_input(&Spanned::new(ready.span(), word));
                words.into_iter().map(checked).collect::<Result<_, _>>().map(Ready::Command)
            }
        }
    }
}
