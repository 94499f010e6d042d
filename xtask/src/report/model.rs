//! The size report: its model, which is also its JSON file, and what is written from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    budgets::{self, Spending},
    compare::Comparison,
    render::escape,
};
use crate::{
    android::names::{Abi, LibName, RuntimeName},
    project::budget::Budgets,
    sources::source::Source,
    support::{
        digest::Sha256,
        error::{Error, Result, newer_format},
    },
};

const FORMAT: u32 = 1;
/// How many of a group's entries, or of a payload's files, a report names.
const LARGEST: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SizeReport {
    /// Not `format`, which `--json` uses for its envelope around the same fields.
    report_format: u32,
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub files: Vec<File>,
    /// None for a staged folder.
    pub apk: Option<Apk>,
    pub totals: Totals,
    #[serde(skip_deserializing)]
    pub comparison: Option<Comparison>,
    #[serde(skip_deserializing)]
    pub budgets: Vec<Spending>,
}

/// One of the bundle's files. Bytes that neither the record nor the lock knows have no origin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub name: LibName,
    pub abi: Abi,
    pub version: Option<String>,
    pub origin: Option<Source>,
    pub sha256: Sha256,
    pub size: u64,
    pub apk_size: u64,
    /// Of the download size, from 0 to 1. `Report::new` sets it.
    pub share: f64,
    pub inside: Option<Inside>,
}

/// What a big program is made of. The four sizes add up to its size.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inside {
    pub code: u64,
    pub data: u64,
    pub bun_payload: u64,
    /// Symbols, debug information and padding.
    pub other: u64,
    /// The payload's largest files, and every one that is dead weight.
    pub embedded: Vec<Embedded>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Embedded {
    pub name: String,
    pub size: u64,
    /// Why it can never load, such as `glibc build`.
    pub dead_weight: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Apk {
    pub package: String,
    pub version: Option<String>,
    pub size: u64,
    /// Whether Android keeps a second, unpacked copy of the libraries.
    pub extracts_libraries: bool,
    /// Every byte of the APK that is not one of the bundle's files.
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub kind: Kind,
    pub size: u64,
    pub apk_size: u64,
    /// The largest; for libraries, all of them.
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub size: u64,
    pub apk_size: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Libraries,
    Dex,
    Resources,
    Assets,
    Other,
    /// Zip headers, alignment and signatures.
    Packaging,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub disk: u64,
    pub download: u64,
    pub install: u64,
}

/// Sizes may come from a damaged file, so adding them must not overflow.
pub fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}

pub fn share(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64).min(1.0)
}

impl Kind {
    pub fn of(path: &str) -> Kind {
        match path.split_once('/') {
            Some(("lib", rest)) if rest.contains('/') => Kind::Libraries,
            Some(("res", _)) => Kind::Resources,
            Some(("assets", _)) => Kind::Assets,
            None if path == "resources.arsc" => Kind::Resources,
            None if path.ends_with(".dex") => Kind::Dex,
            _ => Kind::Other,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Kind::Libraries => "Other libraries",
            Kind::Dex => "Dex",
            Kind::Resources => "Resources",
            Kind::Assets => "Assets",
            Kind::Other => "Other entries",
            Kind::Packaging => "Headers and signatures",
        }
    }
}

impl Group {
    /// Sorts `entries` into groups. What they leave of `bytes` is packaging.
    pub fn all(entries: Vec<Entry>, bytes: u64) -> Vec<Group> {
        let packaging = bytes.saturating_sub(sum(entries.iter().map(|entry| entry.apk_size)));
        let mut kinds = BTreeMap::<Kind, Vec<Entry>>::new();
        for entry in entries {
            kinds.entry(Kind::of(&entry.path)).or_default().push(entry);
        }
        let group = |(kind, mut entries): (Kind, Vec<Entry>)| {
            let size = sum(entries.iter().map(|entry| entry.size));
            let apk_size = sum(entries.iter().map(|entry| entry.apk_size));
            entries.sort_by(|a, b| (b.apk_size, &a.path).cmp(&(a.apk_size, &b.path)));
            if kind != Kind::Libraries {
                entries.truncate(LARGEST);
            }
            Group { kind, size, apk_size, entries }
        };
        let packaging =
            Group { kind: Kind::Packaging, size: 0, apk_size: packaging, entries: Vec::new() };
        kinds.into_iter().map(group).chain([packaging]).collect()
    }
}

