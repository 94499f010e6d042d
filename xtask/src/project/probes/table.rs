//! A `[[probe]]` table as it is written, and its conversion into a `Probe`.

use std::{collections::BTreeMap, num::NonZeroU16, ops::Range};

use serde::Deserialize;
use toml::Spanned;

use super::{
    CommandProbe, MAX_TIMEOUT, ModelScript, Probe, ProbeKind,
    expect::Expect,
    http::{HeadersTable, HttpProbe, HttpStep},
    ready::Ready,
    rpc::{self, RpcStep},
    validator::TextValidator,
    values::{MODEL_HTTPS_URL, PORT},
};
use crate::{
    project::{
        manifest::{CommandName, FileSpec},
        plan::VariableName,
    },
    support::text::{Mistake, nearest},
};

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

/// What a probe's `run` may call the file.
pub fn program_names(file: &FileSpec) -> impl Iterator<Item = &str> {
    std::iter::once(file.name.as_str()).chain(file.commands.iter().map(|name| name.as_str()))
}

impl ProbeTable {
    /// Parses every probe. A root's commands are unknown until locked, so probing checks them.
    pub fn parse_all(
        tables: Vec<ProbeTable>,
        files: &[FileSpec],
        has_root: bool,
    ) -> Result<Vec<Probe>, Mistake> {
        let mut probes: Vec<Probe> = Vec::new();
        for table in tables {
            let span = span_of(&table.name).unwrap_or(table.run.span());
            let probe = table.parse(files, has_root)?;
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

    fn parse(self, files: &[FileSpec], has_root: bool) -> Result<Probe, Mistake> {
        let program = known_program(&self.run, files, has_root)?;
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

/// The first word of `run`, if the bundle may have such a program.
pub fn known_program(
    run: &Spanned<Vec<Spanned<String>>>,
    files: &[FileSpec],
    has_root: bool,
) -> Result<String, Mistake> {
    let program = run.get_ref().first().map_or("", |name| name.get_ref());
    if program.starts_with('/') && !program.contains('\0') {
        return Ok(program.to_owned());
    }
    let mut names: Vec<_> =
        files.iter().filter(|file| !file.data).flat_map(program_names).collect();
    if names.contains(&program) || (has_root && program.parse::<CommandName>().is_ok()) {
        return Ok(program.to_owned());
    }
    names.sort_unstable();
    names.dedup();
    let fix = match nearest(program, names, 1)[..] {
        [name] => {
            format!("give a file's `name` or a command, then each argument: `[\"{name}\", \"-V\"]`")
        }
        _ if has_root => "give a command, then each argument: `[\"git\", \"-v\"]`".to_owned(),
        _ => "add the program as a `[[file]]` first".to_owned(),
    };
    Err(Mistake::new(run.span(), format!("no program is named `{program}`"), fix))
}
