//! From `[[package]]` and `[[folder]]` tables to their specs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Spanned;

use super::{
    CommandName, FileSpec,
    patterns::{Pattern, Patterns},
    place::{downward, folder_place},
    root::{Extra, Folder, FolderSpec, PackageSpec, WHOLE_ARCHIVE, is_archive_source},
    values::{self, OneOrMany, SourceValues},
};
use crate::{
    android::names::Abi,
    checks::listing::RootPath,
    sources::{
        project::PACKAGE_JSON,
        requirement::{PackageRequest, Requirement},
        source::{Source, SourceKind, is_segment, with_source_kinds},
    },
    support::{digest::Sha256, finding::Code, text::Mistake},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageTable {
    debian: Option<Spanned<String>>,
    alpine: Option<Spanned<String>>,
    pypi: Option<Spanned<String>>,
    npm: Option<Spanned<String>>,
    abi: Option<Spanned<OneOrMany>>,
    #[serde(default)]
    exclude: Vec<Spanned<String>>,
    #[serde(default)]
    include: BTreeSet<Extra>,
    #[serde(default)]
    allow: Vec<Spanned<String>>,
}

macro_rules! define_folder_table {
    ($($variant:ident $key:ident $provider:ty,)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct FolderTable {
            at: Spanned<String>,
            abi: Option<Spanned<OneOrMany>>,
            $($key: Option<Spanned<OneOrMany>>,)*
            member: Option<Spanned<String>>,
            #[serde(default)]
            include: Vec<Pattern>,
            #[serde(default)]
            exclude: Vec<Pattern>,
            #[serde(default)]
            commands: BTreeMap<CommandName, Spanned<String>>,
            #[serde(default)]
            dependencies: Vec<Spanned<String>>,
            #[serde(default)]
            without: Vec<Spanned<String>>,
            #[serde(default)]
            allow: Vec<Spanned<String>>,
            archive_sha256: Option<Sha256>,
            version: Option<String>,
            license: Option<String>,
            source_code: Option<String>,
            notice: Option<String>,
        }

        impl FolderTable {
            fn source_values(&self) -> SourceValues<'_> {
                vec![$((SourceKind::$variant, self.$key.as_ref())),*]
            }
        }
    };
}
with_source_kinds!(define_folder_table);

/// The package's distribution, and its suite or branch.
fn release(package: &Requirement) -> (&'static str, &str) {
    match package {
        Requirement::Debian(name) => ("Debian", name.suite.as_deref().unwrap_or("stable")),
        Requirement::Alpine(spec) => ("Alpine", &spec.branch),
        _ => ("", ""),
    }
}

fn package(table: &Spanned<PackageTable>) -> Result<Spanned<Requirement>, Mistake> {
    let PackageTable { debian, alpine, pypi, npm, .. } = table.get_ref();
    let keys = [("debian", debian), ("alpine", alpine), ("pypi", pypi), ("npm", npm)];
    let mut given = keys.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
    let (key, value) = match (given.next(), given.next()) {
        (Some(only), None) => only,
        (Some((first, _)), Some((key, second))) => {
            let fix = "keep one; a second package needs a `[[package]]` line of its own";
            return Err(Mistake::new(
                second.span(),
                format!("it has both `{first}` and `{key}`"),
                fix,
            ));
        }
        (None, _) => {
            let fix = "add `debian = \"trixie/git\"`, `alpine = \"v3.22/main/git\"`, `pypi = \"NAME\"` or `npm = \"NAME\"`";
            return Err(Mistake::new(table.span(), "the table names no package", fix));
        }
    };
    let package = format!("{key}:{}", value.get_ref().trim()).parse();
    Ok(Spanned::new(value.span(), package.map_err(values::at(value.span()))?))
}

