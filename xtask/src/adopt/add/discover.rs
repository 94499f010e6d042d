//! Finds the package that `add` is asked for, and the programs and libraries in it.

use std::path::Path;

use super::{
    debian_library::package_file, draft::Draft, naming::plain_name, options::AddOptions,
    request::AddRequest,
};
use crate::{
    android::names::Abi,
    elf::{Facts, Libc},
    sources::{
        Package, Sources, Wanted,
        npm::{self, metadata::PackageJson},
        package_json,
        pypi::{Wheel, WheelRequest, WheelUse},
        requirement::Requirement,
        source::{Source, SourceKind},
    },
    support::{
        archive::Listing,
        error::{Error, Result},
        files,
        text::base_name,
    },
};

/// An ELF file in a package.
pub struct Native {
    /// The file's path in the archive; None if the download is the file itself.
    pub member: Option<String>,
    pub facts: Facts,
}

pub struct Contents {
    pub wanted: Wanted,
    pub package: Package,
    pub natives: Vec<Native>,
    pub listing: Listing,
    pub json: PackageJson,
}

impl Contents {
    pub fn read(sources: &Sources, wanted: Wanted, scratch: &Path) -> Result<Contents> {
        let package = sources.obtain(&wanted)?;
        let native = |member, path: &Path| {
            Ok(Facts::read(&files::map(path)?).ok().map(|facts| Native { member, facts }))
        };
        let (natives, json, listing): (Result<Vec<_>>, _, _) = if package.is_archive()? {
            let taken = package.unpack_native(scratch).map_err(|it| it.about(&package.source))?;
            let natives =
                taken.members.iter().map(|(member, it)| native(Some(member.clone()), &it.path));
            (natives.collect(), package_json(&taken), taken.listing)
        } else {
            (native(None, &package.path).map(|it| vec![it]), None, Listing::default())
        };
        sources.remember(&wanted, &package);
        let natives = natives?.into_iter().flatten().collect();
        let json = json.unwrap_or_default();
        Ok(Contents { wanted, package, natives, listing, json })
    }

    pub fn usable(&self) -> impl Iterator<Item = &Native> {
        self.natives.iter().filter(|native| native.facts.machine == self.wanted.abi.elf_machine())
    }

    pub fn is_from_npm(&self) -> bool {
        self.package.source.kind() == SourceKind::Npm
    }

    pub fn programs(&self) -> impl Iterator<Item = &Native> {
        self.usable().filter(|native| native.facts.is_program && native.facts.soname.is_none())
    }

    /// Whether an npm package's commands are JavaScript or, if it has none, whether it has any.
    pub fn has_javascript(&self) -> bool {
        let is_script = |(_, path): &(&str, &str)| {
            let member = format!("package/{path}");
            self.listing.resolve(&member).is_ok()
                && !path.ends_with(".exe")
                && !self.natives.iter().any(|it| it.member.as_ref() == Some(&member))
        };
        match &self.json.bins()[..] {
            [] => self
                .listing
                .paths()
                .any(|path| [".js", ".cjs", ".mjs"].iter().any(|it| path.ends_with(it))),
            bins => bins.iter().all(is_script),
        }
    }

    /// Whether this is the npm package `name` itself, and Node is what runs it.
    pub fn is_application(&self, name: &str) -> bool {
        let bins = self.json.bins();
        let is_program = if bins.is_empty() {
            self.programs().next().is_some()
        } else {
            self.has_command_among(&bins)
        };
        self.is_from_npm()
            && self.package.source.package_name() == name
            && self.has_javascript()
            && !is_program
    }

    /// Whether it has a program that is one of a wrapper's `bins`, or is named after one.
    pub fn has_command_among(&self, bins: &[(&str, &str)]) -> bool {
        let is_alike =
            |name: &str| bins.iter().any(|(bin, _)| name.contains(bin) || bin.contains(name));
        self.programs().any(|program| self.command_names(program).any(is_alike))
    }

    /// Whether an npm package needs any that its own tarball lacks.
    pub fn has_dependencies(&self) -> bool {
        let is_bundled = |name: &str| {
            self.listing.resolve(&format!("package/node_modules/{name}/package.json")).is_ok()
        };
        let optional = self.json.optional_dependencies.keys().map(String::as_str);
        !self.json.dependencies().chain(optional).all(is_bundled)
    }

