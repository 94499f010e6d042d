//! The text that a plan is made of.

use std::{fmt, str::FromStr};

/// What the placeholders stand for at one site.
#[derive(Clone, Copy, Default)]
pub struct Folders<'a> {
    pub libs: &'a str,
    pub home: &'a str,
    pub tmp: &'a str,
    pub links: &'a str,
    /// What the starter shows to programs as `/`.
    pub root: &'a str,
    /// The DNS forwarder's port on loopback, or 0 if there is none.
    pub dns: u16,
    pub uid: u32,
    pub gid: u32,
}

/// Text in which each field of `Folders`, such as `{libs}`, stands for its value. Other braces are text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template(pub(super) String);

impl Template {
    /// Others' text, in which nothing is a placeholder. Only a launcher that knows of images can fill it in.
    pub(super) fn literal(text: &str) -> Template {
        Template(text.replace('{', "{left-brace}"))
    }

    /// Fills in the placeholders in one pass, so that a folder's own name is never taken for one.
    pub fn fill(&self, folders: &Folders) -> String {
        let Folders { libs, home, tmp, links, root, dns, uid, gid } = *folders;
        let known = [
            ("libs}", libs),
            ("home}", home),
            ("tmp}", tmp),
            ("links}", links),
            ("root}", root),
            ("left-brace}", "{"),
            ("dns}", &dns.to_string()),
            ("uid}", &uid.to_string()),
            ("gid}", &gid.to_string()),
        ];
        let mut pieces = self.0.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let found = known.iter().find_map(|(name, to)| Some((*to, piece.strip_prefix(name)?)));
            filled.extend(<[&str; 2]>::from(found.unwrap_or(("{", piece))));
        }
        filled
    }
}

impl FromStr for Template {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('\0') {
            return Err("a NUL character cannot be passed to a program: remove it");
        }
        Ok(Template(text.to_owned()))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(Template);

/// A name that a shell can export.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableName(pub(super) String);

impl FromStr for VariableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !text.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!(
                "{text:?} cannot name a variable: use letters, digits and `_`, with no digit first"
            ));
        }
        Ok(VariableName(text.to_owned()))
    }
}

impl fmt::Display for VariableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(VariableName);

#[test]
fn only_the_placeholders_are_filled_in_and_only_once() {
    let folders = Folders {
        libs: "/l",
        home: "/{tmp}",
        tmp: "/t",
        links: "/k",
        root: "/r",
        dns: 53,
        uid: 7,
        gid: 8,
    };
    let text =
        Template(r#"{home}:{libs}{links} {"a":{tmp}} {other} {root} {dns} {uid}:{gid} {"#.into());
    assert_eq!(text.fill(&folders), r#"/{tmp}:/l/k {"a":/t} {other} /r 53 7:8 {"#);
    for text in [&text.0, "{left-brace}", "{{{home}}}"] {
        assert_eq!(Template::literal(text).fill(&folders), text);
    }
}
