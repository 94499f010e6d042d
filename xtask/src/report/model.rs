//! The size report's types, which are also its JSON file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::packages::Root;
use crate::{
    android::names::{Abi, LibName, RuntimeName},
    checks::listing::RootPath,
    elf::bun::ContentKind,
    project::record::FileOrigin,
    support::{
        digest::Sha256,
        error::{Error, Result, newer_format},
        text::escape_json_controls,
    },
};

const FORMAT: u32 = 1;
/// How many of a group's entries, or of a payload's files, a report names.
pub const LARGEST: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SizeReport {
    /// Not `format`, which `--json` uses for its envelope around the same fields.
    report_format: u32,
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub files: Vec<File>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<Root>,
    /// None for a staged folder.
    pub apk: Option<Apk>,
    pub totals: Totals,
    #[serde(skip_deserializing)]
    pub comparison: Option<Comparison>,
    #[serde(skip_deserializing)]
    pub budgets: Vec<BudgetUsage>,
}

/// One of the bundle's files. Bytes that neither the record nor the lock knows have no origin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub name: LibName,
    pub abi: Abi,
    /// The path that programs see, if the file comes from a package or a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RootPath>,
    pub version: Option<String>,
    pub origin: Option<FileOrigin>,
    pub sha256: Sha256,
    pub size: u64,
    pub apk_size: u64,
    /// The file's part of `SizeReport::packed_size`, from 0 to 1. `SizeReport::new` sets it.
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
    /// The payload by kind of content, largest first. The sizes add up to the payload's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contents: Vec<PayloadContent>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PayloadContent {
    pub kind: ContentKind,
    pub files: usize,
    pub size: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Embedded {
    pub name: String,
    pub size: u64,
    /// Why it can never load, such as `glibc build`.
    pub dead_weight: Option<String>,
    /// The kind and size of the file's own contents, without its source map and bytecode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<PayloadContent>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Apk {
    pub package: String,
    pub version: Option<String>,
    pub size: u64,
    /// For an app bundle: the most that a device downloads of its base module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub play_download: Option<u64>,
    /// Whether Android keeps a second, unpacked copy of the libraries.
    pub extracts_libraries: bool,
    /// Every byte of the APK that is not one of the bundle's files.
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub kind: GroupKind,
    pub size: u64,
    pub apk_size: u64,
    /// The group's largest entries; for libraries, all of them.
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
pub enum GroupKind {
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Comparison {
    pub scope: Compared,
    pub baseline_runtime: Option<RuntimeName>,
    pub before: Totals,
    pub after: Totals,
    /// The changes, the largest effect on the download first.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compared {
    Apk,
    /// Only the bundle's files: one side has no APK, so dex and resources cannot be compared.
    Bundle,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub subject: Subject,
    pub status: ChangeKind,
    pub before: Option<Measurement>,
    pub after: Option<Measurement>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// `abi/name`, whether the library is the bundle's or someone else's.
    File(String),
    /// `abi/name`, or for a folder the ABI and its path.
    Package(String),
    Group(GroupKind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Measurement {
    pub version: Option<String>,
    pub sha256: Option<Sha256>,
    pub size: u64,
    pub apk_size: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct BudgetUsage {
    /// The manifest's key, or a file's name.
    pub budget: String,
    pub limit: u64,
    pub used: u64,
    pub over: u64,
}

/// Adds sizes without overflow, since they may come from a damaged file.
pub fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}

pub fn share(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64).min(1.0)
}

impl GroupKind {
    pub fn of(path: &str) -> GroupKind {
        match path.split_once('/') {
            Some(("lib", rest)) if rest.contains('/') => GroupKind::Libraries,
            Some(("res", _)) => GroupKind::Resources,
            Some(("assets", _)) => GroupKind::Assets,
            Some(("dex", _)) => GroupKind::Dex,
            None if matches!(path, "resources.arsc" | "resources.pb") => GroupKind::Resources,
            None if path.ends_with(".dex") => GroupKind::Dex,
            _ => GroupKind::Other,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            GroupKind::Libraries => "Other libraries",
            GroupKind::Dex => "Dex",
            GroupKind::Resources => "Resources",
            GroupKind::Assets => "Assets",
            GroupKind::Other => "Other entries",
            GroupKind::Packaging => "Headers and signatures",
        }
    }
}

impl Group {
    /// Sorts `entries` into groups. What they leave of `bytes` is packaging.
    pub fn all(entries: Vec<Entry>, bytes: u64) -> Vec<Group> {
        let packaging = bytes.saturating_sub(sum(entries.iter().map(|entry| entry.apk_size)));
        let mut kinds = BTreeMap::<GroupKind, Vec<Entry>>::new();
        for entry in entries {
            kinds.entry(GroupKind::of(&entry.path)).or_default().push(entry);
        }
        let group = |(kind, mut entries): (GroupKind, Vec<Entry>)| {
            let size = sum(entries.iter().map(|entry| entry.size));
            let apk_size = sum(entries.iter().map(|entry| entry.apk_size));
            entries.sort_by(|a, b| (b.apk_size, &a.path).cmp(&(a.apk_size, &b.path)));
            if kind != GroupKind::Libraries {
                entries.truncate(LARGEST);
            }
            Group { kind, size, apk_size, entries }
        };
        let packaging =
            Group { kind: GroupKind::Packaging, size: 0, apk_size: packaging, entries: Vec::new() };
        kinds.into_iter().map(group).chain([packaging]).collect()
    }
}

impl Inside {
    pub fn dead_weight(&self) -> u64 {
        sum(self.embedded.iter().filter(|file| file.dead_weight.is_some()).map(|file| file.size))
    }

    /// The labelled parts. The payload comes last, so that its files can follow it.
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
        let groups = self.groups.iter().filter(|group| group.kind == GroupKind::Libraries);
        groups.flat_map(|group| &group.entries)
    }
}

impl Totals {
    /// Computes the totals. Without an APK, they are what the bundle would add to one.
    pub fn of(files: &[File], roots: &[Root], apk: Option<&Apk>) -> Totals {
        let packed = files.iter().map(|file| file.apk_size).chain(roots.iter().map(Root::apk_size));
        let download = apk.map_or_else(|| sum(packed), |apk| apk.play_download.unwrap_or(apk.size));
        let ours = files.iter().chain(roots.iter().flat_map(Root::files));
        let ours = ours.map(|file| (file.abi.as_str(), file.size));
        let theirs = apk
            .into_iter()
            .flat_map(Apk::libraries)
            .map(|entry| (entry.path.split('/').nth(1).unwrap_or_default(), entry.size));
        let extracted = ours.chain(theirs).filter(|_| apk.is_none_or(|apk| apk.extracts_libraries));
        let unpacked = roots
            .iter()
            .chain(roots.iter().filter(|root| root.is_extracted))
            .map(|root| (root.abi.as_str(), root.archive_size));
        let mut by_abi = BTreeMap::<&str, Vec<u64>>::new();
        for (abi, size) in extracted.chain(unpacked) {
            by_abi.entry(abi).or_default().push(size);
        }
        // A device extracts the libraries, and unpacks the archive, of one ABI.
        let on_device = by_abi.into_values().map(sum).max().unwrap_or(0);
        Totals {
            disk: sum(files.iter().map(|file| file.size).chain(roots.iter().map(Root::size))),
            download,
            install: download.saturating_add(on_device),
        }
    }
}

impl SizeReport {
    pub fn new(
        manifest: String,
        runtime: Option<RuntimeName>,
        mut files: Vec<File>,
        mut roots: Vec<Root>,
        apk: Option<Apk>,
    ) -> SizeReport {
        let totals = Totals::of(&files, &roots, apk.as_ref());
        files.sort_by(|a, b| (a.abi, b.size, &a.name).cmp(&(b.abi, a.size, &b.name)));
        let whole = apk.as_ref().map_or(totals.download, |apk| apk.size);
        let packages = roots.iter_mut().flat_map(|root| &mut root.packages);
        for file in files.iter_mut().chain(packages.flat_map(|package| &mut package.files)) {
            file.share = (share(file.apk_size, whole) * 1e6).round() / 1e6;
        }
        SizeReport {
            report_format: FORMAT,
            manifest,
            runtime,
            files,
            roots,
            apk,
            totals,
            comparison: None,
            budgets: Vec::new(),
        }
    }

    /// Parses the output of `report --format json`, `report --json` or `release --json`.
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
        escape_json_controls(&json.expect("a report holds only strings and numbers")) + "\n"
    }

    /// The sum of the parts' packed sizes. For an app bundle, a device downloads only some of that.
    pub fn packed_size(&self) -> u64 {
        self.apk.as_ref().map_or(self.totals.download, |apk| apk.size)
    }

    pub fn has_several_abis(&self) -> bool {
        self.files.iter().any(|file| file.abi != self.files[0].abi)
    }

    /// A file's name, with its ABI where the name alone would not say which file it is.
    pub fn label(&self, file: &File) -> String {
        let name = file.path.as_ref().map_or(file.name.as_str(), RootPath::as_str);
        if self.has_several_abis() { with_abi(file.abi, name) } else { name.to_owned() }
    }
}

/// `abi/name`, where `name` is a file's name or a path in the root.
pub fn with_abi(abi: Abi, name: &str) -> String {
    format!("{abi}/{}", name.trim_start_matches('/'))
}