    pub fn file_name<'a>(&'a self, native: &'a Native) -> &'a str {
        let path = native.member.as_deref().unwrap_or(self.package.source.package_name());
        base_name(path)
    }

    /// A program's possible names on PATH: its file name, then its names in an npm package's `bin`.
    pub fn command_names<'a>(&'a self, native: &'a Native) -> impl Iterator<Item = &'a str> {
        let from_npm = native.member.iter().flat_map(|member| self.json.bin_names(member));
        std::iter::once(plain_name(self.file_name(native))).chain(from_npm)
    }

    /// The library that provides a DT_NEEDED name: by its file's name or a link's, else by SONAME.
    pub fn library(&self, needed: &str, libc: Libc) -> Option<&Native> {
        let fitting = || {
            self.usable().filter(move |it| match it.facts.libc {
                Libc::Unknown => true,
                built_for => (built_for == Libc::Glibc) == (libc == Libc::Glibc),
            })
        };
        let named = self.listing.paths().filter(|path| base_name(path) == needed);
        let mut targets: Vec<_> = named.filter_map(|path| self.listing.follow(path)).collect();
        targets.sort_by_key(String::len);
        targets
            .iter()
            .find_map(|path| fitting().find(|it| it.member.as_ref() == Some(path)))
            .or_else(|| fitting().find(|it| it.facts.soname.as_deref() == Some(needed)))
            .or_else(|| {
                fitting().find(|it| {
                    it.facts.is_loader_of(Libc::Musl) && needed.starts_with("libc.musl-")
                })
            })
    }

    /// Why this package is not the best build. The reason is about one of `members` if possible.
    fn shortcoming(&self, members: &[String]) -> String {
        let abi = self.wanted.abi;
        let is_named = |native: &Native| {
            members.iter().any(|member| base_name(member) == self.file_name(native))
        };
        let best = self.natives.iter().max_by_key(|it| (is_named(it), it.facts.is_program));
        match best.map(|native| (self.file_name(native), &native.facts)) {
            Some((name, facts)) if facts.machine != abi.elf_machine() => {
                format!("`{name}` is not built for {abi}")
            }
            Some((name, facts)) if facts.is_program => format!("`{name}` is built for glibc"),
            _ => "it holds no Linux program".to_owned(),
        }
    }
}

/// Chooses a wheel. With `--at` it will be imported, so it must suit the bundle's Python.
fn wheel(draft: &Draft, request: &WheelRequest, options: &AddOptions, abi: Abi) -> Result<Wheel> {
    let (sources, manifest) = (draft.sources, &draft.project.manifest);
    if options.at.is_none() {
        return request.choose(sources, abi, WheelUse::Files(Libc::Musl));
    }
    if let Some(python) = draft.resolver().python(abi)? {
        return request.choose(sources, abi, WheelUse::Import(python));
    }
    let mut packages = manifest.packages.iter();
    let has_debian = packages.any(|it| matches!(it.request.package, Requirement::Debian(_)));
    let libc = if has_debian { Libc::Glibc } else { Libc::Musl };
    let wheel = request.choose(sources, abi, WheelUse::Files(libc))?;
    if options.members.is_empty() && !matches!(wheel.split_tags().1, "none" | "abi3") {
        let message = format!(
            "each wheel of {} {} is for one Python, and the bundle has none for {abi}",
            wheel.name, wheel.version
        );
        return Err(Error::usage(message).hint(format!(
            "run `jnipack add debian:python3` first, or name a wheel, such as `pypi:{wheel}`"
        )));
    }
    Ok(wheel)
}

