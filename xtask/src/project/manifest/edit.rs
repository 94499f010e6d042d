//! Changes a manifest's text and keeps its comments and layout.

use std::collections::BTreeSet;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, RawString, Table, Value, value};
use url::Url;

use super::{
    FileSpec, Manifest, Request,
    patterns::Patterns,
    root::{Folder, FolderSpec, ImageSettings, PackageSpec},
    trim::TrimEntry,
};
use crate::{
    android::names::{Abi, RuntimeName},
    checks::listing::RootPath,
    sources::source::Source,
};

/// Marks a table whose header `Editor::text` drops. toml_edit would drop the comments above it too.
const REMOVED: &str = "jnipack-removed";

pub struct Editor(DocumentMut);

/// A table, by its place in its list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum TablePlace {
    File(Option<RuntimeName>, usize),
    Runtime(usize),
    Package(usize),
    Folder(usize),
    Image,
    Probe { at: usize, keep_as_comment: bool },
}

#[derive(Clone, Copy)]
pub enum Output {
    Stdout,
    Stderr,
}

/// A probe that runs a command and checks what it prints.
pub struct NewProbe {
    pub name: Option<String>,
    pub run: Vec<String>,
    pub env: Option<(&'static str, &'static str)>,
    pub output: Output,
    /// Each rule of the expectation, and its text.
    pub rules: Vec<(&'static str, String)>,
    pub optional: bool,
}

/// What shows that a server has started.
pub enum Readiness {
    /// It accepts a connection at this port.
    Port(u16),
    /// This command succeeds beside it.
    Command(Vec<String>),
}

fn table_of<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn length(list: &Item) -> usize {
    (0..).take_while(|at| list.get(at).is_some()).count()
}

/// Adds to a list of tables, whether that is written `[[key]]` or `key = [{ … }]`.
fn push(list: &mut Item, table: Table) {
    match list {
        Item::Value(Value::Array(inline)) => inline.push(table.into_inline_table()),
        Item::ArrayOfTables(tables) => tables.push(table),
        absent => *absent = Item::ArrayOfTables(ArrayOfTables::from_iter([table])),
    }
}

/// Sets a value, and keeps the comment beside the old one.
fn replace(item: &mut Item, new: impl Into<Value>) {
    let mut new = new.into();
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(new);
}

fn texts<T: ToString>(values: impl IntoIterator<Item = T>) -> Value {
    Value::Array(values.into_iter().map(|it| it.to_string()).collect::<Array>())
}

fn one_or_many<T: std::fmt::Display>(values: &[T]) -> Value {
    if let [one] = values { one.to_string().into() } else { texts(values) }
}

/// Appends to a list, and starts a new line where one is full. Its earlier lines stay as they are.
fn push_wrapped(list: &mut Array, text: String) {
    const WIDTH: usize = 100;
    let so_far = list.to_string();
    let last_line =
        so_far.trim_end_matches([']', ',', '\n', ' ']).lines().last().unwrap_or_default();
    let starts_line = !so_far.contains('\n')
        || last_line.contains('#')
        || last_line.len() + text.len() + 5 > WIDTH;
    let comment = raw(Some(list.trailing())).trim_end().to_owned();
    let prefix = if starts_line { format!("{comment}\n  ") } else { " ".to_owned() };
    list.push_formatted(Value::from(text).decorated(prefix, ""));
    list.set_trailing("\n");
    list.set_trailing_comma(true);
}

/// A source's key and value in a table.
fn source_entry(source: &Source, urls: &[Url]) -> (&'static str, Value) {
    (source.kind().key(), if urls.is_empty() { source.spec().into() } else { one_or_many(urls) })
}

impl Editor {
    /// `text` has been parsed as a manifest.
    pub fn new(text: &str) -> Editor {
        Editor(text.parse().expect("a manifest is TOML"))
    }

    pub fn text(&self) -> String {
        let removed = format!(r"(?m)(^\r?\n)?^[ \t]*\[.*\n{REMOVED} = true\n");
        let removed = regex::Regex::new(&removed).expect("a valid pattern");
        removed.replace_all(&self.0.to_string(), "").into_owned()
    }

    pub fn set_out(&mut self, folder: &str) {
        self.0["out"] = value(folder);
    }

    pub fn set_working_dir(&mut self, folder: &RootPath) {
        self.0["working-dir"] = value(folder.as_str());
    }

