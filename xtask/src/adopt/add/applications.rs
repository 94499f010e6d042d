//! Adds a Python or Node package or project, with its interpreter and its dependencies.

use std::collections::BTreeSet;

use super::{discover::Contents, draft::Draft, options::AddOptions, request::AddRequest};
use crate::{
    android::names::Abi,
    elf::Libc,
    project::Project,
    sources::{
        npm::{self, NodeProject, NpmRange},
        project::{PACKAGE_JSON, ProjectFolder, joined},
        pypi::{Metadata, PYPROJECT, PythonProject, PythonRequirement, WheelRequest, WheelUse},
        requirement::{PackageRequest, Requirement},
    },
    support::{
        error::{Error, ErrorClass, Result},
        files,
    },
};

const PYLOCK: &str = "pylock.toml";
const REQUIREMENTS: &str = "requirements.txt";

/// The files at a folder's top that declare dependencies.
fn declaring_files(folder: &ProjectFolder, options: &AddOptions) -> Result<Vec<String>> {
    // A pyproject.toml may hold nothing but the settings of tools.
    let tables =
        regex::Regex::new(r"(?m)^\s*\[(project|tool\.poetry)[\].]").expect("a valid pattern");
    let has_project = folder.has(PYPROJECT) && tables.is_match(&folder.text(PYPROJECT)?);
    let is_locked = folder.has(PYLOCK) || has_project && folder.has("uv.lock");
    let ships_modules = options.include.iter().any(|pattern| pattern.contains("node_modules"));
    let files = [
        (PYPROJECT, has_project),
        (PYLOCK, true),
        (REQUIREMENTS, !is_locked),
        (PACKAGE_JSON, !ships_modules),
    ];
    Ok(files
        .into_iter()
        .filter(|(file, counts)| *counts && folder.has(file))
        .map(|(file, _)| file.to_owned())
        .collect())
}

/// The project that `options` name, if they do. Fills in its `at` and its `dependencies`.
pub fn find_project(project: &Project, options: &mut AddOptions) -> Result<Option<ProjectFolder>> {
    let AddRequest::Source(source) = &options.request else { return Ok(None) };
    let path = source
        .local_path()
        .filter(|path| project.resolve(path).is_dir() && options.members.is_empty());
    let Some(path) = path else { return Ok(None) };
    let top = project.resolve(path);
    let real = files::real_path(&top)?;
    let default =
        format!("/opt/{}", real.file_name().unwrap_or_default().to_string_lossy()).parse();
    let at = options
        .at
        .clone()
        .map_or(default, Ok)
        .map_err(|it| Error::usage(it).hint("give it a path in the root with --at"))?;
    let mut folder = ProjectFolder { at, path: joined("", path), top, files: Vec::new() };
    folder.files = match &options.dependencies {
        Some(files) => files.iter().map(|file| joined("", file)).collect(),
        None => declaring_files(&folder, options)?,
    };
    if options.dependencies.is_some() || !folder.files.is_empty() {
        options.at = Some(folder.at.clone());
    }
    options.dependencies = Some(folder.files.clone());
    Ok(Some(folder).filter(|folder| !folder.files.is_empty()))
}

impl Draft<'_> {
    pub fn add_interpreters(&mut self, folder: &ProjectFolder, abis: &[Abi]) -> Result<()> {
        for requirement in folder.requirements() {
            if let Requirement::PythonProject(_) = requirement {
                self.add_python(abis, &PythonProject::read(folder)?.needs.pythons)?;
            } else {
                let project = NodeProject::read(folder)?;
                let range =
                    project.own()["engines"]["node"].as_str().and_then(|it| it.parse().ok());
                self.add_node(abis, range.as_ref(), &folder.path)?;
            }
        }
        Ok(())
    }

    /// Whether a wheel only carries native programs, which need no Python.
    fn is_wheel_of_programs(
        &self,
        requirement: &PythonRequirement,
        options: &AddOptions,
        abi: Abi,
    ) -> Result<bool> {
        let Some(request) = WheelRequest::of(requirement) else { return Ok(false) };
        // Such a wheel is for one platform and any Python. The newest release tells, too, for a
        // version that has none; where no wheel fits, uv says why.
        let choose = |it: WheelRequest| it.choose(self.sources, abi, WheelUse::Files(Libc::Musl));
        match choose(request.clone()).or_else(|_| choose(request.at_any_version())) {
            Ok(wheel) if matches!(wheel.split_tags(), (_, "none", platform) if platform != "any") =>
                {}
            Err(error) if error.kind != ErrorClass::Usage => return Err(error),
            _ => return Ok(false),
        }
        let contents = Contents::read(
            self.sources,
            super::discover::wanted(self, options, abi)?,
            self.scratch,
        )?;
        Ok(contents.programs().next().is_some()
            && !Metadata::of(&contents.package)?.has_dependencies())
    }

    /// Adds a Python package, unless it is one of native programs. Returns what was added.
    pub fn add_python_package(
        &mut self,
        requirement: &PythonRequirement,
        options: &AddOptions,
        abis: &[Abi],
    ) -> Result<Option<Requirement>> {
        if self.is_wheel_of_programs(requirement, options, abis[0])? {
            return Ok(None);
        }
        self.add_python(abis, &BTreeSet::new())?;
        self.add_application(Requirement::Pypi(requirement.clone()), options, abis)
    }

    /// Adds a Node package, unless it is one of native programs. Returns what was added.
    pub fn add_node_package(
        &mut self,
        range: &NpmRange,
        contents: &Contents,
        options: &AddOptions,
        abis: &[Abi],
    ) -> Result<Option<Requirement>> {
        if !contents.is_application(&range.name) {
            return Ok(None);
        }
        let (_, node) = npm::choose(self.sources, range)?;
        self.add_node(abis, node.as_ref(), &range.name)?;
        // A package of scripts with no dependencies is a plain folder, for which npm is not needed.
        if !contents.has_dependencies()
            && !contents.json.bins().is_empty()
            && range.spec().is_some()
        {
            return Ok(None);
        }
        self.add_helpers(&range.name, abis)?;
        self.add_application(Requirement::Npm(range.clone()), options, abis)
    }

    fn add_application(
        &mut self,
        package: Requirement,
        options: &AddOptions,
        abis: &[Abi],
    ) -> Result<Option<Requirement>> {
        let exclude = [&options.exclude[..], &options.without].concat();
        self.add_package(PackageRequest::new(package.clone(), exclude), BTreeSet::new(), abis)?;
        Ok(Some(package))
    }
}