/// The names of dependencies to leave out, sorted so that their order does not make a lock stale.
fn excluded(values: &[Spanned<String>], package: &str) -> Result<Vec<String>, Mistake> {
    let mut names = BTreeSet::new();
    for value in values {
        let name = value.get_ref().trim();
        let scoped = name.strip_prefix('@').and_then(|it| it.split_once('/'));
        if !scoped.map_or(is_segment(name), |(scope, name)| is_segment(scope) && is_segment(name)) {
            let message = format!("{name:?} is not a package's name");
            return Err(Mistake::new(value.span(), message, "give the name alone: `perl`"));
        }
        if name == package {
            let message = format!("{name} excludes itself");
            return Err(Mistake::new(value.span(), message, "list only its dependencies"));
        }
        names.insert(name.to_owned());
    }
    Ok(names.into_iter().collect())
}

fn check_package_clashes(
    package: &Spanned<Requirement>,
    abis: &[Abi],
    earlier: &[PackageSpec],
) -> Result<(), Mistake> {
    let name = package.get_ref().name();
    let (distribution, own) = release(package.get_ref());
    for other in earlier {
        let (other_distribution, theirs) = release(&other.request.package);
        if other_distribution == distribution && theirs != own {
            let message = format!("{name} is from {distribution} {own}, and others from {theirs}");
            let fix = format!("take every {distribution} package from one of them");
            return Err(Mistake::new(package.span(), message, fix));
        }
        if other.request.package.name() == name && abis.contains(&other.abi) {
            let message = format!("two packages are named {name} for {}", other.abi);
            return Err(Mistake::new(package.span(), message, "remove one"));
        }
    }
    Ok(())
}

pub fn packages(
    tables: &[Spanned<PackageTable>],
    all_abis: &[Abi],
    codes: &[Code],
) -> Result<Vec<PackageSpec>, Mistake> {
    let mut specs = Vec::new();
    for (position, table) in tables.iter().enumerate() {
        let package = package(table)?;
        let table = table.get_ref();
        let abis = values::own_abis(table.abi.as_ref(), all_abis)?;
        check_package_clashes(&package, &abis, &specs)?;
        let exclude = excluded(&table.exclude, package.get_ref().short_name())?;
        let request = PackageRequest::new(package.into_inner(), exclude);
        let allow = values::allowed(&table.allow, codes)?;
        specs.extend(abis.into_iter().map(|abi| PackageSpec {
            abi,
            request: request.clone(),
            include: table.include.clone(),
            allow: allow.clone(),
            position,
        }));
    }
    Ok(specs)
}

impl FolderTable {
    fn command_paths(&self, at: &RootPath) -> Result<BTreeMap<CommandName, RootPath>, Mistake> {
        let mut paths = BTreeMap::new();
        for (name, value) in &self.commands {
            let text = value.get_ref();
            let mut parts = downward(text).filter(|_| !text.starts_with('/')).ok_or_else(|| {
                let fix = "write its path from `at`, such as `bin/tool`, or `.` for a single file";
                Mistake::new(value.span(), format!("the command `{name}` lies outside {at}"), fix)
            })?;
            parts.insert(0, at.as_str());
            paths.insert(name.clone(), parts.join("/").parse().map_err(values::at(value.span()))?);
        }
        Ok(paths)
    }

    /// The member's normalised path; None for all that the source holds.
    fn member(&self, source: &Source, abi: Abi) -> Result<Option<String>, Mistake> {
        let Some(value) = &self.member else { return Ok(None) };
        let member = values::member(value.get_ref(), abi);
        let parts = downward(&member).ok_or_else(|| {
            let fix = "write its path inside the source, with no `..`";
            Mistake::new(value.span(), "the member lies outside its source", fix)
        })?;
        if parts.is_empty() {
            return Ok((!is_archive_source(source)).then(|| WHOLE_ARCHIVE.to_owned()));
        }
        Ok(Some(parts.join("/")))
    }

