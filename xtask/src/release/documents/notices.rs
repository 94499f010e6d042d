//! Third-party notices: each file's licence, where its source code is, and the licences' texts.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Component, ReleasedApk,
    copyright::{self, COMMON_LICENSES},
    credit::Credit,
    license::License,
    root::ShippedRoot,
};
use crate::report::render::escape::{code, prose};

/// What the notices lack for one file or folder, if anything. `has_text` means that a notice or a
/// copyright file supplies the licence's text.
fn gap(name: &str, license: Option<License>, has_text: bool, has_source: bool) -> Option<String> {
    let Some(license) = license else {
        return Some(format!("{name} has no known licence: give it a `license` in the manifest"));
    };
    let written = license.written;
    if license.texts().is_empty() && !has_text {
        return Some(format!(
            "the licence of {name}, `{written}`, is not on SPDX's list, so the notices lack its \
             text: give it a `license` or a `notice` in the manifest"
        ));
    }
    (license.asks_for_source() && !has_source)
        .then(|| format!("{name} is under {written}: say where its source is with `source-code`"))
}

/// What the notices should have but lack, as sentences for the person who releases.
pub fn gaps(components: &[Component], roots: &[ShippedRoot]) -> Vec<String> {
    let of_file = |file: &Component| {
        let name = file.file.name();
        let has_text = file.credit.notice.is_some() || file.license_file.is_some();
        gap(name, file.credit.license(), has_text, file.credit.source_code.is_some())
    };
    let mut gaps: Vec<_> = components.iter().filter_map(of_file).collect();
    let mut textless = BTreeSet::new();
    for Entry { name, credit, copyright, is_folder, .. } in distinct(roots) {
        let has_text = credit.notice.is_some() || copyright.is_some();
        if is_folder {
            gaps.extend(gap(name, credit.license(), has_text, credit.source_code.is_some()));
        } else if !has_text && credit.license().is_none_or(|license| license.texts().is_empty()) {
            textless.insert(name);
        }
    }
    if !textless.is_empty() {
        gaps.push(format!(
            "the notices lack the licence texts of these packages, which have neither a copyright \
             file nor a licence on SPDX's list: {}",
            Vec::from_iter(textless).join(", ")
        ));
    }
    gaps
}

/// A package, a folder, an image, or a package inside an image.
struct Entry<'a> {
    root: &'a ShippedRoot<'a>,
    name: &'a str,
    credit: &'a Credit<'a>,
    copyright: Option<&'a str>,
    /// Whether the manifest is what states its licence.
    is_folder: bool,
    is_from_distribution: bool,
}

fn entries<'a>(root: &'a ShippedRoot) -> impl Iterator<Item = Entry<'a>> {
    let own = root.packages.iter().map(move |package| Entry {
        root,
        name: package.name(),
        credit: &package.credit,
        copyright: root.copyright(package),
        is_folder: package.recorded.is_folder(),
        is_from_distribution: package.pin.is_from_distribution(),
    });
    own.chain(root.in_image.iter().map(move |(package, credit)| Entry {
        root,
        name: &package.name,
        credit,
        copyright: root.text(package.copyright.as_ref()),
        is_folder: false,
        is_from_distribution: true,
    }))
}

/// Each package once, however many ABIs have it.
fn distinct<'a>(roots: &'a [ShippedRoot]) -> Vec<Entry<'a>> {
    let mut seen = BTreeSet::new();
    let is_new = |entry: &Entry<'a>| {
        let folder_source = (!entry.is_from_distribution).then_some(&entry.credit.purl);
        seen.insert((entry.name, entry.credit.version, folder_source, entry.copyright))
    };
    roots.iter().flat_map(entries).filter(is_new).collect()
}

/// Wraps `text` in a code fence that none of its lines can close.
fn verbatim(text: &str) -> String {
    let longest = text.split(|c| c != '~').map(str::len).max().unwrap_or(0);
    let fence = "~".repeat((longest + 1).max(8));
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

/// The facts of a file, a package or a folder. `license` stands in for one that is not stated.
fn fact_list(credit: &Credit, license: Option<&str>, changes: Option<&str>) -> String {
    let stated = |fact: Option<String>| fact.or_else(|| Some("not stated".to_owned()));
    let one_line = |text: &str| prose(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let facts = [
        ("Version", credit.version.map(prose)),
        ("Licence", stated(credit.license.map(code).or(license.map(Into::into)))),
        ("Source code", stated(credit.source_code.clone().map(location))),
        ("Taken from", Some(code(&credit.purl))),
        ("Changes", changes.map(Into::into)),
        ("Notice", credit.notice.map(one_line)),
    ];
    let line = |(label, fact): (&str, Option<String>)| Some(format!("- {label}: {}\n", fact?));
    facts.into_iter().filter_map(line).collect()
}

fn location(text: String) -> String {
    match url::Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => format!("<{url}>"),
        _ => prose(&text),
    }
}

fn notice(component: &Component) -> String {
    let facts = fact_list(&component.credit, None, Some(&component.changes));
    let text = component.license_file.as_ref().map(|text| format!("\n{}", verbatim(text)));
    format!("\n## {}\n\n{facts}{}", code(&component.path_in_apk()), text.unwrap_or_default())
}

/// Packages from one source have one copyright file, which is printed under the first of them.
fn package_notices(roots: &[ShippedRoot]) -> String {
    let mut page = "\n## Packages and folders\n\nTheir ELF files are renamed, and the rest is \
                    packed into archives. Manuals, documentation and translations may be left \
                    out.\n"
        .to_owned();
    let mut printed = BTreeMap::new();
    for Entry { name, credit, copyright, .. } in distinct(roots) {
        let license = copyright.map(|_| "as its copyright file says");
        let facts = fact_list(credit, license, None);
        page += &format!("\n### {}\n\n{facts}", code(name));
        let Some(text) = copyright else { continue };
        if let Some(&earlier) = printed.get(text) {
            page += &format!("- Copyright file: the same as that of {}\n", code(earlier));
        } else {
            printed.insert(text, name);
            page += &format!("\n{}", verbatim(text));
        }
    }
    page
}

pub fn render(app: &ReleasedApk, components: &[Component], roots: &[ShippedRoot]) -> String {
    let packages = distinct(roots);
    let licenses = (components.iter().filter_map(|it| it.credit.license()))
        .chain(packages.iter().filter_map(|package| package.credit.license()));
    let texts: BTreeMap<_, _> = licenses.flat_map(|license| license.texts()).collect();
    let mut cited = BTreeMap::new();
    for Entry { root, copyright, .. } in packages {
        for name in copyright::cited(copyright.unwrap_or_default()) {
            cited.extend(
                root.common_license(name).map(|text| (format!("{COMMON_LICENSES}{name}"), text)),
            );
        }
    }
    let section = |name: &str, text: &str| format!("\n### {}\n\n{}", code(name), verbatim(text));
    let mut page = format!(
        "# Third-party notices\n\n{} contains these programs and libraries, each under its own \
         licence.\n",
        code(&app.title())
    );
    page.extend(components.iter().map(notice));
    if !roots.is_empty() {
        page += &package_notices(roots);
    }
    if !texts.is_empty() {
        page += "\n## Licence texts\n\nAs SPDX lists them. Each file's source code names its \
                 copyright holders.\n";
        page.extend(texts.into_iter().map(|(name, text)| section(name, text)));
    }
    if !cited.is_empty() {
        page += "\n## Licence texts that copyright files cite\n\nDebian's copy where the app has \
                 it, else SPDX's.\n";
        page.extend(cited.iter().map(|(path, text)| section(path, text)));
    }
    page
}
