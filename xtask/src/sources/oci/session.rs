//! Logs in to one repository of a registry, once the registry asks for that.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

use regex::Regex;
use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::{
    credentials::{self, Secret},
    spec::Reference,
};
use crate::support::{
    error::{Error, Result},
    events::Events,
    http::{Http, HttpRequest, Location, Login, is_loopback},
};

pub struct Session {
    image: Reference,
    events: Arc<dyn Events>,
    /// The user's login and where it is kept, looked up at the first challenge.
    login: OnceLock<Result<Option<(Secret, String)>>>,
    authorization: Mutex<Option<String>>,
}

/// The parameters of the Bearer challenge in a WWW-Authenticate header, if it has one.
fn bearer_parameters(challenge: &str) -> Option<HashMap<String, String>> {
    let pattern = |text| Regex::new(text).expect("a valid pattern");
    let start = pattern(r"(?i)(^|,) *bearer ").find(challenge)?.end();
    let mut parameters = HashMap::new();
    for found in pattern(r#"([A-Za-z_]+) *= *("[^"]*"|[^ ,]*)"#).captures_iter(&challenge[start..])
    {
        let value = found[2].trim_matches('"').to_owned();
        parameters.entry(found[1].to_lowercase()).or_insert(value);
    }
    Some(parameters)
}

/// The token service's address. Without TLS, it and its registry must both be on this machine.
fn token_service(realm: Option<&String>, registry: &Url) -> Result<Url> {
    let is_safe = |url: &Url| {
        url.scheme() == "https"
            || url.scheme() == "http" && is_loopback(url) && is_loopback(registry)
    };
    realm.and_then(|realm| Url::parse(realm).ok()).filter(is_safe).ok_or_else(|| {
        Error::unavailable("the registry names no token service that has TLS")
            .hint("tell the registry's administrator")
    })
}

impl Session {
    pub fn new(image: Reference, events: Arc<dyn Events>) -> Session {
        Session { image, events, login: OnceLock::new(), authorization: Mutex::default() }
    }

    fn current(&self) -> MutexGuard<'_, Option<String>> {
        self.authorization.lock().expect("no thread panics with the lock")
    }

    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.image.address().origin()
    }

    /// The Authorization header for `url`.
    pub fn authorization(&self, url: &Url) -> Option<String> {
        self.current().clone().filter(|_| self.is_registry(url))
    }

    fn token(
        &self,
        http: &Http,
        challenge: &HashMap<String, String>,
        secret: Option<&Secret>,
    ) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            token: Option<String>,
            access_token: Option<String>,
        }
        let mut url = token_service(challenge.get("realm"), &self.image.address())?;
        let own_scope = format!("repository:{}:pull", self.image.repository());
        let mut fields = vec![("scope", challenge.get("scope").unwrap_or(&own_scope).as_str())];
        fields.extend(challenge.get("service").map(|service| ("service", service.as_str())));
        let mut form = None;
        if let Some(Secret::Identity(token)) = secret {
            fields.extend([("grant_type", "refresh_token"), ("client_id", "jnipack")]);
            fields.push(("refresh_token", token));
            form =
                Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish());
        } else {
            url.query_pairs_mut().extend_pairs(fields);
        }
        let service = url.origin();
        let credentials = &|to: &Url| match secret {
            Some(Secret::Basic(pair)) if to.origin() == service => Some(format!("Basic {pair}")),
            _ => None,
        };
        let location = Location::Web(url);
        let request = HttpRequest {
            credentials,
            login: Some(&TokenLogin(self)),
            form: form.as_deref(),
            ..HttpRequest::new(&location)
        };
        // That the service is missing says nothing of the image.
        let (json, _) = http.document(&request).map_err(|error| {
            if error.is_gone() { Error::unavailable(error.message) } else { error }
        })?;
        let answer = serde_json::from_slice::<Answer>(&json).ok();
        let mut tokens = answer.into_iter().flat_map(|it| [it.token, it.access_token]).flatten();
        tokens
            .find(|token| !token.is_empty())
            .ok_or_else(|| Error::unavailable(format!("{location} gave no token")))
    }
}

impl Login for Session {
    fn answer(&self, http: &Http, url: &Url, challenge: &str, sent: Option<&str>) -> Result<bool> {
        if !self.is_registry(url) {
            return Ok(false);
        }
        // The lock is held throughout, so that parallel downloads share one new token.
        let mut current = self.current();
        if current.as_deref() != sent {
            return Ok(true);
        }
        let login = self.login.get_or_init(|| credentials::find(&self.image, &*self.events));
        let secret = login.as_ref().map_err(Error::clone)?.as_ref().map(|(secret, _)| secret);
        *current = Some(match (bearer_parameters(challenge), secret) {
            (_, Some(Secret::Token(token))) => format!("Bearer {token}"),
            (Some(bearer), _) => format!("Bearer {}", self.token(http, &bearer, secret)?),
            (None, Some(Secret::Basic(pair))) => format!("Basic {pair}"),
            (None, _) => return Ok(false),
        });
        Ok(true)
    }

    fn advice(&self) -> String {
        let host = self.image.host();
        let fix = format!(
            "check the image's name, and run `docker login {host}` or `podman login {host}`"
        );
        match self.login.get() {
            Some(Ok(Some((_, place)))) => format!("the login from {place} is not enough: {fix}"),
            _ => fix,
        }
    }
}

/// The login at the token service, whose refusal is final.
struct TokenLogin<'a>(&'a Session);

impl Login for TokenLogin<'_> {
    fn answer(&self, _: &Http, _: &Url, _: &str, _: Option<&str>) -> Result<bool> {
        Ok(false)
    }

    fn advice(&self) -> String {
        self.0.advice()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_service_has_tls_unless_all_is_on_this_machine() {
        for (registry, realm, is_taken) in [
            ("https://a.test", "https://b.test/token", true),
            ("https://a.test", "http://a.test/token", false),
            ("https://a.test", "http://localhost/token", false),
            ("http://localhost", "http://a.test/token", false),
            ("http://localhost", "http://127.0.0.1:2/token", true),
            ("http://localhost", "file:///token", false),
        ] {
            let service = token_service(Some(&realm.to_owned()), &registry.parse().unwrap());
            assert_eq!(service.is_ok(), is_taken, "{registry} {realm}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 32, ..crate::support::seeded() })]
        #[test]
        fn a_quoted_value_is_taken_whole(scope in "[a-c:,= é]{0,12}") {
            let header = format!(r#"Basic realm="x", Bearer Realm=r,scope="{scope}",service="s""#);
            let found = bearer_parameters(&header).unwrap();
            assert_eq!([&found["realm"], &found["scope"], &found["service"]], ["r", &scope, "s"]);
            assert!(bearer_parameters(&scope).is_none());
        }
    }
}
