//! Takes credentials out of the addresses in a text, whether or not they are well formed.

use url::{Position, Url};

const HIDDEN: &str = "…";

/// Hides the user, password and query of every address in `text`.
pub fn without_secrets(text: &str) -> String {
    let mut safe = String::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (word, after) = split_word(rest);
        if let Some((scheme, _)) = word.split_once("://") {
            let (address, after) = take_address(&rest[scheme.len() + 3..]);
            safe += &format!("{}://{address}", without_scheme(scheme));
            rest = after;
        } else {
            let separator = after.chars().next().map_or(0, char::len_utf8);
            safe += &without_scheme(word);
            safe += &after[..separator];
            rest = &after[separator..];
        }
    }
    safe
}

/// Splits off the first word. An apostrophe does not end it, since a password may hold one.
fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| c.is_whitespace() || matches!(c, '"' | '`'));
    text.split_at(end.unwrap_or(text.len()))
}

/// What may be shown of the address that follows a `://`, and the text after it.
fn take_address(text: &str) -> (String, &str) {
    let (word, after) = split_word(text);
    let address = word.trim_end_matches(['\'', ',', ']', ')', '>', '.', ';', ':']);
    // Use a made-up scheme, for which the parser adds and drops nothing.
    let parsed = Url::parse(&format!("any://{address}"));
    let authority = word.split(['/', '?', '#']).next().unwrap_or_default();
    // A password with a bare slash, quote or space ends the authority early. Its `@` comes later.
    let line = after.split('\n').next().unwrap_or_default();
    let reach = word.len() + line.len();
    let late_at = text[..reach].rfind('@').filter(|at| *at > authority.len());
    match (parsed, late_at) {
        (parsed, Some(at)) if parsed.is_err() || authority.contains([':', '@']) => {
            let (tail, after) = split_word(&text[at..]);
            let is_in_query = text[..at].contains('?');
            let shown = if is_in_query { "" } else { tail.split('?').next().unwrap_or_default() };
            (format!("{HIDDEN}{shown}"), after)
        }
        (Ok(url), _) => {
            let end = url.query().map_or(Position::AfterFragment, |_| Position::AfterPath);
            (url[Position::BeforeHost..end].to_owned(), &text[address.len()..])
        }
        (Err(_), _) => (HIDDEN.to_owned(), after),
    }
}

/// Hides the secrets in what may be an address without a valid scheme: `me:secret@host/a?token=x`.
fn without_scheme(word: &str) -> String {
    let word = match word.split_once('?') {
        Some((before, query)) if before.contains('/') && query.contains('=') => before,
        _ => word,
    };
    let is_login = |login: &str| {
        let Some((user, _)) = login.trim_start_matches('\'').split_once(':') else { return false };
        let is_path = user.len() < 2 || user.starts_with(['/', '.', '\\']);
        !is_path && !matches!(user, "npm" | "path" | "pkg")
    };
    match word.rsplit_once('@') {
        // An image's digest follows its tag as a host follows a password.
        Some((login, host)) if is_login(login) && !host.starts_with("sha256:") => {
            format!("{HIDDEN}@{host}")
        }
        _ => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_secrets_go() {
        for (text, safe) in [
            (
                r#"u = "https://me:p@ss@a.test/a.tgz?t=x" # why?"#,
                r#"u = "https://a.test/a.tgz" # why?"#,
            ),
            (
                "['http://me:it's@a.test:8/a', 'http://b.test']",
                "['http://a.test:8/a', 'http://b.test']",
            ),
            ("https://me:1/2 3@a.test/a?t=x b", "https://…@a.test/a b"),
            ("https//me:secret@a.test/a?t=x", "…@a.test/a"),
        ] {
            assert_eq!(without_secrets(text), safe);
        }
        for text in [
            "see https://a.test/@a/b#c, or ask me@a.test",
            "npm:@a/b@1.0.0",
            "C:/@a/b",
            "oci:app:1@sha256:0",
        ] {
            assert_eq!(without_secrets(text), text);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::support::seeded())]
        #[test]
        fn no_password_is_left(password in "[Z1/?#@:'\"` %é\\[]{0,8}", host in "(host|host:8|\\[)") {
            let safe = without_secrets(&format!("url = \"https://me:{password}Z@{host}/a?t=Z\""));
            assert!(!safe.contains('Z'), "{safe}");
        }
    }
}
