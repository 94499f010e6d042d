//! Third-party notices: each file's licence, where its source code is, and the licences' texts.

use std::collections::BTreeMap;

use super::{Changes, Component, ReleasedApk};
use crate::report::render::escape::{code, prose};

/// What a notice lacks that its reader is owed, as a sentence for the one who releases.
pub fn gap(component: &Component) -> Option<String> {
    let name = &component.staged.name;
    let Some(license) = component.license() else {
        return Some(format!("{name} has no known licence: give it a `license` in the manifest"));
    };
    let written = license.written;
    if license.texts().is_empty() && component.notice.is_none() {
        return Some(format!(
            "the licence of {name}, `{written}`, is not on SPDX's list, so the notices lack its \
             text: give it a `license` or a `notice` in the manifest"
        ));
    }
    (license.asks_for_source() && component.source_code.is_none())
        .then(|| format!("{name} is under {written}: say where its source is with `source-code`"))
}

fn location(text: String) -> String {
    match url::Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => format!("<{url}>"),
        _ => prose(&text),
    }
}

fn notice(component: &Component) -> String {
    let unknown = || "not stated".to_owned();
    let changes = match component.changes {
        Changes::Interpreter(path) => {
            format!("renamed, and its ELF interpreter set to {}", code(&path.to_string()))
        }
        Changes::None => "none".to_owned(),
        Changes::Renamed => "none but the file's name".to_owned(),
    };
    let facts = [
        ("Version", component.version.map(prose)),
        ("Licence", Some(component.license().map_or_else(unknown, |it| code(it.written)))),
        ("Source code", Some(component.source_code.clone().map_or_else(unknown, location))),
        ("Taken from", Some(code(&component.purl))),
        ("Changes", Some(changes)),
        (
            "Notice",
            component.notice.map(|it| prose(&it.split_whitespace().collect::<Vec<_>>().join(" "))),
        ),
    ];
    let line = |(label, fact): (&str, Option<String>)| Some(format!("- {label}: {}\n", fact?));
    let facts: String = facts.into_iter().filter_map(line).collect();
    format!("\n## {}\n\n{facts}", code(&component.path_in_apk()))
}

pub fn render(app: &ReleasedApk, components: &[Component]) -> String {
    let licenses = components.iter().filter_map(Component::license);
    let texts: BTreeMap<_, _> = licenses.flat_map(|license| license.texts()).collect();
    let text = |(name, text): (&str, &str)| {
        format!("\n### {}\n\n~~~~~~~~text\n{}\n~~~~~~~~\n", code(name), text.trim_end())
    };
    let mut page = format!(
        "# Third-party notices\n\n{} contains these programs and libraries, each under its own \
         licence.\n",
        code(&app.title())
    );
    page.extend(components.iter().map(notice));
    if !texts.is_empty() {
        page += "\n## Licence texts\n\nAs SPDX lists them. Each file's source code names its \
                 copyright holders.\n";
        page.extend(texts.into_iter().map(text));
    }
    page
}
