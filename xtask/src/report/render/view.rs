//! A report as titled tables, which the terminal, Markdown and HTML each draw in their own way.

use self::Align::{Left, Right};
use super::{escape, packages};
use crate::{
    project::record::FileOrigin,
    report::model::{
        BudgetUsage, Change, ChangeKind, Compared, Comparison, File, GroupKind, Inside,
        Measurement, SizeReport, Subject, Totals, share,
    },
    support::units::{count, human_size},
};

/// A run of text on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    Words(String),
    /// A name that someone else chose.
    Name(String),
    Strong(String),
}

/// How many of a root's packages get a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Largest,
    All,
}

impl Detail {
    pub fn most_packages(self) -> usize {
        match self {
            Detail::Largest => 25,
            Detail::All => usize::MAX,
        }
    }
}

pub struct Table {
    pub title: Vec<Span>,
    pub columns: &'static [(&'static str, Align)],
    pub rows: Vec<Row>,
    /// Sentences that follow the table.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

pub struct Row {
    pub cells: Vec<Span>,
    /// The length of the row's bar, from 0 to 1.
    pub bar: Option<f64>,
    /// This row details the last row above it that is not nested.
    pub nested: bool,
}

impl Span {
    pub fn text(&self) -> String {
        let (Span::Words(text) | Span::Name(text) | Span::Strong(text)) = self;
        escape::line(text)
    }
}

impl Row {
    pub fn new(cells: impl Into<Vec<Span>>) -> Row {
        Row { cells: cells.into(), bar: None, nested: false }
    }

    /// Ends the row with its share of `whole`.
    pub fn share(mut self, part: u64, whole: u64) -> Row {
        let share = share(part, whole);
        self.cells.push(words(percent(share)));
        Row { bar: Some(share), ..self }
    }

    pub fn nested(self) -> Row {
        Row { nested: true, ..self }
    }
}

pub fn words(text: impl ToString) -> Span {
    Span::Words(text.to_string())
}

pub fn name(text: impl ToString) -> Span {
    Span::Name(text.to_string())
}

pub fn strong(text: impl ToString) -> Span {
    Span::Strong(text.to_string())
}

pub fn size(bytes: u64) -> Span {
    words(human_size(bytes))
}

pub fn blank() -> Span {
    words("")
}

pub fn version(version: Option<&String>) -> Span {
    version.map_or_else(blank, words)
}

/// The package without its version, which has a column of its own.
pub fn origin(origin: &FileOrigin) -> Span {
    match origin {
        FileOrigin::Source(source) => name(format!("{}:{}", source.kind(), source.package_name())),
        FileOrigin::Jnipack => name(origin.to_string()),
    }
}

