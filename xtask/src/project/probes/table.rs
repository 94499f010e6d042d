//! A `[[probe]]` table as it is written, and its conversion into a `Probe`.

use std::{collections::BTreeMap, num::NonZeroU16, ops::Range};

use serde::Deserialize;
use toml::Spanned;

use super::{
    CommandProbe, MAX_TIMEOUT, ModelScript, Probe, ProbeKind,
    expect::Expect,
    http::{HeadersTable, HttpProbe, HttpStep},
    programs::Programs,
    ready::Ready,
    rpc::{self, RpcStep},
    validator::TextValidator,
    values::{MODEL_HTTPS_URL, PORT},
};
use crate::{project::plan::VariableName, support::text::Mistake};

/// Every kind's keys are listed here, since serde loses spans and unknown keys in `flatten`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProbeTable {
    name: Option<Spanned<String>>,
    run: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    env: BTreeMap<VariableName, Spanned<String>>,
    timeout: Option<Spanned<u32>>,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    skip_under_qemu: bool,
    #[serde(default)]
    needs_filter: bool,
    hint: Option<String>,

    stdin: Option<Spanned<String>>,
    exit: Option<Spanned<u8>>,
    stdout: Option<Spanned<Expect>>,
    stderr: Option<Spanned<Expect>>,

    pub(super) port: Option<Spanned<NonZeroU16>>,
    pub(super) port_pattern: Option<Spanned<String>>,
    pub(super) app_port: Option<Spanned<NonZeroU16>>,
    pub(super) basic_auth: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) headers: HeadersTable,
    #[serde(default)]
    pub(super) http: Vec<Spanned<HttpStep>>,

    #[serde(default)]
    rpc: Vec<Spanned<RpcStep>>,

    ready: Option<Spanned<serde_json::Value>>,

    pub(super) model: Option<ModelScript>,
}

fn span_of<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
    value.as_ref().map(Spanned::span)
}

fn first_given<S, const N: usize>(keys: [(&str, Option<S>); N]) -> Option<(&str, S)> {
    keys.into_iter().find_map(|(key, span)| Some((key, span?)))
}

impl ProbeTable {
    pub fn parse_all(tables: Vec<ProbeTable>, programs: &Programs) -> Result<Vec<Probe>, Mistake> {
        let mut probes: Vec<Probe> = Vec::new();
        for table in tables {
            let span = span_of(&table.name).unwrap_or(table.run.span());
            let probe = table.parse(programs)?;
            if probe.name.trim().is_empty() {
                let fix = "give it one, or remove the key";
                return Err(Mistake::new(span, "the probe's name is empty", fix));
            }
            if probes.iter().any(|earlier| earlier.name == probe.name) {
                let message = format!("two probes are named `{}`", probe.name);
                return Err(Mistake::new(span, message, "give each its own `name`"));
            }
            probes.push(probe);
        }
        Ok(probes)
    }

    fn parse(self, programs: &Programs) -> Result<Probe, Mistake> {
        let program = programs.first_word(&self.run)?;
        let timeout = self.timeout()?;
        let mut validator = TextValidator::new(self.model.is_some());
        let words = self.run.get_ref();
        let name = match &self.name {
            Some(name) => name.get_ref().clone(),
            None => words.iter().map(|word| word.get_ref().as_str()).collect::<Vec<_>>().join(" "),
        };
        let arguments = words.iter().skip(1).map(|word| validator.program_input(word));
        let arguments = arguments.collect::<Result<_, _>>()?;
        let mut env = BTreeMap::new();
        for (name, value) in &self.env {
            env.insert(name.clone(), validator.program_input(value)?);
        }
        if let Some(model) = &self.model {
            validator.json(&model.arguments)?;
        }
        let passes_port = validator.used.contains(PORT);
        self.model.as_ref().map(|model| validator.text_expectation(&model.result)).transpose()?;
        Ok(Probe {
            name,
            program,
            arguments,
            env,
            timeout,
            optional: self.optional,
            skip_under_qemu: self.skip_under_qemu,
            needs_filter: self.needs_filter || validator.used.contains(MODEL_HTTPS_URL),
            kind: self.parse_kind(passes_port, &mut validator)?,
            hint: self.hint,
            model: self.model,
            placeholders: validator.used,
        })
    }

    /// Picks the probe's kind from its steps, and refuses keys that belong to another kind.
    fn parse_kind(
        &self,
        passes_port: bool,
        validator: &mut TextValidator,
    ) -> Result<ProbeKind, Mistake> {
        let (has_http, has_rpc) = (!self.http.is_empty(), !self.rpc.is_empty());
        let other_key = first_given([
            ("rpc", self.rpc.first().map(Spanned::span).filter(|_| has_http)),
            ("stdin", span_of(&self.stdin)),
            ("exit", span_of(&self.exit)),
            ("stdout", span_of(&self.stdout)),
            ("stderr", span_of(&self.stderr)),
        ]);
        if let Some(ready) =
            self.ready.as_ref().filter(|_| has_http || has_rpc || other_key.is_some())
        {
            let message = "`ready` only waits for the program, and checks no answer or output";
            return Err(Mistake::new(ready.span(), message, "split the probe in two"));
        }
        if let Some((key, span)) = other_key.filter(|_| has_http || has_rpc) {
            let message = format!("`{key}` does not go with the steps of this probe");
            let fix = "a probe is a command, an HTTP server or JSON-RPC: split it in two";
            return Err(Mistake::new(span, message, fix));
        }
        if has_http {
            return HttpProbe::parse(self, passes_port, validator).map(ProbeKind::Http);
        }
        if let Some((key, span)) = first_given([
            ("port", span_of(&self.port).filter(|_| self.ready.is_none())),
            ("port-pattern", span_of(&self.port_pattern)),
            ("app-port", span_of(&self.app_port)),
            ("basic-auth", span_of(&self.basic_auth)),
            ("headers", self.headers.values().next().map(Spanned::span)),
        ]) {
            let message = format!("`{key}` is for a server, and this probe sends no request");
            let fix = "add `[[probe.http]]` steps, or remove the key";
            return Err(Mistake::new(span, message, fix));
        }
        if let Some(ready) = &self.ready {
            let port = self.port.as_ref().map(|port| port.get_ref().get());
            return Ready::parse(ready, port, validator).map(ProbeKind::Ready);
        }
        if has_rpc {
            return rpc::parse(&self.rpc, validator).map(ProbeKind::Rpc);
        }
        let stdin = self.stdin.as_ref().map(|text| validator.program_input(text)).transpose()?;
        Ok(ProbeKind::Command(CommandProbe {
            stdin: stdin.unwrap_or_default(),
            exit: self.exit.as_ref().map(|status| *status.get_ref()),
            stdout: self.stdout.as_ref().map(|it| validator.text_expectation(it)).transpose()?,
            stderr: self.stderr.as_ref().map(|it| validator.text_expectation(it)).transpose()?,
        }))
    }

    fn timeout(&self) -> Result<Option<u32>, Mistake> {
        let Some(seconds) = &self.timeout else { return Ok(None) };
        if !(1..=MAX_TIMEOUT).contains(seconds.get_ref()) {
            let fix = format!("give 1 to {MAX_TIMEOUT} seconds");
            return Err(Mistake::new(seconds.span(), "the timeout is out of range", fix));
        }
        Ok(Some(*seconds.get_ref()))
    }
}
