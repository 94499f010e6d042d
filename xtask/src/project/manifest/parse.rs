//! From a manifest's TOML to a `Manifest`, with the line and a fix for each mistake.

use serde::Deserialize;
use toml::Spanned;

use super::{
    CommandName, FileSpec, Interpreter, Library, Manifest,
    image_table::ImageTable,
    root_tables::{self, FolderTable, PackageTable},
    trim::Trim,
    values::{self, OneOrMany, SourceValues},
};
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    checks::listing::RootPath,
    checks::starter,
    project::{
        app::AppTable,
        budget::{Budgets, ReportSettings},
        plan::{Environment, LaunchSettings},
        probes::{Probe, ProbeTable, Programs},
    },
    sources::{
        AlpineSettings, DebianSettings, PypiSettings,
        source::{SourceKind, with_source_kinds},
    },
    support::{digest::Sha256, error::Result, finding::Code, text::Mistake},
};

pub const DEFAULT_MIN_SDK: u32 = 28;
/// Android 5 brought the 64-bit ABIs.
const FIRST_64_BIT_SDK: u32 = 21;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Document {
    abi: Option<Spanned<OneOrMany>>,
    min_sdk: Option<Spanned<u32>>,
    out: Option<String>,
    mirror: Option<String>,
    #[serde(default)]
    alpine: AlpineSettings,
    #[serde(default)]
    debian: DebianSettings,
    #[serde(default)]
    pypi: PypiSettings,
    #[serde(default)]
    env: Environment,
    #[serde(default)]
    run_downloaded: bool,
    working_dir: Option<RootPath>,
    #[serde(default)]
    file: Vec<FileTable>,
    #[serde(default)]
    package: Vec<Spanned<PackageTable>>,
    #[serde(default)]
    folder: Vec<FolderTable>,
    image: Option<ImageTable>,
    #[serde(default)]
    trim: Trim,
    #[serde(default)]
    runtime: Vec<RuntimeTable>,
    app: Option<AppTable>,
    #[serde(default)]
    probe: Vec<ProbeTable>,
    budget: Option<Budgets>,
    #[serde(default)]
    report: ReportSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuntimeTable {
    name: Spanned<RuntimeName>,
    #[serde(default)]
    file: Vec<FileTable>,
}

/// A file's table has a key for each kind of source.
macro_rules! define_file_table {
    ($($variant:ident $key:ident $provider:ty,)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        struct FileTable {
            name: Spanned<LibName>,
            abi: Option<Spanned<OneOrMany>>,
            $($key: Option<Spanned<OneOrMany>>,)*
            member: Option<String>,
            #[serde(default)]
            provides: Vec<Spanned<Soname>>,
            #[serde(default)]
            commands: Vec<Spanned<CommandName>>,
            starter: Option<Spanned<bool>>,
            size: Option<u64>,
            sha256: Option<Sha256>,
            archive_sha256: Option<Sha256>,
            #[serde(default)]
            data: bool,
            #[serde(default)]
            allow: Vec<Spanned<String>>,
            interpreter: Option<Spanned<Interpreter>>,
            version: Option<String>,
            license: Option<String>,
            source_code: Option<String>,
            notice: Option<String>,
        }

        impl FileTable {
            fn source_values(&self) -> SourceValues<'_> {
                vec![$((SourceKind::$variant, self.$key.as_ref())),*]
            }
        }
    };
}
with_source_kinds!(define_file_table);