/// The download that a request names.
pub fn wanted(draft: &Draft, options: &AddOptions, abi: Abi) -> Result<Wanted> {
    let source = match &options.request {
        AddRequest::Url(url) => {
            return Ok(Wanted::new(Source::of_url(url), abi, vec![url.clone()]));
        }
        AddRequest::Debian(name) => {
            return package_file(draft.sources, draft.debian_package(name)?, abi);
        }
        AddRequest::Source(source) => source.clone(),
        AddRequest::AlpineName(name) => draft.repositories.named(name, abi)?,
        AddRequest::Npm(range) => Source::Npm(
            range
                .spec()
                .map_or_else(|| Ok::<_, Error>(npm::choose(draft.sources, range)?.0), Ok)?,
        ),
        AddRequest::Pypi(requirement) => {
            let request = WheelRequest::of(requirement).ok_or_else(|| {
                Error::usage("extras and ranges are for a whole package")
                    .hint("write `pypi:NAME==1.2.3`, or leave out --at, --member and --name")
            })?;
            Source::Pypi(wheel(draft, &request, options, abi)?)
        }
    };
    Ok(Wanted::new(source, abi, Vec::new()))
}

/// Reads the requested package or, on npm, the related package that holds the build for `abi`. A
/// glibc build is the last choice, since it makes the APK larger. A package of JavaScript with no
/// such build is returned as it is, if it `may_be_application`.
pub fn discover(
    draft: &Draft,
    options: &AddOptions,
    abi: Abi,
    may_be_application: bool,
) -> Result<Contents> {
    let read = |wanted| Contents::read(draft.sources, wanted, draft.scratch);
    let wanted = wanted(draft, options, abi)?;
    if let Some(path) = wanted.source.local_path().filter(|it| draft.project.resolve(it).is_dir()) {
        return Err(Error::usage(format!("{path} is a folder"))
            .hint("give it a path in the root with --at, or a requirements.txt, pyproject.toml or package.json to make it a project"));
    }
    let asked = read(wanted)?;
    let has_program = |contents: &Contents| contents.usable().any(|it| it.facts.is_program);
    // Bun loads the addons of the bundle's Node, so it takes that one's libc.
    let wants_glibc = asked.package.source.package_name() == "bun"
        && draft.project.is_javascript_on_musl(abi) == Some(false);
    let is_best = |contents: &Contents| {
        contents
            .usable()
            .any(|it| it.facts.is_program && (it.facts.libc == Libc::Glibc) == wants_glibc)
    };
    let is_named_build = has_program(&asked) && asked.package.source.spec().contains("linux");
    // A program among an application's files, such as a copy of ripgrep, is not what is asked for.
    let bins = asked.json.bins();
    let is_application = may_be_application && asked.is_from_npm() && asked.has_javascript();
    let is_asked_for = |contents: &Contents| {
        !is_application || bins.is_empty() || contents.has_command_among(&bins)
    };
    if is_named_build || is_best(&asked) && is_asked_for(&asked) {
        return Ok(asked);
    }
    let source = &asked.package.source;
    let mut relatives = source.provider().relatives(&asked.json, abi);
    // Anyone may have published a guessed name that has no npm scope, so don't trust one.
    if has_program(&asked) && !source.package_name().starts_with('@') {
        relatives.retain(|relative| relative.package_name() == source.package_name());
    }
    let mut build = None;
    for relative in relatives {
        match read(Wanted::new(relative, abi, Vec::new())) {
            Ok(found) if !is_asked_for(&found) => {}
            Ok(found) if is_best(&found) => {
                build = Some(found);
                break;
            }
            Ok(found) if has_program(&found) && !has_program(&asked) => {
                build = build.or(Some(found))
            }
            Ok(_) => {}
            Err(error) if error.is_gone() => {}
            Err(error) => return Err(error),
        }
    }
    let message = format!("{source}: {}", asked.shortcoming(&options.members));
    if let Some(build) = build {
        draft
            .sources
            .notice_once(format!("{message}, so {} is taken for {abi}", build.package.source));
        return Ok(build);
    }
    if asked.usable().next().is_some() || is_application {
        return Ok(asked);
    }
    let other = format!("name a package with a Linux build for {}", abi.arch());
    let hint = match source.kind() {
        _ if !asked.natives.is_empty() => other,
        SourceKind::Pypi => "for Python modules, write `pypi:NAME` with no other option".to_owned(),
        _ => format!("{other}, or give scripts and data a path in the root with --at"),
    };
    Err(Error::check(format!("{message}, and no build for {abi} was found")).hint(hint))
}
