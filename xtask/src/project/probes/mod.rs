//! The manifest's probes. `table` parses and validates each `[[probe]]` into the types here.

mod app;
pub mod expect;
pub mod http;
mod programs;
pub mod ready;
pub mod rpc;
mod table;
mod validator;
pub mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use self::{expect::Expect, http::HttpProbe, ready::Ready, rpc::RpcStep};
pub use self::{
    programs::{Programs, program_names},
    table::ProbeTable,
    validator::TextValidator,
};
use super::plan::VariableName;

/// The most that is kept of a program's stdout or stderr, or read of an answer.
pub const MAX_OUTPUT: usize = 16 << 20;
/// Makes glibc's loader list a program's libraries and exit before the program starts.
pub const LIST_LIBRARIES: &str = "LD_TRACE_LOADED_OBJECTS";
/// The longest timeout that a probe may set, in seconds.
pub const MAX_TIMEOUT: u32 = 86_400;

/// Text in which `{{name}}` stands for a value of the run.
pub type ProbeText = String;

#[derive(Debug, Clone)]
pub struct Probe {
    pub name: String,
    /// The program to start: a staged file's name, a command or an absolute path.
    pub program: String,
    pub arguments: Vec<ProbeText>,
    pub env: BTreeMap<VariableName, ProbeText>,
    /// The time limit for the whole probe, in seconds.
    pub timeout: Option<u32>,
    pub optional: bool,
    /// Whether the probe is too slow for qemu, and so runs there only when asked for by name.
    pub skip_under_qemu: bool,
    /// Whether it cannot pass where the starter gets no filter, and so maps no path.
    pub needs_filter: bool,
    /// Shown as the fix when the program gives a wrong answer or status.
    pub hint: Option<String>,
    pub model: Option<ModelScript>,
    pub kind: ProbeKind,
    placeholders: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub enum ProbeKind {
    Command(CommandProbe),
    Http(HttpProbe),
    Rpc(Vec<RpcStep>),
    Ready(Ready),
}

/// A probe with no steps: the program runs to its end.
#[derive(Debug, Clone)]
pub struct CommandProbe {
    pub stdin: ProbeText,
    /// The expected status. None expects 0, and reports any other as an early end.
    pub exit: Option<u8>,
    pub stdout: Option<Expect>,
    pub stderr: Option<Expect>,
}

/// The script of a language model that calls one tool and then stops.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelScript {
    pub tool: String,
    pub arguments: Spanned<Value>,
    /// What the program must report back as the tool's result.
    pub result: Spanned<Expect>,
}

impl Probe {
    /// Whether any of the probe's texts contains `{{name}}`.
    pub fn uses(&self, name: &str) -> bool {
        self.placeholders.contains(name)
    }

    /// Whether the program itself runs; false if the loader only lists its libraries.
    pub fn starts_program(&self) -> bool {
        self.env.keys().all(|name| name.to_string() != LIST_LIBRARIES)
    }

    /// The `user:password` that goes with its requests.
    pub fn basic_auth(&self) -> Option<&ProbeText> {
        match &self.kind {
            ProbeKind::Http(server) => server.basic_auth.as_ref(),
            ProbeKind::Ready(Ready::Page(page)) => page.basic_auth.as_ref(),
            _ => None,
        }
    }

    pub fn server(&self) -> Option<&HttpProbe> {
        match &self.kind {
            ProbeKind::Http(server) => Some(server),
            _ => None,
        }
    }
}
