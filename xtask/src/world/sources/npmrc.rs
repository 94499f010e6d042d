//! The user's npm configuration: which registry serves a package, and with which credentials.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use npmrc_config_rs::{LoadOptions, NpmrcConfig};
use url::Url;

use crate::{
    error::{Error, Result},
    world::http::Location,
};

pub struct Npmrc(NpmrcConfig);

fn from_environment(key: &str) -> Option<String> {
    let wanted = format!("npm_config_{key}");
    let mut variables = std::env::vars_os();
    let (_, value) =
        variables.find(|(name, value)| name.eq_ignore_ascii_case(&wanted) && !value.is_empty())?;
    value.into_string().ok()
}

fn load(options: LoadOptions) -> Result<NpmrcConfig> {
    NpmrcConfig::load_with_options(options).map_err(|error| {
        Error::environment(format!("cannot read npm's configuration: {error}"))
            .hint("mend that .npmrc")
    })
}

impl Npmrc {
    /// The project's `.npmrc` is looked for from `folder` upward.
    pub fn load(folder: &Path) -> Result<Npmrc> {
        let cwd = Some(fs_err::canonicalize(folder)?);
        let user_config = from_environment("userconfig").map(Into::into);
        load(LoadOptions { cwd, user_config, ..LoadOptions::default() }).map(Npmrc)
    }

    /// The registry that npm uses when nothing is configured.
    pub fn public_registry() -> Result<Url> {
        let nothing = LoadOptions {
            skip_project: true,
            skip_user: true,
            skip_global: true,
            ..LoadOptions::default()
        };
        Ok(load(nothing)?.default_registry())
    }

    fn get(&self, key: &str) -> Option<String> {
        // The reader takes a byte order mark for part of the first key.
        let in_files =
            || self.0.get(key).or(self.0.get(&format!("\u{feff}{key}"))).map(str::to_owned);
        from_environment(key).or_else(in_files)
    }

    pub fn registry(&self, package: &str) -> Result<Location> {
        let scoped = package.split_once('/').map(|(scope, _)| format!("{scope}:registry"));
        let mut keys = scoped.into_iter().chain(["registry".to_owned()]);
        let Some((value, key)) = keys.find_map(|key| Some((self.get(&key)?, key))) else {
            return Ok(Location::Web(Npmrc::public_registry()?));
        };
        // A private package must not be asked of the public registry because of a typing mistake.
        value.parse().ok().filter(|_| value.contains("://")).ok_or_else(|| {
            Error::environment(format!("`{key}` in npm's configuration is not an address"))
                .hint("write it as https://host/path/, and check that its variables are set")
        })
    }

    /// The Authorization header for the longest configured prefix of `url`.
    pub fn authorization(&self, url: &Url) -> Option<String> {
        let port: String = url.port().iter().map(|port| format!(":{port}")).collect();
        let key = format!("//{}{port}{}/", url.host_str()?, url.path().trim_end_matches('/'));
        let slashes = key.rmatch_indices('/').map(|(at, _)| at).filter(|at| *at > 1);
        slashes.flat_map(|at| [&key[..=at], &key[..at]]).find_map(|prefix| {
            let field = |name| self.get(&format!("{prefix}:{name}")).filter(|it| !it.is_empty());
            let pair = || {
                let password = BASE64_STANDARD.decode(field("_password")?).ok()?;
                Some(
                    BASE64_STANDARD
                        .encode([field("username")?.as_bytes(), b":", &password].concat()),
                )
            };
            let basic = || Some(format!("Basic {}", field("_auth").or_else(pair)?));
            field("_authToken").map(|token| format!("Bearer {token}")).or_else(basic)
        })
    }
}
