//! Points at a mistake in a TOML file.

use std::ops::Range;

use super::secrets::without_secrets;
use crate::support::error::Error;

/// Something wrong at a place in a TOML file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub span: Option<Range<usize>>,
    pub message: String,
    pub fix: Option<String>,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl ToString, fix: impl ToString) -> Self {
        Mistake { span: Some(span), message: message.to_string(), fix: Some(fix.to_string()) }
    }

    /// Quotes the line, as a compiler would.
    pub fn show(self, file: &str, text: &str) -> Error {
        let before = self.span.and_then(|span| text.get(..span.start));
        let cause = without_secrets(&self.message);
        let message = match before {
            None => format!("{file}: {cause}"),
            Some(before) => {
                let number = before.matches('\n').count() + 1;
                let line = text.lines().nth(number - 1).unwrap_or_default();
                let line: String = without_secrets(line).chars().take(160).collect();
                format!("{file}:{number}: {cause}\n{number:>5} | {line}")
            }
        };
        Error { hint: self.fix, ..Error::usage(message) }
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        let span = error.span();
        let message = error.message().trim();
        // serde words it as "unknown field `a`, expected one of `b`, `c`".
        let mut quoted = message.split('`').skip(1).step_by(2);
        let (message, fix) = match (message.starts_with("unknown field"), quoted.next()) {
            (true, Some(key)) => {
                let known: Vec<_> = quoted.collect();
                let list = known.join(", ");
                let close = known
                    .into_iter()
                    .map(|known| (strsim::damerau_levenshtein(known, &key.to_lowercase()), known))
                    .min()
                    .filter(|(distance, _)| *distance <= 2);
                let fix = match close {
                    Some((_, close)) => format!("did you mean `{close}`? The keys here are {list}"),
                    None => format!("remove it, or move it to its table. The keys here are {list}"),
                };
                (format!("unknown key `{key}`"), Some(fix))
            }
            (false, Some(key)) if message.starts_with("missing field") => {
                (format!("the key `{key}` is missing"), Some(format!("add `{key} = …` here")))
            }
            _ => (message.to_owned(), None),
        };
        Mistake { span, message, fix }
    }
}
