//! Text that people edit: decoding it, and pointing at a mistake in it.

mod secrets;

use std::ops::Range;

pub use self::secrets::without_secrets;
use super::error::{Error, Result};

/// Manifests, locks and records are a few kilobytes.
pub const MAX_TEXT: u64 = 4 << 20;

/// UTF-8, or whatever a byte order mark announces.
pub fn decode(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
            Err(Error::usage(format!("line {line} is not UTF-8")).hint("save the file as UTF-8"))
        }
    }
}

/// `text` as `original` was saved: with its encoding, its byte order mark and its line ends.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut text = text.replace("\r\n", "\n");
    if UTF_8.decode(original).0.split('\n').next().is_some_and(|line| line.ends_with('\r')) {
        text = text.replace('\n', "\r\n");
    }
    let body = match encoding {
        it if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        it if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    };
    [&original[..mark], &body].concat()
}

/// Makes others' text safe for a terminal: control characters other than line feeds become escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The candidates that look most like `wanted`, best first.
pub fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let base = |path: &str| path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let wanted_base = base(wanted);
    let mut scored: Vec<_> = (candidates.into_iter())
        .map(|candidate| {
            let likeness = 2.0 * strsim::sorensen_dice(&wanted_base, &base(candidate))
                + strsim::sorensen_dice(wanted, candidate);
            (likeness, candidate)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.into_iter().take(count).map(|(_, candidate)| candidate).collect()
}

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
        let mut fix = self.fix;
        let cause = without_secrets(&self.message);
        let message = match before {
            None => format!("{file}: {cause}"),
            Some(before) => {
                let number = before.matches('\n').count() + 1;
                let line = text.lines().nth(number - 1).unwrap_or_default();
                fix = fix.or_else(|| unseen_cause(line));
                let line: String = without_secrets(line).chars().take(160).collect();
                format!("{file}:{number}: {cause}\n{number:>5} | {line}")
            }
        };
        Error { hint: fix, ..Error::usage(message) }
    }
}

/// What pasting or an editor leaves in a line that looks right.
fn unseen_cause(line: &str) -> Option<String> {
    if line.starts_with("```") {
        return Some("remove the Markdown fence that was pasted with it".into());
    }
    line.chars().find_map(|c| match c {
        '\r' => Some("save the file with LF or CRLF line ends".into()),
        '“' | '”' | '‘' | '’' => Some(format!("write a straight quote in place of {c}")),
        _ if !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')) => Some(
            format!("the line holds U+{:04X}, which is not a plain space: type it again", c as u32),
        ),
        _ => None,
    })
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        let (span, message) = (error.span(), error.message().trim());
        // serde words it as "unknown field `a`, expected one of `b`, `c`".
        let mut quoted = message.split('`').skip(1).step_by(2);
        let (message, fix) = match (message.starts_with("unknown field"), quoted.next()) {
            (true, Some(key)) => {
                let known: Vec<_> = quoted.collect();
                let list = known.join(", ");
                let close = (known.into_iter())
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