    pub fn remove_working_dir(&mut self) {
        self.0.remove("working-dir");
    }

    pub fn set_debian_mirrors(&mut self, mirrors: &[String]) {
        self.0["debian"].or_insert(toml_edit::table())["mirrors"] = value(texts(mirrors));
    }

    pub fn set_pypi_index(&mut self, index: &str) {
        self.0["pypi"].or_insert(toml_edit::table())["index"] = value(index);
    }

    /// The list that holds a runtime's files, which is added if need be, or the manifest's own.
    fn files(&mut self, runtime: Option<&RuntimeName>) -> &mut Item {
        let Some(runtime) = runtime else { return &mut self.0["file"] };
        let runtimes = &mut self.0["runtime"];
        let is_other = |item: &Item| item["name"].as_str() != Some(runtime.as_str());
        let at = (0..).take_while(|at| runtimes.get(at).is_some_and(is_other)).count();
        if runtimes.get(at).is_none() {
            push(runtimes, Table::from_iter([("name", runtime.as_str())]));
        }
        &mut runtimes[at]["file"]
    }

    /// The list that a table is in, and its index there.
    fn list(&mut self, place: &TablePlace) -> (&mut Item, usize) {
        match *place {
            TablePlace::File(ref runtime, at) => (self.files(runtime.as_ref()), at),
            TablePlace::Runtime(at) => (&mut self.0["runtime"], at),
            TablePlace::Package(at) => (&mut self.0["package"], at),
            TablePlace::Folder(at) => (&mut self.0["folder"], at),
            TablePlace::Probe { at, .. } => (&mut self.0["probe"], at),
            TablePlace::Image => unreachable!("the image's table is in no list"),
        }
    }

    fn table(&mut self, place: &TablePlace) -> &mut Item {
        if *place == TablePlace::Image {
            return &mut self.0["image"];
        }
        let (list, at) = self.list(place);
        &mut list[at]
    }

    /// Replaces one of a table's values, if it has the key.
    pub fn replace(&mut self, place: &TablePlace, key: &str, new: impl Into<Value>) {
        let table = self.table(place).as_table_like_mut().expect("a list holds tables");
        if let Some(item) = table.get_mut(key) {
            replace(item, new);
        }
    }

    pub fn replace_source(&mut self, request: &Request, source: &Source, urls: &[Url]) {
        let (key, value) = source_entry(source, urls);
        self.replace(&request.table(), key, value);
    }

    pub fn set_abis(&mut self, abis: &[Abi]) {
        replace(&mut self.0["abi"], one_or_many(abis));
    }

    /// Adds an ABI. The native files, packages and folders that are there stay with the ABIs that they had.
    pub fn add_abi(&mut self, manifest: &Manifest, abi: Abi) {
        replace(&mut self.0["abi"], texts(manifest.abis.iter().chain([&abi])));
        let files = manifest.files.iter().filter(|file| !file.data).map(Request::table);
        let packages = manifest.packages.iter().map(|it| TablePlace::Package(it.position));
        for place in files.chain(packages).chain(manifest.folders.iter().map(Request::table)) {
            self.table(&place)["abi"].or_insert(value(one_or_many(&manifest.abis)));
        }
    }

    pub fn add_file(&mut self, file: &FileSpec, names_abi: bool) {
        let text = |text: &Option<String>| text.as_deref().map(Value::from);
        let (key, source) = source_entry(&file.source, &file.urls);
        let entries = [
            ("name", Some(file.name.as_str().into())),
            ("abi", names_abi.then(|| file.abi.as_str().into())),
            (key, Some(source)),
            ("member", text(&file.member)),
            ("provides", (!file.provides.is_empty()).then(|| texts(&file.provides))),
            ("commands", (!file.commands.is_empty()).then(|| texts(&file.commands))),
            ("version", text(&file.version)),
            ("license", text(&file.license)),
            ("source-code", text(&file.source_code)),
        ];
        push(self.files(file.runtime.as_ref()), table_of(entries));
    }

    pub fn set_min_sdk(&mut self, level: u32) {
        replace(&mut self.0["min-sdk"], i64::from(level));
    }