impl Embedded {
    /// The ones that a report names, largest first.
    pub fn notable(mut all: Vec<Embedded>) -> Vec<Embedded> {
        all.sort_by(|a, b| (b.size, &a.name).cmp(&(a.size, &b.name)));
        let named =
            |(rank, file): &(usize, Embedded)| *rank < LARGEST || file.dead_weight.is_some();
        all.into_iter().enumerate().filter(named).map(|(_, file)| file).collect()
    }
}

impl Inside {
    pub fn dead_weight(&self) -> u64 {
        sum(self.embedded.iter().filter(|file| file.dead_weight.is_some()).map(|file| file.size))
    }

    /// The payload comes last, so that its files can follow it.
    pub fn parts(&self) -> [(&'static str, u64); 4] {
        [
            ("Code", self.code),
            ("Data", self.data),
            ("Symbols and padding", self.other),
            ("Bun payload", self.bun_payload),
        ]
    }
}

impl Apk {
    pub fn libraries(&self) -> impl Iterator<Item = &Entry> {
        let groups = self.groups.iter().filter(|group| group.kind == Kind::Libraries);
        groups.flat_map(|group| &group.entries)
    }
}

impl Totals {
    /// Without an APK, these are what the bundle adds to one.
    pub fn of(files: &[File], apk: Option<&Apk>) -> Totals {
        let download = apk.map_or_else(|| sum(files.iter().map(|it| it.apk_size)), |apk| apk.size);
        let ours = files.iter().map(|file| (file.abi.as_str(), file.size));
        let theirs = (apk.into_iter().flat_map(Apk::libraries))
            .map(|entry| (entry.path.split('/').nth(1).unwrap_or_default(), entry.size));
        let mut by_abi = BTreeMap::<&str, Vec<u64>>::new();
        for (abi, size) in ours.chain(theirs) {
            by_abi.entry(abi).or_default().push(size);
        }
        // A device extracts the libraries of one ABI.
        let extracted = by_abi.into_values().map(sum).max();
        let extracted = extracted.filter(|_| apk.is_none_or(|apk| apk.extracts_libraries));
        Totals {
            disk: sum(files.iter().map(|file| file.size)),
            download,
            install: download.saturating_add(extracted.unwrap_or(0)),
        }
    }
}

impl SizeReport {
    pub fn new(
        manifest: String,
        runtime: Option<RuntimeName>,
        mut files: Vec<File>,
        apk: Option<Apk>,
    ) -> SizeReport {
        let totals = Totals::of(&files, apk.as_ref());
        files.sort_by(|a, b| (a.abi, b.size, &a.name).cmp(&(b.abi, a.size, &b.name)));
        for file in &mut files {
            file.share = (share(file.apk_size, totals.download) * 1e6).round() / 1e6;
        }
        let (comparison, budgets) = (None, Vec::new());
        SizeReport {
            report_format: FORMAT,
            manifest,
            runtime,
            files,
            apk,
            totals,
            comparison,
            budgets,
        }
    }

    /// Adds the comparison and the budgets. The verdict on the budgets is the caller's to give.
    pub fn assess(&mut self, baseline: Option<&SizeReport>, budgets: &Budgets) {
        self.comparison = baseline.map(|baseline| Comparison::new(baseline, self));
        self.budgets = budgets::spending(self, budgets);
    }

    /// Opens `report --format json`, `report --json` and `release --json`.
    pub fn parse(label: &str, text: &str) -> Result<SizeReport> {
        let unfit = |why: String| {
            Error::usage(format!("{label} is not a size report: {why}"))
                .hint("give an APK, a release's folder, or the output of `report --format json`")
        };
        let document: serde_json::Value = serde_json::from_str(text)
            .map_err(|error| unfit(format!("it is not JSON ({error})")))?;
        let fields = document.get("report").unwrap_or(&document);
        match u32::deserialize(&fields["report_format"]) {
            Ok(FORMAT) => SizeReport::deserialize(fields).map_err(|error| unfit(error.to_string())),
            Ok(format) => Err(newer_format(label, format)),
            Err(_) => Err(unfit("it has no number `report_format`".to_owned())),
        }
    }

    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self);
        escape::json(&json.expect("a report holds only strings and numbers")) + "\n"
    }

    /// A file's name, with its ABI where the name alone would not say which file it is.
    pub fn label(&self, file: &File) -> String {
        match self.files.iter().all(|other| other.abi == file.abi) {
            true => file.name.to_string(),
            false => format!("{}/{}", file.abi, file.name),
        }
    }
}