impl FileTable {
    fn check_launch_keys(&self) -> Result<(), Mistake> {
        let name = self.name.get_ref();
        if name.as_str().eq_ignore_ascii_case(starter::FILE_NAME) {
            let message = format!("{} is the name of jnipack's own starter", starter::FILE_NAME);
            return Err(Mistake::new(self.name.span(), message, "give the file another name"));
        }
        let conflict =
            |span, message| Err(Mistake::new(span, message, "remove one of the two keys"));
        let starter = self.starter.as_ref().filter(|on| *on.get_ref());
        match (&self.interpreter, self.commands.first(), starter) {
            (Some(key), _, _) if self.data => {
                conflict(key.span(), format!("{name} is data, so it has no interpreter"))
            }
            (_, Some(key), _) if self.data => {
                conflict(key.span(), format!("{name} is data, so it has no commands"))
            }
            (_, _, Some(key)) if self.data => {
                conflict(key.span(), format!("{name} is data, so nothing starts it"))
            }
            (Some(_), _, Some(key)) => conflict(
                key.span(),
                format!("{name} has an `interpreter`, so it starts without the starter"),
            ),
            _ => Ok(()),
        }
    }

    fn specs(
        &self,
        runtime: Option<&RuntimeName>,
        position: usize,
        all_abis: &[Abi],
        codes: &[Code],
    ) -> Result<Vec<FileSpec>, Mistake> {
        let name = self.name.get_ref();
        let span = self.name.span();
        let (source, urls) = values::source(self.source_values(), "file", &self.name)?;
        let allow = values::allowed(&self.allow, codes)?;
        let abis = values::own_abis(self.abi.as_ref(), all_abis)?;
        let properties = source.provider().properties();
        if self.member.is_none() && properties.is_package {
            let message = format!("{name} does not say which file of the package it is");
            return Err(Mistake::new(span, message, "add `member = \"path/in/the/package\"`"));
        }
        let pinned = self.size.is_some() || self.sha256.is_some() || self.archive_sha256.is_some();
        if abis.len() > 1 && !self.data && (pinned || !properties.serves_every_abi) {
            let message = format!("{name} cannot be the same bytes for two ABIs");
            let fix = "write the table once for each ABI, each with its own `abi = \"…\"`";
            return Err(Mistake::new(span, message, fix));
        }
        self.check_launch_keys()?;
        let library = Library {
            name: name.clone(),
            provides: self.provides.iter().map(|name| name.get_ref().clone()).collect(),
            commands: self.commands.iter().map(|name| name.get_ref().clone()).collect(),
            starter: !self.data
                && self.interpreter.is_none()
                && self.starter.as_ref().is_none_or(|on| *on.get_ref()),
            data: self.data,
            interpreter: self.interpreter.as_ref().map(|path| path.get_ref().clone()),
        };
        let spec = |abi: Abi| FileSpec {
            abi,
            runtime: runtime.cloned(),
            source: source.clone(),
            urls: urls.clone(),
            member: self.member.as_ref().map(|member| values::member(member, abi)),
            size: self.size,
            sha256: self.sha256,
            archive_sha256: self.archive_sha256,
            allow: allow.clone(),
            version: self.version.clone(),
            license: self.license.clone(),
            source_code: self.source_code.clone(),
            notice: self.notice.clone(),
            position,
            place: library.clone(),
        };
        Ok(abis.into_iter().map(spec).collect())
    }

    /// Refuses a name, a provided name or a command that a file staged beside `spec` already has.
    fn check_clashes(&self, spec: &FileSpec, earlier: &[FileSpec]) -> Result<(), Mistake> {
        let beside = |other: &&FileSpec| {
            other.abi == spec.abi && (other.runtime.is_none() || other.runtime == spec.runtime)
        };
        for other in earlier.iter().filter(beside) {
            // Windows and macOS would stage names that differ only in case as one file.
            if other.name.as_str().eq_ignore_ascii_case(spec.name.as_str()) {
                let message = format!("two files are named {} for {}", other.name, spec.abi);
                return Err(Mistake::new(self.name.span(), message, "rename or remove one"));
            }
            if let Some(twice) = self.provides.iter().find(|n| other.provides.contains(n.get_ref()))
            {
                let message = format!("{} already provides {}", other.name, twice.get_ref());
                return Err(Mistake::new(twice.span(), message, "let only one file provide it"));
            }
        }
        for (index, command) in self.commands.iter().enumerate() {
            let name = command.get_ref();
            let other = earlier.iter().filter(beside).find(|other| other.commands.contains(name));
            if let Some(owner) = other.or(spec.commands[..index].contains(name).then_some(spec)) {
                let message = format!("{} already has the command `{name}`", owner.name);
                return Err(Mistake::new(command.span(), message, "list each command once"));
            }
        }
        Ok(())
    }
}

