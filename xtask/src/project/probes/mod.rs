//! The manifest's `[[probe]]` tables, and the text that devices, qemu and CI servers speak.

pub mod expect;
pub mod table;
pub mod values;

use std::{collections::BTreeMap, num::NonZeroU16};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::Spanned;

use self::{
    expect::{Expect, Pointer},
    values::placeholders,
};

/// The most that is kept of a program's stdout or stderr, or read of an answer.
pub const MAX_OUTPUT: usize = 16 << 20;

/// Text in which `{{name}}` stands for a value of the run.
pub type Template = Spanned<String>;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Probe {
    name: Option<Spanned<String>>,
    /// A staged program's name, then its arguments.
    pub run: Spanned<Vec<Template>>,
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// Seconds for the whole probe.
    pub timeout: Option<Spanned<u32>>,
    #[serde(default)]
    pub optional: bool,
    /// Shown as the fix when the program gives a wrong answer or status.
    pub hint: Option<String>,

    pub stdin: Option<Template>,
    pub exit: Option<Spanned<u8>>,
    pub stdout: Option<Spanned<Expect>>,
    pub stderr: Option<Spanned<Expect>>,

    pub port: Option<Spanned<NonZeroU16>>,
    /// Finds the port in the server's output.
    pub port_pattern: Option<Spanned<String>>,
    /// Where the same server listens when the app has started it.
    pub app_port: Option<Spanned<NonZeroU16>>,
    pub basic_auth: Option<Template>,
    #[serde(default)]
    pub headers: BTreeMap<String, Template>,
    #[serde(default)]
    pub http: Vec<Spanned<HttpStep>>,

    #[serde(default)]
    pub rpc: Vec<Spanned<RpcStep>>,

    pub model: Option<Model>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeKind {
    Command,
    Http,
    Rpc,
}

pub type JsonExpectations = BTreeMap<Pointer, Spanned<Expect>>;
pub type Captures = BTreeMap<String, Spanned<Pointer>>;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpStep {
    pub request: Spanned<RequestLine>,
    /// A string is sent as it stands, anything else as JSON.
    pub send: Option<Spanned<Value>>,
    #[serde(default)]
    pub headers: BTreeMap<String, Template>,
    /// Leaves out the probe's own `basic-auth` and `headers`.
    #[serde(default)]
    pub anonymous: bool,
    status: Option<Spanned<u16>>,
    pub body: Option<Spanned<Expect>>,
    #[serde(default)]
    pub json: JsonExpectations,
    #[serde(default)]
    pub capture: Captures,
    /// Judges the data of the first server-sent event in place of the body.
    #[serde(default)]
    pub first_event: bool,
    /// Repeats the request until it passes.
    #[serde(default)]
    pub wait: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct RpcStep {
    pub method: String,
    pub params: Option<Spanned<Value>>,
    /// Sends no id, and so awaits no answer.
    #[serde(default)]
    pub notify: bool,
    /// Repeats the call until it passes.
    #[serde(default)]
    pub wait: bool,
    #[serde(default)]
    pub json: JsonExpectations,
    #[serde(default)]
    pub capture: Captures,
}

/// The script of a language model that calls one tool and then stops.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub tool: String,
    pub arguments: Spanned<Value>,
    /// What the program must report back as the tool's result.
    pub result: Spanned<Expect>,
}

/// `GET /api/info`
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct RequestLine {
    pub method: String,
    pub path: String,
}

impl TryFrom<String> for RequestLine {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [method, path] if METHODS.contains(&method) && path.starts_with('/') => {
                Ok(RequestLine { method: method.into(), path: path.into() })
            }
            _ => Err(format!(
                "`{text}` is not a request: write a method and a path, such as `GET /health`"
            )),
        }
    }
}

impl HttpStep {
    pub fn status(&self) -> u16 {
        self.status.as_ref().map_or(200, |status| *status.get_ref())
    }

    pub fn label(&self) -> String {
        let RequestLine { method, path } = self.request.get_ref();
        format!("{method} {path}")
    }

    pub fn reads_json(&self) -> bool {
        !self.json.is_empty() || !self.capture.is_empty()
    }
}

impl Probe {
    pub fn name(&self) -> String {
        let words = || self.run.get_ref().iter().map(|word| word.get_ref().as_str());
        match &self.name {
            Some(name) => name.get_ref().clone(),
            None => words().collect::<Vec<_>>().join(" "),
        }
    }

    /// The staged file that it starts.
    pub fn program(&self) -> &str {
        self.run.get_ref().first().map_or("", |name| name.get_ref())
    }

    pub fn arguments(&self) -> &[Template] {
        self.run.get_ref().get(1..).unwrap_or_default()
    }

    pub fn kind(&self) -> ProbeKind {
        match (self.http.is_empty(), self.rpc.is_empty()) {
            (false, _) => ProbeKind::Http,
            (true, false) => ProbeKind::Rpc,
            (true, true) => ProbeKind::Command,
        }
    }

    /// Whether any of its texts has `{{name}}`.
    pub fn uses(&self, name: &str) -> bool {
        self.texts().iter().any(|text| placeholders(text.text).any(|used| used == name))
    }
}
