//! The logins that Podman and Docker keep. No error and no notice quotes one.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use super::spec::{DOCKER_HUB, Reference, canonical_host};
use crate::{
    sources::source::is_segment,
    support::{
        error::{Error, Result},
        events::Events,
        files,
        text::one_line,
    },
};

/// What Docker calls Docker Hub when it keeps a login.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

#[derive(Clone)]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum Secret {
    /// A user and a password, encoded for Basic authentication.
    Basic(String),
    /// What the token service exchanges for a token.
    Identity(String),
    /// What the registry takes as it is.
    Token(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuthFile {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
    registrytoken: String,
}

fn basic(user: &str, password: &str) -> Secret {
    Secret::Basic(BASE64_STANDARD.encode(format!("{user}:{password}")))
}

impl Entry {
    fn secret(&self) -> Option<Secret> {
        let given = |text: &String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        (given(&self.registrytoken).map(Secret::Token))
            .or(given(&self.identitytoken).map(Secret::Identity))
            .or(given(&self.auth).map(Secret::Basic))
            .or(given(&self.username).map(|user| basic(&user, &self.password)))
    }
}

/// The files in Podman's order, which ends with Docker's.
fn auth_files() -> impl Iterator<Item = PathBuf> {
    let set = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let in_home = |name| Some(std::env::home_dir()?.join(name));
    let podman = |folder: PathBuf| folder.join("containers/auth.json");
    let runtime = set("XDG_RUNTIME_DIR").map(podman);
    #[cfg(target_os = "linux")]
    let runtime = runtime.or_else(|| {
        let user = rustix::process::getuid().as_raw();
        Some(PathBuf::from(format!("/run/containers/{user}/auth.json"))).filter(|it| it.is_file())
    });
    let config = set("XDG_CONFIG_HOME").or_else(|| in_home(".config")).map(podman);
    let docker = set("DOCKER_CONFIG").or_else(|| in_home(".docker"));
    [set("REGISTRY_AUTH_FILE"), runtime, config, docker.map(|it| it.join("config.json"))]
        .into_iter()
        .flatten()
}

/// The values whose key is the image's host or one of its namespaces, the most exact first.
fn matching<'a, T>(values: &'a Option<BTreeMap<String, T>>, image: &Reference) -> Vec<&'a T> {
    let repository = image.repository() + "/";
    let exactness = |key: &str| {
        let (has_scheme, rest) = key.split_once("://").map_or((false, key), |(_, it)| (true, it));
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        // After a scheme, the path is the interface's version.
        let namespace = if has_scheme { "" } else { path.trim_end_matches('/') };
        let holds_it = namespace.is_empty() || repository.starts_with(&format!("{namespace}/"));
        (canonical_host(host) == image.host() && holds_it).then_some((namespace.len(), !has_scheme))
    };
    let found = values.iter().flatten().filter_map(|(key, value)| Some((exactness(key)?, value)));
    BTreeMap::from_iter(found).into_values().rev().collect()
}

/// Runs `docker-credential-NAME get`. Its output may hold a secret, so it is never shown.
fn ask_helper(name: &str, host: &str) -> Result<Option<Secret>, &'static str> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let program = which::which(format!("docker-credential-{name}")).ok();
    let mut command = Command::new(program.filter(|_| is_segment(name)).ok_or("is not on PATH")?);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| "cannot be started")?;
    let server = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
    child.stdin.take().expect("it is piped").write_all(server.as_bytes()).ok();
    let output = child.wait_with_output().map_err(|_| "failed")?;
    if !output.status.success() {
        let has_none = output.stdout.starts_with(b"credentials not found");
        return if has_none { Ok(None) } else { Err("failed") };
    }
    let Answer { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| "gave no login")?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => None,
        "<token>" => Some(Secret::Identity(secret)),
        user => Some(basic(user, &secret)),
    })
}

impl AuthFile {
    fn read(path: &Path) -> Result<AuthFile> {
        let Some(text) = files::read_text(path)?.filter(|it| !it.trim().is_empty()) else {
            return Ok(AuthFile::default());
        };
        serde_json::from_str(&text).map_err(|error| {
            let message = format!("{} has a mistake in line {}", path.display(), error.line());
            Error::usage(message).hint("correct it, or delete it and log in again")
        })
    }

    fn own_secret(&self, image: &Reference) -> Option<Secret> {
        matching(&self.auths, image).into_iter().find_map(Entry::secret)
    }
}

/// The login for an image, and where it is kept. A helper that fails gets only a notice, since the
/// image may be public.
pub fn find(image: &Reference, events: &dyn Events) -> Result<Option<(Secret, String)>> {
    for path in auth_files() {
        let file = AuthFile::read(&path)?;
        let helper = matching(&file.cred_helpers, image).first().copied();
        if let Some(name) = helper.or(file.creds_store.as_ref()).filter(|it| !it.is_empty()) {
            let program = format!("docker-credential-{}", one_line(name));
            match ask_helper(name, &image.host()) {
                Ok(Some(secret)) => return Ok(Some((secret, program))),
                Ok(None) => {}
                Err(cause) => {
                    events.notice(&format!("{program}, which {} names, {cause}", path.display()));
                }
            }
        }
        if let Some(secret) = file.own_secret(image) {
            return Ok(Some((secret, path.display().to_string())));
        }
    }
    Ok(None)
}

#[test]
fn a_login_serves_only_its_host_and_namespace() {
    let file: AuthFile = serde_json::from_str(
        r#"{"auths": {"https://index.docker.io/v1/": {"auth": "hub"}, "a.test": {"auth": "host"},
        "a.test/team": {"auth": "team"}, "a.test/team/empty": {}, "b.test:5000": {"auth": "port"}}}"#,
    )
    .unwrap();
    for (image, expected) in [
        ("nginx", Some("hub")),
        ("a.test/app", Some("host")),
        ("a.test/team/empty", Some("team")),
        ("a.test/teams/app", Some("host")),
        ("a.test:5000/app", None),
        ("sub.a.test/app", None),
        ("b.test/app", None),
        ("b.test:5000/app", Some("port")),
    ] {
        let expected = expected.map(|it| Secret::Basic(it.into()));
        assert_eq!(file.own_secret(&image.parse().unwrap()), expected, "{image}");
    }
}
