//! The probe that a web `[app]` implies.

use super::{
    Probe, ProbeKind,
    http::Port,
    ready::{FirstPage, Ready},
    values::{self, PORT},
};
use crate::project::{app::AppSettings, manifest::FileSpec};

const NAME: &str = "app";

impl Probe {
    /// Starts a web app's `run`, and asks for its first page. None if one of `written` has this
    /// probe's name, or sends requests to the same server.
    pub fn of_app(app: &AppSettings, written: &[Probe], files: &[FileSpec]) -> Option<Probe> {
        let (program, arguments) = app.run.split_first()?;
        let page = app.first_page()?;
        let texts = arguments.iter().chain(app.env.values()).chain(&page.basic_auth);
        let own = Probe {
            name: NAME.to_owned(),
            program: program.clone(),
            arguments: arguments.to_vec(),
            env: app.env.clone(),
            timeout: None,
            optional: false,
            skip_under_qemu: false,
            needs_filter: false,
            hint: Some(format!(
                "mend the program, correct `run`, `port` or `path` in [app], or write a [[probe]] named `{NAME}` to take this one's place"
            )),
            model: None,
            placeholders: texts
                .flat_map(|text| values::placeholders(text))
                .map(str::to_owned)
                .collect(),
            kind: ProbeKind::Ready(Ready::Page(page.clone())),
        };
        let replaces = |other: &Probe| other.name == NAME || other.covers(&own, &page, files);
        (!written.iter().any(replaces)).then_some(own)
    }

    /// Whether this runs everywhere, starts the server as the app does, and talks to it at the app's port.
    fn covers(&self, app: &Probe, page: &FirstPage, files: &[FileSpec]) -> bool {
        let is_both =
            |file: &FileSpec| file.is_called(&self.program) && file.is_called(&app.program);
        let has_its_port = self.server().is_some_and(|server| match server.port {
            Port::Free => app.uses(PORT),
            Port::Fixed(port) => port == page.port,
            Port::Announced(_) => false,
        });
        has_its_port
            && !(self.optional || self.skip_under_qemu || self.needs_filter)
            && (self.program == app.program || files.iter().any(is_both))
            && self.arguments == app.arguments
            && app.env.iter().all(|(name, value)| self.env.get(name) == Some(value))
    }
}
