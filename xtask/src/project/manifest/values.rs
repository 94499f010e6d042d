//! The keys that `[[file]]`, `[[package]]` and `[[folder]]` tables have in common.

use std::{fmt::Display, ops::Range, str::FromStr};

use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::{
    android::names::Abi,
    sources::source::{Source, SourceKind},
    support::{
        finding::{Allowance, Code},
        text::{Mistake, nearest},
    },
};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// Each kind of source, with what a table gives for its key.
pub type SourceValues<'a> = Vec<(SourceKind, Option<&'a Spanned<OneOrMany>>)>;

pub fn at(span: Range<usize>) -> impl Fn(String) -> Mistake {
    move |message| Mistake { span: Some(span.clone()), message, fix: None }
}

fn each<T>(
    values: &Spanned<OneOrMany>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Mistake> {
    let texts = match values.get_ref() {
        OneOrMany::One(text) => std::slice::from_ref(text),
        OneOrMany::Many(texts) => texts,
    };
    if texts.is_empty() {
        return Err(Mistake::new(values.span(), "the list is empty", "give at least one value"));
    }
    texts.iter().map(|text| parse(text).map_err(at(values.span()))).collect()
}

pub fn abis(values: &Spanned<OneOrMany>) -> Result<Vec<Abi>, Mistake> {
    let mut abis = each(values, Abi::from_str)?;
    abis.sort();
    abis.dedup();
    Ok(abis)
}

/// The ABIs that a table serves: its own `abi`, else all of the manifest's.
pub fn own_abis(own: Option<&Spanned<OneOrMany>>, all: &[Abi]) -> Result<Vec<Abi>, Mistake> {
    let Some(own) = own else { return Ok(all.to_vec()) };
    let chosen = abis(own)?;
    match chosen.iter().find(|abi| !all.contains(abi)) {
        None => Ok(chosen),
        Some(abi) => Err(Mistake::new(
            own.span(),
            format!("the manifest does not build for {abi}"),
            "write `abi = [\"arm64-v8a\", \"x86_64\"]` at the top of the manifest",
        )),
    }
}

pub fn allowed(allow: &[Spanned<String>], codes: &[Code]) -> Result<Vec<Allowance>, Mistake> {
    let known = |text: &Spanned<String>| {
        let whole = text.get_ref().as_str();
        // A code has no dot, so a word with one is a plugin's name.
        let (name, plugin) = match whole.split_once(':') {
            Some((name, plugin)) => (Some(name), Some(plugin)),
            None if whole.contains('.') => (None, Some(whole)),
            None => (Some(whole), None),
        };
        let code = |name| {
            codes.iter().copied().find(|code| code.0 == name).ok_or_else(|| {
                let close = nearest(name, codes.iter().map(|code| code.0), 3).join(", ");
                let message = format!("no finding that can be allowed is called `{name}`");
                Mistake::new(text.span(), message, format!("the nearest codes are {close}"))
            })
        };
        // Findings show a plugin as `libapp.so!addon.node`; keep only the part after the `!`.
        let plugin = plugin.and_then(|label| label.rsplit('!').next()).map(str::to_owned);
        Ok(Allowance { code: name.map(code).transpose()?, plugin })
    };
    allow.iter().map(known).collect()
}

/// Normalises a path inside an archive, and fills in `{arch}`.
pub fn member(text: &str, abi: Abi) -> String {
    let path = text.replace('\\', "/");
    path.trim_start_matches("./").trim_start_matches('/').replace("{arch}", abi.arch())
}

fn web_address(text: &str) -> Result<Url, String> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        "this is not an http or https address: percent-encode a password, and use `path` for a local file".to_owned()
    })
}

/// The one source of the `[[table]]` that `name` stands for, with its addresses if it is a `url`.
pub fn source(
    values: SourceValues,
    table: &str,
    name: &Spanned<impl Display>,
) -> Result<(Source, Vec<Url>), Mistake> {
    let mut found = Vec::new();
    for (kind, value) in values {
        let Some(value) = value else { continue };
        let span = value.span();
        if kind == SourceKind::Oci {
            let fix = "name it in an `[image]` table; files and folders then lie over it";
            return Err(Mistake::new(span, format!("a {table} cannot come from an image"), fix));
        } else if kind.takes_addresses() {
            let urls = each(value, web_address)?;
            found.push((span, Source::of_url(&urls[0]), urls));
        } else if let OneOrMany::One(text) = value.get_ref() {
            let source = kind.parse(&text.trim().replace('\\', "/")).map_err(at(span.clone()))?;
            found.push((span, source, Vec::new()));
        } else {
            return Err(Mistake::new(span, format!("`{kind}` takes no list"), "write one string"));
        }
    }
    found.sort_by_key(|(span, ..)| span.start);
    let subject = name.get_ref();
    let mut found = found.into_iter();
    match (found.next(), found.next()) {
        (Some((_, source, urls)), None) => Ok((source, urls)),
        (Some((_, first, _)), Some((span, second, _))) => Err(Mistake::new(
            span,
            format!("{subject} has two sources, `{}` and `{}`", first.kind(), second.kind()),
            format!("keep one; a second {table} needs a `[[{table}]]` line of its own"),
        )),
        (None, _) => Err(Mistake::new(
            name.span(),
            format!("{subject} has no source"),
            format!("add one of {}", SourceKind::choices(|kind| format!("`{kind}`"))),
        )),
    }
}
