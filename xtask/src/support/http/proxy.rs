//! The proxy that the environment names for an address, by curl's rules.

use ureq::Proxy;
use url::Url;

use crate::support::error::{Error, Result};

fn variable(name: &str) -> Option<(String, String)> {
    let set = |name: String| {
        let value = std::env::var(&name).ok().filter(|value| !value.is_empty())?;
        Some((name, value))
    };
    set(name.to_owned()).or_else(|| set(name.to_uppercase()))
}

/// The variable that applies to `scheme`, and its value.
pub fn setting(scheme: &str) -> Option<(String, String)> {
    variable(&format!("{scheme}_proxy")).or_else(|| variable("all_proxy"))
}

pub fn parse(name: &str, value: &str) -> Result<Proxy> {
    // The value may hold a password, so neither it nor the parser's words are shown.
    Proxy::new(value).ok().filter(|_| !value.starts_with("socks")).ok_or_else(|| {
        Error::environment(format!("{name} is not the address of an HTTP proxy"))
            .hint("write it as http://host:port, or unset it")
    })
}

fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    no_proxy.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
        let matches = |name: &str| name == domain || name.ends_with(&format!(".{domain}"));
        entry == "*" || matches(host.trim_matches(['[', ']'])) || matches(&with_port)
    })
}

pub fn for_url(url: &Url) -> Result<Option<Proxy>> {
    let exempt = variable("no_proxy").is_some_and(|(_, list)| is_exempt(url, &list));
    setting(url.scheme()).filter(|_| !exempt).map(|(name, value)| parse(&name, &value)).transpose()
}

#[test]
fn no_proxy_matches_whole_labels() {
    let url = Url::parse("https://npm.corp.test/a").unwrap();
    for (list, exempt) in [
        ("*", true),
        ("localhost, corp.test", true),
        (".corp.test", true),
        ("npm.corp.test:443", true),
        ("npm.corp.test:80", false),
        ("orp.test,", false),
    ] {
        assert_eq!(is_exempt(&url, list), exempt, "{list}");
    }
}
