//! Adds to a draft manifest every library that its programs need.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    debian_library::{GLIBC, package_with},
    discover::{Contents, Native},
    draft::Draft,
    naming::free_name,
};
use crate::{
    android::names::{Abi, LibName},
    bundle::check::Checked,
    elf::Libc,
    project::manifest::{FileSpec, Library},
    sources::{
        Wanted,
        alpine::Repositories,
        npm,
        requirement::{DebianName, PackageRequest, Requirement},
        source::SourceKind,
    },
    support::error::{Error, ErrorClass, Result},
};

const LOADER: &str = "libldmusl.so";
const ALPINE: &str = "alpine";
pub const PORTABLE: &str = "portable";
/// How the names of a desktop's toolkits start.
const DESKTOP: [&str; 2] = ["libgtk-", "libwebkit2gtk-"];

/// A library or loader that a file needs and the bundle lacks.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Lack {
    /// The library's name; None for the loader, which therefore sorts first.
    library: Option<String>,
    is_glibc: bool,
    abi: Abi,
    /// Only a plugin embedded in the file needs the library, so the file starts without it.
    is_for_plugin: bool,
}

/// What the bundle's files lack. Skips distribution packages, which declare their dependencies, and
/// an image, whose libraries must be its own.
fn lacks(draft: &Draft, checked: &Checked) -> BTreeSet<Lack> {
    let mut lacks = BTreeSet::new();
    for (abi, file) in &checked.files {
        let is_glibc = file.libc == Some(Libc::Glibc);
        let owner = file.package.as_ref().zip(draft.root(*abi));
        let pin =
            owner.and_then(|(name, ready)| ready.root.pins.iter().find(|pin| pin.name() == name));
        if pin.is_some_and(|pin| pin.source.kind() == SourceKind::Oci) {
            continue;
        }
        if let Some(pin) = pin.filter(|pin| pin.is_package()) {
            // A dependency's plug-in for a desktop would bring hundreds of megabytes.
            let needs_desktop =
                file.missing.iter().any(|name| DESKTOP.iter().any(|it| name.starts_with(it)));
            // An npm package's build for another libc is never loaded.
            let own = match draft.project.is_javascript_on_musl(*abi) {
                Some(true) => Libc::Musl,
                _ => Libc::Glibc,
            };
            let is_spare = npm::path_of(pin).is_some() && file.libc != Some(own);
            if pin.is_from_distribution() || is_spare || needs_desktop {
                continue;
            }
        }
        let lack = |library, is_for_plugin| Lack { library, is_glibc, abi: *abi, is_for_plugin };
        lacks.extend(file.lacks_loader.then(|| lack(None, false)));
        for name in &file.missing {
            let is_own = file.needs.iter().any(|need| need.name == *name);
            lacks.insert(lack(Some(name.clone()), !is_own));
        }
    }
    lacks
}

pub fn file_from(contents: &Contents, native: &Native) -> FileSpec {
    let name = LibName::suggest(contents.file_name(native));
    let abi = contents.wanted.abi;
    let source = contents.package.source.clone();
    FileSpec::new(
        abi,
        source,
        contents.wanted.urls.clone(),
        native.member.clone(),
        Library::named(name),
    )
}

