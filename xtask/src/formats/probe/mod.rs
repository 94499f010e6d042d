//! The manifest's `[[probe]]` tables, and the text that devices, qemu and CI servers speak.

pub mod adb;
pub mod android;
pub mod chat;
pub mod expect;
pub mod install;
pub mod junit;
pub mod seccomp;
#[cfg(test)]
mod tests;
pub mod validate;
pub mod values;

use std::{collections::BTreeMap, num::NonZeroU16, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::Spanned;

use self::{
    expect::{Expect, Pointer},
    values::placeholders,
};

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
pub enum Kind {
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

    pub fn kind(&self) -> Kind {
        match (self.http.is_empty(), self.rpc.is_empty()) {
            (false, _) => Kind::Http,
            (true, false) => Kind::Rpc,
            (true, true) => Kind::Command,
        }
    }

    /// Whether any of its texts has `{{name}}`.
    pub fn uses(&self, name: &str) -> bool {
        self.texts().iter().any(|text| placeholders(text.text).any(|used| used == name))
    }
}

/// An application id. It goes into device commands and paths, so it holds nothing else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PackageName(String);

impl PackageName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PackageName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match text.split('.').all(is_part) {
            true => Ok(PackageName(text.to_owned())),
            false => Err(format!("{text:?} is not a package name, such as `com.example.app`")),
        }
    }
}

impl std::fmt::Display for PackageName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}
