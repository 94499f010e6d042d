//! Mistakes in `[[probe]]` tables that their types do not catch.

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;
use toml::Spanned;

use super::{
    Captures, HttpStep, JsonExpectations, Probe, ProbeKind, Template,
    expect::{Expect, compile},
    values::{BUILT_IN, MODEL_URL, PORT, placeholders, strings},
};
use crate::{
    project::manifest::FileSpec,
    support::text::{Mistake, nearest},
};

pub const MAX_TIMEOUT: u32 = 86_400;

/// A text that may hold placeholders.
pub(super) struct Text<'a> {
    pub text: &'a str,
    span: Range<usize>,
    /// None for a text that is filled before the program starts.
    step: Option<usize>,
}

#[derive(Default)]
struct Texts<'a> {
    all: Vec<Text<'a>>,
    step: Option<usize>,
}

impl<'a> Texts<'a> {
    fn add<T: 'a>(
        &mut self,
        items: impl IntoIterator<Item = &'a Spanned<T>>,
        texts: impl Fn(&'a T) -> Vec<&'a str>,
    ) {
        for item in items {
            let placed = |text| Text { text, span: item.span(), step: self.step };
            self.all.extend(texts(item.get_ref()).into_iter().map(placed));
        }
    }

    fn templates(&mut self, templates: impl IntoIterator<Item = &'a Template>) {
        self.add(templates, |text| vec![text]);
    }

    fn step(&mut self, sent: &'a Option<Spanned<Value>>, json: &'a JsonExpectations) {
        self.add(sent, strings);
        self.add(json.values(), Expect::templates);
    }
}

fn refuse(span: Range<usize>, message: impl ToString, fix: impl ToString) -> Result<(), Mistake> {
    Err(Mistake::new(span, message, fix))
}

fn span_of<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
    value.as_ref().map(Spanned::span)
}

fn check_text_rules(expect: &Option<Spanned<Expect>>) -> Result<(), Mistake> {
    match expect {
        Some(expect) if !expect.get_ref().suits_text() => refuse(
            expect.span(),
            "this is compared with plain text",
            "write the value in quotes; `type` is for `json`",
        ),
        _ => Ok(()),
    }
}

fn check_headers(headers: &BTreeMap<String, Template>) -> Result<(), Mistake> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    for (name, value) in headers {
        if !is_name(name) || value.get_ref().contains(char::is_control) {
            let fix = "name it with letters, digits and `-`, and keep its value on one line";
            return refuse(value.span(), format!("{name:?} is not a valid header"), fix);
        }
    }
    Ok(())
}

impl HttpStep {
    fn judges_body(&self) -> bool {
        self.body.is_some() || self.reads_json()
    }

    fn check(&self) -> Result<(), Mistake> {
        check_headers(&self.headers)?;
        check_text_rules(&self.body)?;
        let (span, status) = (self.request.span(), self.status());
        if !(200..600).contains(&status) {
            let span = span_of(&self.status).unwrap_or(span);
            return refuse(span, format!("no answer has status {status}"), "use 200 to 599");
        }
        let is_empty = status == 204 || self.request.get_ref().method == "HEAD";
        if status < 300 && !is_empty && !self.judges_body() {
            return refuse(
                span,
                "a status alone proves nothing, since many servers answer 200 to any path",
                "add `json`, `body` or `capture`; for an empty answer, `body = \"\"`",
            );
        }
        Ok(())
    }
}

impl Probe {
    pub fn check_all(probes: &[Spanned<Probe>], files: &[FileSpec]) -> Result<(), Mistake> {
        let mut names = Vec::new();
        for probe in probes.iter().map(Spanned::get_ref) {
            probe.check_launch(files)?;
            probe.check_keys_suit_kind()?;
            probe.check_server()?;
            probe.check_steps()?;
            probe.check_placeholders()?;
            let (name, span) = (probe.name(), span_of(&probe.name).unwrap_or(probe.run.span()));
            if name.trim().is_empty() {
                return refuse(span, "the probe's name is empty", "give it one, or remove the key");
            }
            if names.contains(&name) {
                let message = format!("two probes are named `{name}`");
                return refuse(span, message, "give each its own `name`");
            }
            names.push(name);
        }
        Ok(())
    }