impl Draft<'_> {
    /// Adds loaders and libraries until nothing that can be found is missing. Returns what the
    /// checks then say.
    pub fn complete(&mut self) -> Result<Checked> {
        let mut sought = BTreeSet::new();
        let mut new_loaders = BTreeSet::new();
        loop {
            let checked = self.check()?;
            let mut round: Vec<_> = lacks(self, &checked).difference(&sought).cloned().collect();
            let Some(first) = round.first() else { return Ok(checked) };
            // A loader provides some library names itself, so libraries wait for the next round.
            let is_for_loaders = first.library.is_none();
            round.retain(|lack| lack.library.is_none() == is_for_loaders);
            round.dedup_by(|a, b| {
                (&a.library, a.is_glibc, a.abi) == (&b.library, b.is_glibc, b.abi)
            });
            let mut from_debian: BTreeMap<DebianName, BTreeSet<Abi>> = BTreeMap::new();
            for lack in round {
                let abi = lack.abi;
                match (&lack.library, lack.is_glibc) {
                    (library, true) => {
                        if let Some(package) = self.glibc_provider(abi, library.as_deref())? {
                            from_debian.entry(package).or_default().insert(abi);
                        }
                    }
                    (None, false) => {
                        new_loaders.insert(abi);
                        self.add_loader(abi)?;
                    }
                    (Some(name), false) => {
                        match self.add_library(abi, name, new_loaders.contains(&abi)) {
                            Err(error) if error.is_unavailable() && lack.is_for_plugin => {
                                self.events.notice(&format!(
                                    "{name} is left out, which only an embedded plug-in needs: {error}"
                                ));
                            }
                            done => done?,
                        }
                    }
                }
                sought.insert(lack);
            }
            for (name, abis) in from_debian {
                let package = Requirement::Debian(name);
                let request = PackageRequest::new(package, Vec::new());
                self.add_package(request, BTreeSet::new(), &Vec::from_iter(abis))?;
            }
        }
    }

    /// The Debian package that holds `needed`, or glibc if that is None. If a download that was
    /// already read holds the library, adds it from there and returns None.
    fn glibc_provider(&mut self, abi: Abi, needed: Option<&str>) -> Result<Option<DebianName>> {
        let inside = needed.and_then(|needed| self.in_read_package(abi, needed, Libc::Glibc));
        if let (Some(mut file), Some(needed)) = (inside, needed) {
            file.provides.extend(needed.parse());
            file.name = free_name(&self.project.manifest, &file, needed);
            return self.add(&file).map(|()| None);
        }
        let about =
            |error: Error| error.about(format!("looking for {}", needed.unwrap_or("glibc")));
        let suite = self.debian_suite(None).map_err(about)?;
        match needed {
            Some(needed) => {
                package_with(self.sources, &suite, abi, needed, self.scratch).map_err(about)
            }
            None => Ok(Some(DebianName { suite: Some(suite), name: GLIBC.to_owned() })),
        }
    }

    fn in_read_package(&self, abi: Abi, needed: &str, libc: Libc) -> Option<FileSpec> {
        let mut packages = self.packages.iter().filter(|contents| contents.wanted.abi == abi);
        packages.find_map(|contents| Some(file_from(contents, contents.library(needed, libc)?)))
    }

    fn is_portable(&self) -> bool {
        self.runtime.as_ref().is_some_and(|name| name.as_str() == PORTABLE)
    }

    fn portable_file(&self, abi: Abi, is_it: impl Fn(&FileSpec) -> bool) -> Option<FileSpec> {
        let mut files = self.portable.manifest.files.iter().filter(|_| self.is_portable());
        files.find(|file| file.abi == abi && file.runtime == self.runtime && is_it(file)).cloned()
    }

    /// The file that provides `needed`: from a package that was already read, else from Alpine.
    fn provider(&mut self, abi: Abi, needed: &str) -> Result<Option<FileSpec>> {
        if let Some(file) = self.in_read_package(abi, needed, Libc::Musl) {
            return Ok(Some(file));
        }
        let found = self.repositories.provides(needed, abi);
        let Some(source) = found.map_err(|error| error.about(format!("looking for {needed}")))?
        else {
            return Ok(None);
        };
        let wanted = Wanted::new(source, abi, Vec::new());
        self.packages.push(Contents::read(self.sources, wanted, self.scratch)?);
        Ok(self.in_read_package(abi, needed, Libc::Musl))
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

    /// Adds the library `needed`. It joins the runtime if it came from Alpine along with the
    /// loader, or if another runtime has its own copy.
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
                file.provides = vec![soname];
                file
            }
        };
        let upstream =
            if file.version.is_some() { file.name.to_string() } else { needed.to_owned() };
        file.name = free_name(&self.project.manifest, &file, &upstream);
        self.add(&file)
    }
}