    /// `abis` is empty for all of the manifest's.
    pub fn add_package(&mut self, package: &PackageSpec, abis: &[Abi]) {
        let name = package.request.package.to_string();
        let (key, name) = name.split_once(':').expect("a package starts with its distribution");
        let table = table_of([
            (key, Some(name.into())),
            ("abi", (!abis.is_empty()).then(|| one_or_many(abis))),
        ]);
        let position = self.0.get("package").map_or(0, length);
        push(&mut self.0["package"], table);
        self.set_contents(&PackageSpec { position, ..package.clone() });
    }

    /// Writes what a package excludes and includes, where it has any.
    pub fn set_contents(&mut self, package: &PackageSpec) {
        let table = &mut self.0["package"][package.position];
        if !package.request.exclude.is_empty() {
            replace(&mut table["exclude"], texts(&package.request.exclude));
        }
        if !package.include.is_empty() {
            let extras = package.include.iter().map(|extra| format!("{extra:?}").to_lowercase());
            replace(&mut table["include"], texts(extras));
        }
    }

    /// `abis` is empty for all of the manifest's.
    pub fn add_folder(&mut self, folder: &FolderSpec, abis: &[Abi]) {
        let (key, source) = source_entry(&folder.source, &folder.urls);
        let commands = folder.commands.iter().map(|(command, path)| {
            let below = path.as_str().strip_prefix(&format!("{}/", folder.at));
            (command.as_str(), below.unwrap_or("."))
        });
        let table = table_of([
            (key, Some(source)),
            ("abi", (!abis.is_empty()).then(|| one_or_many(abis))),
            ("member", folder.member.as_deref().map(Value::from)),
            ("at", Some(folder.at.as_str().into())),
            ("commands", (!folder.commands.is_empty()).then(|| commands.collect())),
        ]);
        push(&mut self.0["folder"], table);
        self.set_lists(length(&self.0["folder"]) - 1, folder);
    }

    /// Writes the lists of the folder at `position`, where they have entries.
    pub fn set_lists(&mut self, position: usize, folder: &Folder) {
        let Patterns { include, exclude } = &folder.patterns;
        let [include, exclude] =
            [include, exclude].map(|it| Vec::from_iter(it.iter().map(ToString::to_string)));
        let lists = [
            ("dependencies", &folder.dependencies),
            ("without", &folder.without),
            ("include", &include),
            ("exclude", &exclude),
        ];
        for (key, list) in lists {
            if !list.is_empty() {
                replace(&mut self.0["folder"][position][key], texts(list));
            }
        }
    }

    /// Writes the `[image]` table, and keeps its other keys. `abis` is empty for all of the manifest's.
    pub fn set_image(
        &mut self,
        source: &Source,
        settings: &ImageSettings,
        patterns: &Patterns,
        abis: &[Abi],
    ) {
        let table = self.0["image"].or_insert(toml_edit::table());
        table["oci"].or_insert(value(source.spec()));
        if abis.is_empty() {
            table.as_table_like_mut().and_then(|it| it.remove("abi"));
        } else {
            replace(&mut table["abi"], one_or_many(abis));
        }
        // Written even where it is the default, so that another `oci` does not rename it.
        table["command"].or_insert(value(settings.command.as_str()));
        for (low, real) in &settings.ports {
            let ports = table["ports"].or_insert(value(toml_edit::InlineTable::new()));
            ports[&low.to_string()].or_insert(value(i64::from(*real)));
        }
        if !patterns.exclude.is_empty() {
            replace(&mut table["exclude"], texts(&patterns.exclude));
        }
    }

    pub fn add_trimmed(&mut self, entry: &TrimEntry) {
        let list = self.trim_list(entry).or_insert(value(Array::new()));
        push_wrapped(
            list.as_array_mut().expect("the manifest has a list there"),
            entry.to_string(),
        );
    }

    pub fn remove_trimmed(&mut self, entry: &TrimEntry) {
        let list = self.trim_list(entry);
        let is_it = |item: &Value| {
            let text = item.as_str().unwrap_or_default();
            text == entry.to_string() || text.parse().is_ok_and(|it| TrimEntry::Path(it) == *entry)
        };
        while let Some(at) = list.as_array().and_then(|items| items.iter().position(is_it)) {
            remove(list, at, "");
        }
        let table = self.0["trim"].as_table_like_mut().expect("the manifest has a table there");
        let is_bare = |list: &Item| list.to_string().chars().all(|c| "[], \r\n".contains(c));
        let bare = Vec::from_iter(
            table.iter().filter(|(_, list)| is_bare(list)).map(|(key, _)| key.to_owned()),
        );
        bare.iter().for_each(|key| drop(table.remove(key)));
        if table.is_empty() {
            self.remove_table("trim", |_| String::new());
        }
    }