    fn patterns(&self, source: &Source) -> Result<Patterns, Mistake> {
        let patterns = Patterns { include: self.include.clone(), exclude: self.exclude.clone() };
        if !patterns.is_empty() && source.local_path().is_none() {
            let message = "`include` and `exclude` are for a `path`, and this is a download";
            return Err(Mistake::new(self.at.span(), message, "take a part of it with `member`"));
        }
        Ok(patterns)
    }

    fn dependencies(&self, source: &Source) -> Result<Vec<String>, Mistake> {
        let file = |value: &Spanned<String>| {
            let mistake = |message: &str, fix| Mistake::new(value.span(), message, fix);
            if source.local_path().is_none() || self.member.is_some() {
                return Err(mistake(
                    "`dependencies` are for a folder on disk",
                    "give its `path`, with no `member`",
                ));
            }
            let file = downward(value.get_ref())
                .filter(|it| !it.is_empty() && !value.get_ref().starts_with('/'));
            let file = file.ok_or_else(|| {
                mistake(
                    "this is no file of the folder",
                    "write its path from there: `requirements.txt`",
                )
            })?;
            if file.len() > 1 && file.last() == Some(&PACKAGE_JSON) {
                return Err(mistake(
                    "a package.json must be at the folder's top",
                    "give that folder a table of its own",
                ));
            }
            Ok(file.join("/"))
        };
        self.dependencies.iter().map(file).collect()
    }

    fn check_clashes(
        &self,
        spec: &FolderSpec,
        earlier: &[FolderSpec],
        files: &[FileSpec],
    ) -> Result<(), Mistake> {
        if earlier.iter().any(|other| other.abi == spec.abi && other.at == spec.at) {
            let message = format!("two folders are at {} for {}", spec.at, spec.abi);
            return Err(Mistake::new(self.at.span(), message, "move or remove one"));
        }
        for (name, value) in &self.commands {
            if let Some(owner) = command_owner(name, spec.abi, files, earlier) {
                let message = format!("{owner} already has the command `{name}`");
                return Err(Mistake::new(value.span(), message, "list each command once"));
            }
        }
        Ok(())
    }
}

/// The folder or file that has the command `name`.
pub fn command_owner<'a>(
    name: &CommandName,
    abi: Abi,
    files: &'a [FileSpec],
    folders: &'a [FolderSpec],
) -> Option<&'a str> {
    let folder = folders.iter().find(|it| it.abi == abi && it.commands.contains_key(name));
    let file = files.iter().find(|it| it.abi == abi && it.commands.contains(name));
    folder.map(|it| it.at.as_str()).or(file.map(|it| it.name.as_str()))
}

pub fn folders(
    tables: &[FolderTable],
    files: &[FileSpec],
    all_abis: &[Abi],
    codes: &[Code],
) -> Result<Vec<FolderSpec>, Mistake> {
    let mut specs = Vec::new();
    for (position, table) in tables.iter().enumerate() {
        let at = folder_place(&table.at)?;
        let (source, urls) = values::source(table.source_values(), "folder", &table.at)?;
        for abi in values::own_abis(table.abi.as_ref(), all_abis)? {
            let member = table.member(&source, abi)?;
            let (patterns, commands) = (table.patterns(&source)?, table.command_paths(&at)?);
            let (dependencies, without) =
                (table.dependencies(&source)?, excluded(&table.without, "")?);
            let folder =
                Folder { patterns, commands, dependencies, without, ..Folder::at(at.clone()) };
            let spec = FolderSpec {
                allow: values::allowed(&table.allow, codes)?,
                archive_sha256: table.archive_sha256,
                version: table.version.clone(),
                license: table.license.clone(),
                source_code: table.source_code.clone(),
                notice: table.notice.clone(),
                position,
                ..FolderSpec::new(abi, source.clone(), urls.clone(), member, folder)
            };
            table.check_clashes(&spec, &specs, files)?;
            specs.push(spec);
        }
    }
    Ok(specs)
}
