//! Finds the signing key and its passwords: in files, in the environment or in the debug keystore.

use std::{
    env,
    io::{BufRead, Read},
    path::{Path, PathBuf},
};

use super::keys::{KeyEntry, SigningKey, new_debug, store};
use crate::support::{
    digest::Content,
    error::{Error, Result},
    events::Events,
    files,
    text::{MAX_TEXT, decode},
    units::human_size,
};

const MAX_PASSWORD: u64 = 4096;
const NEW_DEBUG_KEY: &str = "-storepass android -alias androiddebugkey -keyalg RSA -validity 10000 \
    -dname \"CN=Android Debug,O=Android,C=US\"";

/// A password's source, in apksigner's syntax. It has no `Debug`, so nothing can print it.
#[derive(PartialEq)]
pub enum Password {
    Text(String),
    Variable(String),
    File(PathBuf),
    Stdin,
}

pub enum Signing {
    Unsigned,
    /// The user's Android debug keystore.
    Debug,
    Keystore {
        path: PathBuf,
        password: Password,
        alias: Option<String>,
        key_password: Option<Password>,
    },
    Files {
        key: PathBuf,
        certificate: PathBuf,
        password: Option<Password>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DebugKey {
    Allowed,
    /// For jnipack's own apps, whose users may have no Java to make one with.
    MadeIfMissing,
    /// A debug key is accepted only if given explicitly. The caller checks its fingerprint.
    Pinned,
    Forbidden,
}

impl Password {
    /// The error never repeats `text`, which may be a bare password.
    pub fn parse(text: &str) -> Result<Password> {
        match text.split_once(':') {
            Some(("pass", password)) => Ok(Password::Text(password.to_owned())),
            Some(("env", name)) => Ok(Password::Variable(name.to_owned())),
            Some(("file", path)) => Ok(Password::File(path.into())),
            None if text == "stdin" => Ok(Password::Stdin),
            _ => Err(Error::usage("it does not say where the password is")
                .hint("write env:NAME, file:PATH, pass:PASSWORD or stdin")),
        }
    }

    fn read(&self) -> Result<String> {
        match self {
            Password::Text(password) => Ok(password.clone()),
            Password::Variable(name) => env::var(name).map_err(|_| {
                // `env:$PASSWORD`, an easy slip, puts the password where the name belongs.
                let is_name = name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
                let name = if is_name { name } else { "named after env:" };
                Error::usage(format!("the variable {name} is not set"))
                    .hint("export it, and write its name with no `$`")
            }),
            Password::File(path) => Ok(first_two_lines(path)?.0),
            Password::Stdin => {
                let input = std::io::stdin().lock().take(MAX_PASSWORD + 1);
                let line = input.lines().next().transpose()?.unwrap_or_default();
                if line.len() as u64 > MAX_PASSWORD {
                    return Err(Error::usage(format!(
                        "the password on stdin is over the limit of {MAX_PASSWORD} bytes"
                    ))
                    .hint("end it with a line feed"));
                }
                decode(line.as_bytes())
            }
        }
    }
}

/// A file's first line, and its second if it has one.
fn first_two_lines(path: &Path) -> Result<(String, Option<String>)> {
    let text = decode(&read_small(path)?).map_err(|error| error.about(path.display()))?;
    let mut lines = text.lines().map(str::to_owned);
    Ok((lines.next().unwrap_or_default(), lines.next()))
}

/// Reads the store's and the key's password. If both name one file, each gets a line of it, as in
/// apksigner. That file is read once, since it may be a pipe.
fn read_both(of_store: &Password, of_key: Option<&Password>) -> Result<(String, Option<String>)> {
    match of_store {
        Password::File(path) if of_key == Some(of_store) => first_two_lines(path),
        _ => Ok((of_store.read()?, of_key.map(Password::read).transpose()?)),
    }
}

fn read_small(path: &Path) -> Result<Vec<u8>> {
    // Accept pipes: `<(…)` keeps a secret off the disk.
    let file =
        (!path.is_dir()).then(|| files::open_input(path)).transpose()?.flatten().ok_or_else(
            || {
                let why = if path.is_dir() { "is not a file" } else { "does not exist" };
                Error::usage(format!("{} {why}", path.display())).hint("check the path")
            },
        )?;
    let mut bytes = Vec::new();
    file.take(MAX_TEXT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT {
        let limit = human_size(MAX_TEXT);
        return Err(Error::usage(format!("{} is over {limit}, so it is no key", path.display()))
            .hint("check the path"));
    }
    Ok(bytes)
}

fn from_file(path: &Path, read: impl FnOnce(&[u8]) -> Result<KeyEntry>) -> Result<SigningKey> {
    let bytes = read_small(path)?;
    let key = read(&bytes).and_then(SigningKey::new);
    let mut key = key.map_err(|error| error.about(path.display()))?;
    key.files.push(Content::of(&bytes));
    Ok(key)
}

/// The path where Gradle and Android Studio keep the debug keystore.
fn debug_keystore() -> PathBuf {
    let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let below = |parent: Option<PathBuf>| parent.map(|parent| parent.join(".android"));
    let folder = set("ANDROID_USER_HOME")
        .or_else(|| below(set("ANDROID_PREFS_ROOT").or_else(|| set("ANDROID_SDK_HOME"))))
        .or_else(|| below(set("XDG_CONFIG_HOME")).filter(|folder| folder.is_dir()))
        .or_else(|| below(env::home_dir()));
    folder.unwrap_or_default().join("debug.keystore")
}

fn debug_key(policy: DebugKey, events: &dyn Events) -> Result<SigningKey> {
    let path = debug_keystore();
    let shown = path.display();
    if !path.exists() && policy == DebugKey::MadeIfMissing {
        new_debug::create(&path).map_err(|error| error.about("cannot make a debug keystore"))?;
        events
            .notice(&format!("made the debug keystore {shown}; keep it, to update the app later"));
    }
    if !path.is_file() {
        let message = format!("no key was given, and there is no debug keystore at {shown}");
        return Err(Error::usage(message).hint(format!(
            "pass --ks, --key or --unsigned, or make its folder and run `keytool -genkeypair \
             -keystore \"{shown}\" {NEW_DEBUG_KEY}`"
        )));
    }
    let key = from_file(&path, |bytes| {
        store::from_keystore(bytes, new_debug::PASSWORD, Some(new_debug::ALIAS), None)
    })
    .map_err(|error| error.hint("name a keystore with --ks and --ks-pass"))?;
    events.notice(&format!(
        "no key was given, so the debug key in {shown} signs; a build from another machine cannot \
         update this one"
    ));
    Ok(key)
}

impl Signing {
    /// The files that `load` reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let keys = match self {
            Signing::Unsigned => Vec::new(),
            Signing::Debug => vec![debug_keystore()],
            Signing::Keystore { path, .. } => vec![path.clone()],
            Signing::Files { key, certificate, .. } => vec![key.clone(), certificate.clone()],
        };
        keys.into_iter().chain(self.password_files().cloned()).collect()
    }

    fn password_files(&self) -> impl Iterator<Item = &PathBuf> {
        let passwords = match self {
            Signing::Unsigned | Signing::Debug => [None, None],
            Signing::Keystore { password, key_password, .. } => {
                [Some(password), key_password.as_ref()]
            }
            Signing::Files { password, .. } => [password.as_ref(), None],
        };
        passwords.into_iter().filter_map(|password| match password {
            Some(Password::File(path)) => Some(path),
            _ => None,
        })
    }

    /// Loads the signing key. None for `Unsigned`.
    pub fn load(&self, debug: DebugKey, events: &dyn Events) -> Result<Option<SigningKey>> {
        let Some(mut key) = self.read_key(debug, events)? else { return Ok(None) };
        for path in self.password_files().filter(|path| path.is_file()) {
            key.files.extend(files::content(path)?.filter(|content| content.size > 0));
        }
        Ok(Some(key))
    }

    fn read_key(&self, debug: DebugKey, events: &dyn Events) -> Result<Option<SigningKey>> {
        let no_debug_key = |why: &str| {
            Error::usage(format!(
                "{why}, and a release is never signed with a debug key by default"
            ))
            .hint(
                "pass your release key with --ks and --ks-pass (docs/apk.md says how to make one), or pass --unsigned. If the app has \
                 always shipped with a debug key, pass that key and name it with --cert-sha256",
            )
        };
        let key = match self {
            Signing::Unsigned => return Ok(None),
            Signing::Debug if matches!(debug, DebugKey::Pinned | DebugKey::Forbidden) => {
                return Err(no_debug_key("no key was given"));
            }
            Signing::Debug => debug_key(debug, events)?,
            Signing::Keystore { path, password, alias, key_password } => {
                let (of_store, of_key) = read_both(password, key_password.as_ref())?;
                from_file(path, |bytes| {
                    store::from_keystore(bytes, &of_store, alias.as_deref(), of_key.as_deref())
                })?
            }
            Signing::Files { key, certificate, password } => {
                let password = password.as_ref().map(Password::read).transpose()?;
                let certificates = store::certificates(&read_small(certificate)?);
                from_file(key, |bytes| {
                    Ok(KeyEntry {
                        pkcs8: store::private_key(bytes, password.as_deref())?,
                        certificates,
                    })
                })?
            }
        };
        if debug == DebugKey::Forbidden && key.is_debug() {
            return Err(no_debug_key("the key's certificate is named `Android Debug`"));
        }
        Ok(Some(key))
    }
}