    pub(super) fn texts(&self) -> Vec<Text<'_>> {
        let mut texts = Texts::default();
        texts.templates(self.arguments().iter().chain(self.env.values()).chain(&self.stdin));
        texts.add(self.model.iter().map(|model| &model.arguments), strings);
        texts.step = Some(0);
        texts.templates(self.basic_auth.iter().chain(self.headers.values()));
        let result = self.model.iter().map(|model| &model.result);
        texts.add(self.stdout.iter().chain(&self.stderr).chain(result), Expect::templates);
        for (index, step) in self.http.iter().map(Spanned::get_ref).enumerate() {
            texts.step = Some(index);
            texts.add([&step.request], |request| vec![&request.path]);
            texts.templates(step.headers.values());
            texts.add(&step.body, Expect::templates);
            texts.step(&step.send, &step.json);
        }
        for (index, step) in self.rpc.iter().map(Spanned::get_ref).enumerate() {
            texts.step = Some(index);
            texts.step(&step.params, &step.json);
        }
        texts.all
    }

    fn captures(&self) -> impl Iterator<Item = &Captures> {
        let http = self.http.iter().map(|step| &step.get_ref().capture);
        http.chain(self.rpc.iter().map(|step| &step.get_ref().capture))
    }

    fn check_launch(&self, files: &[FileSpec]) -> Result<(), Mistake> {
        let program = self.program();
        let mut names: Vec<_> =
            files.iter().filter(|file| !file.data).map(|file| file.name.as_str()).collect();
        if !names.contains(&program) {
            names.sort_unstable();
            names.dedup();
            let fix = match nearest(program, names, 1)[..] {
                [name] => {
                    format!("give a file's `name`, then each argument: `[\"{name}\", \"-V\"]`")
                }
                _ => "add the program as a `[[file]]` first".to_owned(),
            };
            return refuse(self.run.span(), format!("no program is named `{program}`"), fix);
        }
        for (name, value) in &self.env {
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                let fix = "use letters, digits and `_`, with no digit first";
                return refuse(value.span(), format!("{name:?} cannot name a variable"), fix);
            }
        }
        let mut passed = self.arguments().iter().chain(self.env.values()).chain(&self.stdin);
        if let Some(text) = passed.find(|text| text.get_ref().contains('\0')) {
            return refuse(
                text.span(),
                "a NUL character cannot be passed to a program",
                "remove it",
            );
        }
        match &self.timeout {
            Some(seconds) if !(1..=MAX_TIMEOUT).contains(seconds.get_ref()) => refuse(
                seconds.span(),
                "the timeout is out of range",
                format!("give 1 to {MAX_TIMEOUT} seconds"),
            ),
            _ => Ok(()),
        }
    }

    fn check_keys_suit_kind(&self) -> Result<(), Mistake> {
        for (key, span, kind) in [
            ("rpc", self.rpc.first().map(Spanned::span), ProbeKind::Rpc),
            ("stdin", span_of(&self.stdin), ProbeKind::Command),
            ("exit", span_of(&self.exit), ProbeKind::Command),
            ("stdout", span_of(&self.stdout), ProbeKind::Command),
            ("stderr", span_of(&self.stderr), ProbeKind::Command),
            ("port", span_of(&self.port), ProbeKind::Http),
            ("port-pattern", span_of(&self.port_pattern), ProbeKind::Http),
            ("app-port", span_of(&self.app_port), ProbeKind::Http),
            ("basic-auth", span_of(&self.basic_auth), ProbeKind::Http),
            ("headers", self.headers.values().next().map(Spanned::span), ProbeKind::Http),
        ] {
            let Some(span) = span.filter(|_| kind != self.kind()) else { continue };
            return match kind {
                ProbeKind::Http => refuse(
                    span,
                    format!("`{key}` is for a server, and this probe sends no request"),
                    "add `[[probe.http]]` steps, or remove the key",
                ),
                ProbeKind::Command | ProbeKind::Rpc => refuse(
                    span,
                    format!("`{key}` does not go with the steps of this probe"),
                    "a probe is a command, an HTTP server or JSON-RPC: split it in two",
                ),
            };
        }
        Ok(())
    }

    fn check_server(&self) -> Result<(), Mistake> {
        let Some(first) = self.http.first() else { return Ok(()) };
        check_headers(&self.headers)?;
        if let (Some(port), Some(_)) = (&self.app_port, &self.model) {
            let message = "a server that the app starts cannot be pointed at the scripted model";
            return refuse(port.span(), message, "remove `app-port` from this probe");
        }
        let texts = self.texts();
        let told = (texts.iter().filter(|text| text.step.is_none()))
            .find(|text| placeholders(text.text).any(|name| name == PORT));
        match (&self.port, &self.port_pattern, told) {
            (None, None, None) => refuse(
                first.span(),
                "nothing says which port the server listens on",
                "pass it `{{port}}` in `run` or `env`, or add `port` or `port-pattern`",
            ),
            (Some(_), Some(pattern), _) | (_, Some(pattern), Some(_)) => refuse(
                pattern.span(),
                "the port is already chosen",
                "use `port-pattern` without `port`, and without `{{port}}` in `run` or `env`",
            ),
            (None, Some(pattern), None) => match compile(pattern.get_ref()) {
                Ok(compiled) if compiled.captures_len() == 2 => Ok(()),
                Ok(_) => refuse(
                    pattern.span(),
                    "the pattern needs exactly one group, for the port",
                    r"write it like 'listening on .*:(\d+)'",
                ),
                Err(why) => refuse(pattern.span(), why, "mend the pattern"),
            },
            (_, None, _) => Ok(()),
        }
    }

    fn check_steps(&self) -> Result<(), Mistake> {
        check_text_rules(&self.stdout)?;
        check_text_rules(&self.stderr)?;
        check_text_rules(&self.model.as_ref().map(|model| model.result.clone()))?;
        self.http.iter().try_for_each(|step| step.get_ref().check())?;
        for step in &self.rpc {
            let it = step.get_ref();
            if it.notify && !(it.json.is_empty() && it.capture.is_empty()) {
                let fix = "remove `notify`, or `json` and `capture`";
                return refuse(step.span(), "a notification gets no answer to check", fix);
            }
        }
        match (self.http.first(), self.rpc.first()) {
            (Some(first), _) if !self.http.iter().any(|step| step.get_ref().judges_body()) => {
                let message = "statuses alone do not show that the right server answered";
                refuse(first.span(), message, "give at least one step `json` or `body`")
            }
            (_, Some(first)) if self.rpc.iter().all(|step| step.get_ref().notify) => {
                let message = "notifications alone do not show that the program runs";
                refuse(first.span(), message, "add a step without `notify`")
            }
            _ => Ok(()),
        }
    }

    fn check_placeholders(&self) -> Result<(), Mistake> {
        for (name, pointer) in self.captures().flatten() {
            let is_name = placeholders(&format!("{{{{{name}}}}}")).eq([name]);
            if !is_name || BUILT_IN.contains(&name.as_str()) {
                let fix =
                    format!("use letters, digits and `-_`, and none of {}", BUILT_IN.join(", "));
                return refuse(pointer.span(), format!("a capture cannot be named `{name}`"), fix);
            }
        }
        for Text { text, span, step } in self.texts() {
            let captured = self.captures().take(step.unwrap_or(0)).flat_map(Captures::keys);
            let known: Vec<_> = (BUILT_IN.into_iter())
                .filter(|name| *name != MODEL_URL || self.model.is_some())
                .chain(captured.map(String::as_str))
                .collect();
            if let Some(name) = placeholders(text).find(|name| !known.contains(name)) {
                let fix = match name {
                    MODEL_URL => "add a `[probe.model]` table".to_owned(),
                    _ => format!("capture it in an earlier step, or use {}", known.join(", ")),
                };
                return refuse(span, format!("`{{{{{name}}}}}` has no value here"), fix);
            }
        }
        Ok(())
    }
}