impl Document {
    fn runtimes(&self) -> Result<Vec<RuntimeName>, Mistake> {
        let mut names = Vec::new();
        for RuntimeTable { name, file } in &self.runtime {
            if names.contains(name.get_ref()) {
                let message = format!("two runtimes are named `{}`", name.get_ref());
                return Err(Mistake::new(name.span(), message, "rename or remove one"));
            }
            if file.is_empty() {
                let message = format!("the runtime `{}` has no files", name.get_ref());
                let fix = "add `[[runtime.file]]` tables below it, or remove it";
                return Err(Mistake::new(name.span(), message, fix));
            }
            names.push(name.get_ref().clone());
        }
        Ok(names)
    }

    fn files(&self, abis: &[Abi], codes: &[Code]) -> Result<Vec<FileSpec>, Mistake> {
        let of_runtimes = self.runtime.iter().map(|it| (Some(it.name.get_ref()), &it.file));
        let mut files = Vec::new();
        for (runtime, tables) in [(None, &self.file)].into_iter().chain(of_runtimes) {
            for (position, table) in tables.iter().enumerate() {
                for spec in table.specs(runtime, position, abis, codes)? {
                    table.check_clashes(&spec, &files)?;
                    files.push(spec);
                }
            }
        }
        Ok(files)
    }

    fn into_manifest(self, codes: &[Code]) -> Result<Manifest, Mistake> {
        let abis = self.abi.as_ref().map_or(Ok(vec![Abi::default()]), values::abis)?;
        let runtimes = self.runtimes()?;
        let files = self.files(&abis, codes)?;
        let packages = root_tables::packages(&self.package, &abis, codes)?;
        let mut folders = root_tables::folders(&self.folder, &files, &abis, codes)?;
        if let Some(image) = &self.image {
            folders.extend(image.specs(&files, &folders, &abis, codes)?);
        }
        if let Some(sdk) = self.min_sdk.as_ref().filter(|sdk| *sdk.get_ref() < FIRST_64_BIT_SDK) {
            let message = format!("no 64-bit Android has API level {}", sdk.get_ref());
            return Err(Mistake::new(sdk.span(), message, "give the API level: Android 9 is 28"));
        }
        let budgets = self.budget.unwrap_or_default();
        budgets.check(&files.iter().map(|file| &file.name).collect::<Vec<_>>())?;
        let has_root = !packages.is_empty() || !folders.is_empty();
        let programs = Programs { files: &files, folders: &folders, has_root };
        let probes = ProbeTable::parse_all(self.probe, &programs)?;
        let app = self.app.map(|table| table.parse(&programs)).transpose()?;
        let app_probe = app.as_ref().and_then(|app| Probe::of_app(&app.settings, &probes, &files));
        Ok(Manifest {
            abis,
            min_sdk: self.min_sdk.map_or(DEFAULT_MIN_SDK, Spanned::into_inner),
            out: self.out,
            mirror: self.mirror,
            alpine: self.alpine,
            debian: self.debian,
            pypi: self.pypi,
            runtimes,
            files,
            packages,
            folders,
            trim: self.trim,
            launch: LaunchSettings {
                env: self.env,
                run_downloaded: self.run_downloaded,
                working_dir: self.working_dir,
            },
            app_probe,
            app,
            probes,
            budgets,
            report: self.report,
        })
    }
}

impl Manifest {
    /// `label` names the file in errors; `codes` are the findings that a file may allow.
    pub fn parse(label: &str, text: &str, codes: &[Code]) -> Result<Manifest> {
        toml::from_str::<Document>(text)
            .map_err(Mistake::from)
            .and_then(|document| document.into_manifest(codes))
            .map_err(|mistake| mistake.show(label, text))
    }
}
