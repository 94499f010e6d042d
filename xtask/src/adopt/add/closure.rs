//! Adds to a draft manifest every library that its programs need.

use std::collections::BTreeSet;

use super::{
    discover::{Contents, Native},
    naming::free_name,
};
use crate::{
    android::names::{Abi, LibName, RuntimeName},
    bundle::resolve::{Ready, Resolver},
    fetch::check::check_files,
    project::{
        Project,
        manifest::{Editor, FileSpec},
    },
    sources::{Wanted, alpine::Repositories},
    support::{
        error::{Error, ErrorClass, Result},
        events::Events,
        finding::Finding,
    },
};

const LOADER: &str = "libldmusl.so";
const ALPINE: &str = "alpine";
const PORTABLE: &str = "portable";

pub struct Draft<'a> {
    pub project: Project,
    /// The runtime that the bundle is completed and checked with.
    pub runtime: Option<RuntimeName>,
    pub ready: Vec<Ready>,
    pub packages: Vec<Contents>,
    pub resolver: Resolver<'a>,
    pub repositories: &'a Repositories<'a>,
    /// A built-in manifest whose `portable` runtime stands in for Alpine.
    pub portable: &'a Project,
    pub events: &'a dyn Events,
}

pub fn file_from(contents: &Contents, native: &Native) -> FileSpec {
    let name = LibName::suggest(contents.file_name(native));
    let abi = contents.wanted.abi;
    let source = contents.package.source.clone();
    let file = FileSpec::new(name, abi, source, native.member.clone());
    FileSpec { urls: contents.wanted.urls.clone(), ..file }
}

impl Draft<'_> {
    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Result<()> {
        let mut editor = Editor::new(&self.project.text);
        change(&mut editor);
        self.project = self.project.with_text(editor.text())?;
        Ok(())
    }

    pub fn add(&mut self, file: &FileSpec) -> Result<()> {
        let names_abi = self.project.manifest.abis.len() > 1;
        self.edit(|editor| editor.add_file(file, names_abi))
    }

    /// Brings in the bundle's files that are not on disk yet.
    fn gather(&mut self) -> Result<()> {
        let mut absent = self.project.manifest.bundle(self.runtime.as_ref());
        absent.retain(|file| !self.ready.iter().any(|ready| ready.spec.is(file)));
        for Contents { wanted, package, .. } in &self.packages {
            let is_inside =
                |file: &mut &FileSpec| file.abi == wanted.abi && file.source == package.source;
            let inside: Vec<_> = absent.extract_if(.., is_inside).collect();
            self.ready.extend(self.resolver.take(package, &inside)?);
        }
        self.ready.extend(self.resolver.gather(&absent)?);
        Ok(())
    }

    /// Adds loaders and libraries until nothing that can be found is missing. Returns what the
    /// checks then say.
    pub fn complete(&mut self) -> Result<Vec<Finding>> {
        let mut sought = BTreeSet::new();
        let mut new_loaders = BTreeSet::new();
        loop {
            self.gather()?;
            let checked = check_files(&self.ready)?;
            let lacking = checked.files.iter().filter(|(_, analysis)| analysis.lacks_loader);
            let loader = lacking.map(|(it, _)| it.spec.abi).find(|abi| !new_loaders.contains(abi));
            let missing = (checked.files.iter())
                .flat_map(|(it, analysis)| {
                    analysis.missing.iter().map(|name| (it.spec.abi, name.clone()))
                })
                .find(|need| !sought.contains(need));
            match (loader, missing) {
                (Some(abi), _) => {
                    new_loaders.insert(abi);
                    self.add_loader(abi)?;
                }
                (None, Some((abi, name))) => {
                    self.add_library(abi, &name, new_loaders.contains(&abi))?;
                    sought.insert((abi, name));
                }
                (None, None) => return Ok(checked.findings),
            }
        }
    }

    fn is_portable(&self) -> bool {
        self.runtime.as_ref().is_some_and(|name| name.as_str() == PORTABLE)
    }

    fn portable_file(&self, abi: Abi, is_it: impl Fn(&FileSpec) -> bool) -> Option<FileSpec> {
        let mut files = self.portable.manifest.files.iter().filter(|_| self.is_portable());
        files.find(|file| file.abi == abi && file.runtime == self.runtime && is_it(file)).cloned()
    }

    /// The file that answers `needed`: from a package that is already read, else from its provider in Alpine.
    fn provider(&mut self, abi: Abi, needed: &str) -> Result<Option<FileSpec>> {
        let inside = |it: &Contents| {
            Some(file_from(it, it.library(needed).filter(|_| it.wanted.abi == abi)?))
        };
        if let Some(file) = self.packages.iter().find_map(inside) {
            return Ok(Some(file));
        }
        let found = self.repositories.provides(needed, abi);
        let Some(source) = found.map_err(|error| error.about(format!("looking for {needed}")))?
        else {
            return Ok(None);
        };
        let wanted = Wanted::new(source, abi, Vec::new());
        self.packages.push(Contents::read(self.resolver.sources, wanted, self.resolver.scratch)?);
        Ok(self.packages.last().and_then(inside))
    }

    fn add_loader(&mut self, abi: Abi) -> Result<()> {
        let runtime = |name: &str| name.parse().ok();
        let mut file = self.portable_file(abi, |file| file.name.as_str() == LOADER);
        if file.is_none() {
            match self.provider(abi, &format!("libc.musl-{}.so.1", abi.arch())) {
                Err(error @ Error { kind: ErrorClass::Unavailable | ErrorClass::Gone, .. })
                    if self.runtime.is_none() =>
                {
                    self.events.notice(&format!(
                        "Alpine cannot be reached, so the `{PORTABLE}` runtime is added in its place: {error}"
                    ));
                    self.runtime = runtime(PORTABLE);
                    return self.add_loader(abi);
                }
                found => file = found?,
            }
        }
        let Some(mut file) = file else { return Ok(()) };
        self.runtime = self.runtime.take().or(runtime(ALPINE));
        file.runtime = self.runtime.clone();
        file.name = free_name(&self.project.manifest, &file, LOADER);
        self.add(&file)
    }

    /// A library goes with the runtime if it came with the loader, or if another runtime has its own.
    fn add_library(&mut self, abi: Abi, needed: &str, came_with_loader: bool) -> Result<()> {
        let Ok(soname) = needed.parse() else { return Ok(()) };
        let provides = |file: &FileSpec| file.abi == abi && file.provides.contains(&soname);
        let mut file = match self.portable_file(abi, provides) {
            Some(file) => file,
            None => {
                let Some(mut file) = self.provider(abi, needed)? else { return Ok(()) };
                let is_from_repository = Repositories::is_origin_of(&file.source);
                if (came_with_loader && is_from_repository)
                    || self.project.manifest.files.iter().any(provides)
                {
                    file.runtime = self.runtime.clone();
                }
                FileSpec { provides: vec![soname], ..file }
            }
        };
        let upstream =
            if file.version.is_some() { file.name.to_string() } else { needed.to_owned() };
        file.name = free_name(&self.project.manifest, &file, &upstream);
        self.add(&file)
    }
}