pub fn percent(share: f64) -> String {
    match share * 100.0 {
        tiny if tiny > 0.0 && tiny < 0.05 => "<0.1%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// `+1.5 MiB (+0.8%)`
fn difference((before, after): (u64, u64)) -> String {
    let sign = if after < before { '-' } else { '+' };
    let bytes = before.abs_diff(after);
    let ratio = bytes as f64 / before as f64;
    match human_size(bytes) {
        _ if bytes == 0 => "0 B".to_owned(),
        amount if before == 0 || after == 0 || ratio < 0.0005 => format!("{sign}{amount}"),
        amount => format!("{sign}{amount} ({sign}{})", percent(ratio)),
    }
}

pub fn title(report: &SizeReport) -> Vec<Span> {
    let app = report.apk.iter().flat_map(|apk| [&apk.package].into_iter().chain(&apk.version));
    let mut title = match app.map(String::as_str).collect::<Vec<_>>().join(" ") {
        app if !app.is_empty() => vec![words("Sizes of "), name(app)],
        // Every project's own manifest has this name.
        _ if report.manifest == "jnipack" => vec![words("Sizes of the bundle")],
        _ => vec![words("Sizes of "), name(&report.manifest)],
    };
    title.extend(report.runtime.iter().flat_map(|it| [words(" with runtime "), name(it)]));
    title
}

/// The two headline figures: a label, the bytes and what they count.
pub fn totals(report: &SizeReport) -> [(&'static str, u64, &'static str); 2] {
    let (download, install) = match &report.apk {
        Some(apk) if apk.play_download.is_some() => (
            "the most that a device gets of the base module from Google Play",
            "that plus what the device extracts and unpacks",
        ),
        None if !report.roots.is_empty() => (
            "what the bundle adds to an APK",
            "that plus the extracted libraries and the unpacked archive",
        ),
        Some(apk) if !report.roots.is_empty() && apk.extracts_libraries => {
            ("the APK", "the APK plus the extracted libraries and the unpacked archive")
        }
        Some(_) if !report.roots.is_empty() => ("the APK", "the APK plus the unpacked archive"),
        None => ("what the bundle adds to an APK", "that plus the extracted libraries"),
        Some(apk) if apk.extracts_libraries => ("the APK", "the APK plus the extracted libraries"),
        Some(_) => ("the APK", "the APK alone, as it does not extract its libraries"),
    };
    [
        ("Download size", report.totals.download, download),
        ("Install size", report.totals.install, install),
    ]
}

pub fn files(report: &SizeReport) -> Table {
    let whole = report.packed_size();
    let file_row = |file: &File| {
        let origin = file.origin.as_ref().map_or_else(blank, origin);
        let label = name(report.label(file));
        let version = version(file.version.as_ref());
        Row::new([label, version, origin, size(file.size), size(file.apk_size)])
            .share(file.apk_size, whole)
    };
    let row = |label, disk: u64, packed| {
        let disk = if disk == 0 { blank() } else { size(disk) };
        Row::new([label, blank(), blank(), disk, size(packed)]).share(packed, whole)
    };
    let mut rows: Vec<_> = report.files.iter().map(file_row).collect();
    for root in &report.roots {
        rows.push(row(words(packages::label(report, root)), root.size(), root.apk_size()));
    }
    if !rows.is_empty() {
        let packed = Totals::of(&report.files, &report.roots, None).download;
        rows.push(Row { bar: None, ..row(strong("Bundle"), report.totals.disk, packed) });
    }
    for group in report.apk.iter().flat_map(|apk| &apk.groups) {
        rows.push(row(words(group.kind.label()), group.size, group.apk_size));
        for entry in group.entries.iter().filter(|_| group.kind == GroupKind::Libraries) {
            let label = name(entry.path.strip_prefix("lib/").unwrap_or(&entry.path));
            rows.push(row(label, entry.size, entry.apk_size).nested());
        }
    }
    let note = |(label, bytes, what)| format!("{label}: {}, {what}.", human_size(bytes));
    Table {
        title: title(report),
        columns: &[
            ("File", Left),
            ("Version", Left),
            ("Origin", Left),
            ("On disk", Right),
            ("In the APK", Right),
            ("Share", Right),
        ],
        rows,
        notes: totals(report).map(note).into(),
    }
}

fn inside(report: &SizeReport, file: &File, inside: &Inside) -> Table {
    let row = |label, note: &str, bytes| {
        Row::new([label, words(note), size(bytes)]).share(bytes, file.size)
    };
    let parts = inside.parts().into_iter().filter(|(_, bytes)| *bytes > 0);
    let mut rows: Vec<_> = parts.map(|(label, bytes)| row(words(label), "", bytes)).collect();
    for content in &inside.contents {
        let files = if content.files == 0 { String::new() } else { count(content.files, "file") };
        rows.push(row(words(content.kind.label()), &files, content.size).nested());
    }
    if !inside.contents.is_empty() && !inside.embedded.is_empty() {
        rows.push(Row::new([words("The payload's largest files"), blank(), blank(), blank()]));
    }
    for embedded in &inside.embedded {
        let note = embedded.dead_weight.as_ref().map(|why| format!("dead weight: {why}"));
        rows.push(row(name(&embedded.name), &note.unwrap_or_default(), embedded.size).nested());
    }
    let dead = Some(inside.dead_weight()).filter(|bytes| *bytes > 0).map(|bytes| {
        format!("Dead weight: {} on disk of native code that can never load.", human_size(bytes))
    });
    Table {
        title: vec![words("Inside "), name(report.label(file))],
        columns: &[("Part", Left), ("", Left), ("On disk", Right), ("Share", Right)],
        rows,
        notes: dead.into_iter().collect(),
    }
}

fn change_row(change: &Change) -> Row {
    let subject = match &change.subject {
        Subject::File(label) | Subject::Package(label) => name(label),
        Subject::Group(kind) => words(kind.label()),
    };
    let status = match change.status {
        ChangeKind::Added => "added",
        ChangeKind::Removed => "removed",
        ChangeKind::Changed => "changed",
    };
    let states = change.before.iter().chain(&change.after);
    let mut versions: Vec<_> = states.filter_map(|state| state.version.as_deref()).collect();
    versions.dedup();
    let moved = |size: fn(&Measurement) -> u64| words(difference(change.sizes(size)));
    let disk = moved(|state| state.size);
    let packed = moved(|state| state.apk_size);
    Row::new([subject, words(status), words(versions.join(" → ")), disk, packed])
}

pub fn changes(report: &SizeReport, detail: Detail) -> Option<Table> {
    let comparison @ Comparison { before, after, .. } = report.comparison.as_ref()?;
    let total = |label, sizes: (u64, u64)| match sizes {
        (before, after) if before == after => format!("{label}: {}, unchanged.", human_size(after)),
        (before, after) => {
            let change = difference(sizes);
            format!("{label}: {} → {}, {change}.", human_size(before), human_size(after))
        }
    };
    let mut notes = vec![
        total("Download size", (before.download, after.download)),
        total("Install size", (before.install, after.install)),
    ];
    if comparison.changes.is_empty() {
        notes.insert(0, "Nothing was added, removed or changed.".to_owned());
    }
    if comparison.scope == Compared::Bundle && report.apk.is_some() {
        notes.push("The baseline has no APK, so only the bundle's files are compared.".to_owned());
    }
    let runtimes = comparison.baseline_runtime.as_ref().zip(report.runtime.as_ref());
    if let Some((before, after)) = runtimes.filter(|(before, after)| before != after) {
        notes.push(format!("The runtime changed from {before} to {after}."));
    }
    let mut rows = Vec::new();
    let mut packages = 0;
    for change in &comparison.changes {
        let is_package = matches!(change.subject, Subject::Package(_));
        packages += usize::from(is_package);
        if !is_package || packages <= detail.most_packages() {
            rows.push(change_row(change));
        }
    }
    if let hidden @ 1.. = comparison.changes.len() - rows.len() {
        let hidden = count(hidden, "package");
        notes.push(format!(
            "Not shown: {hidden} with smaller changes; jnipack report --all lists them."
        ));
    }
    Some(Table {
        title: vec![words("Changes from the baseline")],
        columns: &[
            ("File", Left),
            ("Change", Left),
            ("Version", Left),
            ("On disk", Right),
            ("In the APK", Right),
        ],
        rows,
        notes,
    })
}

fn budgets(usages: &[BudgetUsage]) -> Table {
    let row = |BudgetUsage { budget, limit, used, over }: &BudgetUsage| {
        let outcome = match over {
            0 => words(format!("{} left", human_size(limit - used))),
            _ => strong(format!("over by {}", human_size(*over))),
        };
        Row::new([name(budget), size(*used), size(*limit), outcome])
    };
    Table {
        title: vec![words("Budgets")],
        columns: &[("Budget", Left), ("Used", Right), ("Limit", Right), ("Result", Left)],
        rows: usages.iter().map(row).collect(),
        notes: Vec::new(),
    }
}

pub fn roots(report: &SizeReport, detail: Detail) -> impl Iterator<Item = Table> {
    report.roots.iter().map(move |root| packages::table(report, root, detail))
}

/// All tables: the files, then changes and budgets, then the detail.
pub fn tables(report: &SizeReport, detail: Detail) -> Vec<Table> {
    let mut tables = vec![files(report)];
    tables.extend(changes(report, detail));
    tables.extend((!report.budgets.is_empty()).then(|| budgets(&report.budgets)));
    tables.extend(roots(report, detail));
    let opened = |file: &File| Some(inside(report, file, file.inside.as_ref()?));
    // A package's large libraries would crowd the report, and have no dead weight to show.
    let packaged = report.roots.iter().flat_map(|root| root.files());
    let with_payload = packaged.filter(|file| file.inside.iter().any(|it| it.bun_payload > 0));
    tables.extend(report.files.iter().chain(with_payload).filter_map(opened));
    tables
}

#[test]
fn differences() {
    for (sizes, text) in [
        ((2048, 3072), "+1.0 KiB (+50.0%)"),
        ((1000, 3000), "+2.0 KiB (+200.0%)"),
        ((4096, 3072), "-1.0 KiB (-25.0%)"),
        ((1 << 20, (1 << 20) + 1), "+1 B"),
        ((0, 5), "+5 B"),
        ((5, 0), "-5 B"),
        ((0, 0), "0 B"),
    ] {
        assert_eq!(difference(sizes), text);
    }
}
