//! The manifest's `[app]` table: the app that shows a program.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{
    plan::VariableName,
    probes::{
        ProbeText, Programs, TextValidator,
        ready::FirstPage,
        values::{HOME, LIBS, PASSWORD, PORT, TMP},
    },
};
use crate::{android::manifest::PackageName, support::text::Mistake};

/// Ports are private, so it need only differ from those that the app's own programs like to take.
const DEFAULT_PORT: u16 = 24601;
/// Android lets no app listen below these.
const APP_PORTS: RangeInclusive<u16> = 1024..=65535;
/// Google Play's limit.
const VERSION_CODES: RangeInclusive<u32> = 1..=2_100_000_000;
/// The starter's limit.
const MAX_OPEN_PORTS: usize = 32;
const MAX_LABEL: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Web,
    Terminal,
}

#[derive(Debug, Clone)]
pub struct App {
    pub id: PackageName,
    /// The path of a PNG file.
    pub icon: Option<String>,
    pub version: Option<String>,
    pub version_code: u32,
    pub settings: AppSettings,
}

/// What the app's classes read, as an asset.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct AppSettings {
    format: u32,
    pub name: String,
    pub view: View,
    pub run: Vec<ProbeText>,
    pub env: BTreeMap<VariableName, ProbeText>,
    /// Where the program's server listens.
    port: u16,
    path: String,
    basic_auth: Option<ProbeText>,
    open_ports: Vec<u16>,
    pub storage: bool,
    pub lan: bool,
    pub wake_lock: bool,
}

impl AppSettings {
    /// None unless a probe can ask for it. Only the app's private ports can be below 1024.
    pub fn first_page(&self) -> Option<FirstPage> {
        let (port, path, basic_auth) = (self.port, self.path.clone(), self.basic_auth.clone());
        let is_probed = self.view == View::Web && APP_PORTS.contains(&port);
        is_probed.then_some(FirstPage { port, path, basic_auth })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AppTable {
    id: PackageName,
    name: Spanned<String>,
    icon: Option<String>,
    version: Option<Spanned<String>>,
    version_code: Option<Spanned<u32>>,
    view: Spanned<View>,
    run: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    env: BTreeMap<VariableName, Spanned<String>>,
    port: Option<Spanned<u16>>,
    path: Option<Spanned<String>>,
    basic_auth: Option<Spanned<String>>,
    #[serde(default)]
    open_ports: Vec<Spanned<u16>>,
    #[serde(default)]
    storage: bool,
    #[serde(default)]
    lan: bool,
    #[serde(default)]
    wake_lock: bool,
}

/// A text that Android shows on one line.
fn label(text: &Spanned<String>, key: &str) -> Result<String, Mistake> {
    let fault = match text.get_ref() {
        it if it.trim().is_empty() => "is empty",
        it if it.contains(char::is_control) => "holds a line break or another control character",
        it if it.chars().count() > MAX_LABEL => "is too long",
        it => return Ok(it.clone()),
    };
    let fix = format!("give one line of up to {MAX_LABEL} characters");
    Err(Mistake::new(text.span(), format!("the app's {key} {fault}"), fix))
}

fn within<T: Copy + PartialOrd + std::fmt::Display>(
    number: &Spanned<T>,
    range: RangeInclusive<T>,
    message: &str,
) -> Result<T, Mistake> {
    let fix = || format!("give a number from {} to {}", range.start(), range.end());
    let value = Some(*number.get_ref()).filter(|it| range.contains(it));
    value.ok_or_else(|| Mistake::new(number.span(), message, fix()))
}

impl AppTable {
    /// Refuses the keys of a web view where they would do nothing, or could not work.
    fn check_view(&self, passes_port: bool) -> Result<(), Mistake> {
        let (port, path) = (self.port.as_ref(), self.path.as_ref());
        if *self.view.get_ref() == View::Terminal {
            let spans = [port.map(Spanned::span), path.map(Spanned::span)];
            let span = spans.into_iter().chain([self.basic_auth.as_ref().map(Spanned::span)]);
            return span.flatten().next().map_or(Ok(()), |span| {
                let fix = "remove it, or write `view = \"web\"`";
                Err(Mistake::new(span, "a terminal shows no server, so this key does nothing", fix))
            });
        }
        if port.is_none() && !passes_port {
            let fix = "pass \"{{port}}\" in `run` or `env`, or give the program's own port: `port = 3000`";
            let message = "the app cannot know where the program's server listens";
            return Err(Mistake::new(self.run.span(), message, fix));
        }
        let is_path = |it: &str| it.starts_with('/') && !it.contains(char::is_control);
        if let Some(path) = path.filter(|it| !is_path(it.get_ref())) {
            let fix = "start it with `/`, as in `path = \"/lab\"`";
            return Err(Mistake::new(path.span(), "this is no path on the program's server", fix));
        }
        match self.basic_auth.as_ref().filter(|it| !it.get_ref().contains(':')) {
            // The message has no span, since the line may hold a password.
            Some(_) => Err(Mistake {
                span: None,
                message: "the app's `basic-auth` has no `:`".into(),
                fix: Some("write it as \"user:{{password}}\"".into()),
            }),
            None => Ok(()),
        }
    }

    pub fn parse(self, programs: &Programs) -> Result<App, Mistake> {
        let program = programs.first_word(&self.run)?;
        let mut texts = TextValidator::knowing(&[PORT, PASSWORD, HOME, TMP, LIBS]);
        let run = self.run.get_ref().iter().map(|word| texts.program_input(word));
        let mut run = run.collect::<Result<Vec<_>, _>>()?;
        run[0] = program;
        let mut env = BTreeMap::new();
        for (name, value) in &self.env {
            env.insert(name.clone(), texts.program_input(value)?);
        }
        self.check_view(texts.used.contains(PORT))?;
        let port = self.port.as_ref().map(|it| within(it, 1..=65535, "no server has this port"));
        let open = |port| within(port, APP_PORTS, "Android lets no app listen on this port");
        if let Some(port) = self.open_ports.get(MAX_OPEN_PORTS) {
            let fix = format!("open at most {MAX_OPEN_PORTS}");
            return Err(Mistake::new(port.span(), "too many ports are open", fix));
        }
        let code = |code| within(code, VERSION_CODES, "the version code is out of range");
        let settings = AppSettings {
            format: 1,
            name: label(&self.name, "name")?,
            view: self.view.into_inner(),
            run,
            env,
            port: port.transpose()?.unwrap_or(DEFAULT_PORT),
            path: self.path.map_or("/".into(), Spanned::into_inner),
            basic_auth: self.basic_auth.as_ref().map(|it| texts.program_input(it)).transpose()?,
            open_ports: self.open_ports.iter().map(open).collect::<Result<_, _>>()?,
            storage: self.storage,
            lan: self.lan,
            wake_lock: self.wake_lock,
        };
        Ok(App {
            id: self.id,
            icon: self.icon,
            version: self.version.as_ref().map(|it| label(it, "version")).transpose()?,
            version_code: self.version_code.as_ref().map_or(Ok(1), code)?,
            settings,
        })
    }
}