    fn trim_list(&mut self, entry: &TrimEntry) -> &mut Item {
        let table = self.0["trim"].or_insert(toml_edit::table());
        match entry {
            TrimEntry::Package(_) => &mut table["packages"],
            TrimEntry::Path(_) => &mut table["paths"],
        }
    }

    pub fn add_ready_probe(&mut self, command: &str, readiness: &Readiness) {
        let (port, ready) = match readiness {
            Readiness::Port(port) => (Some(i64::from(*port).into()), "port".into()),
            Readiness::Command(words) => {
                (None, texts(words.iter().map(|it| it.replace("{{", "{{{{"))))
            }
        };
        let table =
            table_of([("run", Some(texts([command]))), ("port", port), ("ready", Some(ready))]);
        push(&mut self.0["probe"], table);
    }

    pub fn add_probe(&mut self, probe: &NewProbe) {
        let rules = probe.rules.iter().map(|(rule, text)| (*rule, text.as_str()));
        let output = match probe.output {
            Output::Stdout => "stdout",
            Output::Stderr => "stderr",
        };
        let table = table_of([
            ("name", probe.name.as_deref().map(Value::from)),
            ("run", Some(texts(&probe.run))),
            ("env", probe.env.map(|variable| Value::from_iter([variable]))),
            (output, Some(rules.collect())),
            ("optional", probe.optional.then(|| true.into())),
        ]);
        push(&mut self.0["probe"], table);
    }

    /// Takes tables out. The comments above them stay.
    pub fn remove(&mut self, tables: &BTreeSet<TablePlace>) {
        // From the end, so that the places of the others hold.
        for place in tables.iter().rev() {
            if *place == TablePlace::Image {
                self.remove_table("image", |_| String::new());
                continue;
            }
            let (list, at) = self.list(place);
            let is_kept = matches!(place, TablePlace::Probe { keep_as_comment: true, .. });
            let comment = if is_kept { as_comment("probe", &list[at]) } else { String::new() };
            remove(list, at, &comment);
        }
    }

    pub fn turn_app_into_comment(&mut self) {
        self.remove_table("app", |table| {
            let mut alone = DocumentMut::new();
            alone["app"] = Item::Table(table.clone());
            alone["app"].as_table_mut().into_iter().for_each(|it| it.decor_mut().set_prefix(""));
            commented(&alone)
        });
    }

    /// Takes out a table that is in no list, and leaves what `comment` makes of it.
    fn remove_table(&mut self, key: &str, comment: impl FnOnce(&Table) -> String) {
        let Ok(mut table) = std::mem::take(&mut self.0[key]).into_table() else { return };
        let comment = comment(&table);
        leave_comment(&mut table, &comment);
        table.set_dotted(false);
        self.0[key] = Item::Table(table);
    }
}

fn as_comment(key: &str, entry: &Item) -> String {
    let mut document = DocumentMut::new();
    if let Ok(mut table) = entry.clone().into_table() {
        table.decor_mut().set_prefix("");
        push(&mut document[key], table);
    }
    commented(&document)
}

fn commented(document: &DocumentMut) -> String {
    let text = document.to_string();
    text.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n").collect()
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// Leaves `comment` in the entry's place.
fn remove(list: &mut Item, at: usize, comment: &str) {
    if let Some(inline) = list.as_array_mut() {
        let removed = inline.remove(at);
        let kept = format!("{}{comment}", raw(removed.decor().prefix()));
        if kept.contains('#') {
            match inline.get_mut(at) {
                Some(next) => {
                    let prefix = format!("{}{}", kept, raw(next.decor().prefix()));
                    next.decor_mut().set_prefix(prefix);
                }
                None => inline.set_trailing(format!("{kept}{}", raw(Some(inline.trailing())))),
            }
        }
    } else if let Some(table) = list[at].as_table_mut() {
        leave_comment(table, comment);
    }
}

/// Empties a table, and marks it so that `text` leaves only the comments above it.
fn leave_comment(table: &mut Table, comment: &str) {
    let prefix = format!("{}{comment}", raw(table.decor().prefix()));
    table.clear();
    table.decor_mut().set_prefix(prefix);
    table.insert(REMOVED, value(true));
}
