//! Validates a probe's texts in the order of their use, so that every placeholder has a value.

use std::{collections::BTreeSet, ops::Range};

use serde_json::Value;
use toml::Spanned;

use super::{
    ProbeText,
    expect::{CaptureTable, Expect, JsonTable},
    values::{BUILT_IN, MODEL_HTTPS_URL, MODEL_URL, placeholders, strings},
};
use crate::support::text::Mistake;

pub struct TextValidator {
    /// The built-in names, then what the steps so far have captured.
    known: Vec<String>,
    pub used: BTreeSet<String>,
    /// Only a probe has a model, and steps that capture.
    is_probe: bool,
}

impl TextValidator {
    pub fn new(has_model: bool) -> TextValidator {
        let known = BUILT_IN
            .into_iter()
            .filter(|name| has_model || ![MODEL_URL, MODEL_HTTPS_URL].contains(name));
        TextValidator {
            known: known.map(str::to_owned).collect(),
            used: BTreeSet::new(),
            is_probe: true,
        }
    }

    /// For texts that are no probe's.
    pub fn knowing(names: &[&str]) -> TextValidator {
        let known = names.iter().map(|name| name.to_string()).collect();
        TextValidator { known, used: BTreeSet::new(), is_probe: false }
    }

    pub fn check(&mut self, texts: &[&str], span: Range<usize>) -> Result<(), Mistake> {
        for name in texts.iter().flat_map(|text| placeholders(text)) {
            if !self.known.iter().any(|known| known == name) {
                let fix = match name {
                    _ if !self.is_probe => format!(
                        "use {}, or write four opening braces for two",
                        self.known.join(", ")
                    ),
                    MODEL_URL | MODEL_HTTPS_URL => "add a `[probe.model]` table".to_owned(),
                    _ => format!("capture it in an earlier step, or use {}", self.known.join(", ")),
                };
                return Err(Mistake::new(span, format!("`{{{{{name}}}}}` has no value here"), fix));
            }
            self.used.insert(name.to_owned());
        }
        Ok(())
    }

    pub fn text(&mut self, text: &Spanned<String>) -> Result<ProbeText, Mistake> {
        self.check(&[text.get_ref()], text.span())?;
        Ok(text.get_ref().clone())
    }

    pub fn json(&mut self, value: &Spanned<Value>) -> Result<(), Mistake> {
        self.check(&strings(value.get_ref()), value.span())
    }

    /// Validates an argument, a variable's value or stdin.
    pub fn program_input(&mut self, text: &Spanned<String>) -> Result<ProbeText, Mistake> {
        if text.get_ref().contains('\0') {
            let message = "a NUL character cannot be passed to a program";
            return Err(Mistake::new(text.span(), message, "remove it"));
        }
        self.text(text)
    }

    pub fn text_expectation(&mut self, expect: &Spanned<Expect>) -> Result<Expect, Mistake> {
        if !expect.get_ref().suits_text() {
            let fix = "write the value in quotes; `type` is for `json`";
            return Err(Mistake::new(expect.span(), "this is compared with plain text", fix));
        }
        self.check(&expect.get_ref().templates(), expect.span())?;
        Ok(expect.get_ref().clone())
    }

    /// Validates `json` and `capture`. Call it last in a step: it defines the captured names.
    pub fn json_checks(&mut self, json: &JsonTable, capture: &CaptureTable) -> Result<(), Mistake> {
        for expect in json.values() {
            self.check(&expect.get_ref().templates(), expect.span())?;
        }
        for (name, pointer) in capture {
            let is_name = placeholders(&format!("{{{{{name}}}}}")).eq([name]);
            if !is_name || BUILT_IN.contains(&name.as_str()) {
                let message = format!("a capture cannot be named `{name}`");
                let fix =
                    format!("use letters, digits and `-_`, and none of {}", BUILT_IN.join(", "));
                return Err(Mistake::new(pointer.span(), message, fix));
            }
            self.known.push(name.clone());
        }
        Ok(())
    }
}
