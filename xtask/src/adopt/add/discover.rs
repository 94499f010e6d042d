//! Finds the package that `add` is asked for, and the programs and libraries in it.

use std::{path::Path, str::FromStr};

use url::Url;

use crate::{
    android::names::Abi,
    elf::{Facts, Libc},
    sources::{
        Package, Sources, Wanted,
        alpine::Repositories,
        npm::metadata::PackageJson,
        package_json,
        source::{Source, SourceKind},
    },
    support::{
        archive::Listing,
        error::{Error, ErrorClass, Result},
        events::Events,
        files,
        text::{base_name, without_secrets},
    },
};

pub enum AddRequest {
    Source(Source),
    Url(Url),
    /// An Alpine package without its branch and repository, perhaps with `=version`.
    AlpineName(String),
}

impl FromStr for AddRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("http" | "https", _)) => Url::parse(text)
                .map(AddRequest::Url)
                .map_err(|it| format!("not a valid address: {it}")),
            Some(("alpine", name)) if !name.contains('/') => {
                Ok(AddRequest::AlpineName(name.into()))
            }
            Some((key, _))
                if SourceKind::named(key).is_some_and(|kind| !kind.takes_addresses()) =>
            {
                text.replace('\\', "/").parse().map(AddRequest::Source)
            }
            _ => Err(format!(
                "`{}` does not say where it comes from: write npm:PACKAGE, alpine:PACKAGE, path:FILE or an https address",
                without_secrets(text)
            )),
        }
    }
}

/// An ELF file in a package.
pub struct Native {
    /// None where the download is the file itself.
    pub member: Option<String>,
    pub facts: Facts,
}

impl Native {
    /// Why it cannot go into the bundle, to follow its name.
    pub fn unfit(&self, abi: Abi) -> Option<String> {
        if self.facts.machine != abi.elf_machine() {
            return Some(format!("is not built for {abi}"));
        }
        (self.facts.libc == Libc::Glibc).then(|| "is built for glibc".to_owned())
    }
}

pub struct Contents {
    pub wanted: Wanted,
    pub package: Package,
    pub natives: Vec<Native>,
    pub listing: Listing,
    json: PackageJson,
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
        self.natives.iter().filter(|native| native.unfit(self.wanted.abi).is_none())
    }

    pub fn file_name<'a>(&'a self, native: &'a Native) -> &'a str {
        let path = native.member.as_deref().unwrap_or(self.package.source.package_name());
        base_name(path)
    }

    /// What a program may be called on PATH: by its file's name, and as an npm package's `bin` says.
    pub fn command_names<'a>(&'a self, native: &'a Native) -> impl Iterator<Item = &'a str> {
        let from_npm = native.member.iter().flat_map(|member| self.json.bin_names(member));
        std::iter::once(self.file_name(native)).chain(from_npm)
    }

    /// The library that answers a DT_NEEDED name: by its file's name or a link's, else by SONAME.
    pub fn library(&self, needed: &str) -> Option<&Native> {
        let named = self.listing.paths().filter(|path| base_name(path) == needed);
        let mut targets: Vec<_> = named.filter_map(|path| self.listing.follow(path)).collect();
        targets.sort_by_key(String::len);
        targets
            .iter()
            .find_map(|path| self.usable().find(|it| it.member.as_ref() == Some(path)))
            .or_else(|| self.usable().find(|it| it.facts.soname.as_deref() == Some(needed)))
            .or_else(|| {
                self.usable().find(|it| {
                    it.facts.is_loader_of(Libc::Musl) && needed.starts_with("libc.musl-")
                })
            })
    }

    /// Why nothing in it can be added.
    fn why_unusable(&self) -> String {
        let best = self.natives.iter().max_by_key(|native| native.facts.is_program);
        match best.and_then(|it| Some((it, it.unfit(self.wanted.abi)?))) {
            Some((native, why)) => format!("`{}` {why}", self.file_name(native)),
            None => "it holds no Linux program".to_owned(),
        }
    }
}

/// The package that was asked for or, on npm, the relative of it that holds the build for `abi`.
pub fn discover(
    request: &AddRequest,
    abi: Abi,
    repositories: &Repositories,
    scratch: &Path,
    events: &dyn Events,
) -> Result<Contents> {
    let (source, urls) = match request {
        AddRequest::Source(source) => (source.clone(), Vec::new()),
        AddRequest::Url(url) => (Source::of_url(url), vec![url.clone()]),
        AddRequest::AlpineName(name) => (repositories.named(name, abi)?, Vec::new()),
    };
    let read = |source, urls| {
        Contents::read(repositories.sources, Wanted::new(source, abi, urls), scratch)
    };
    let asked = read(source, urls)?;
    let has_program = |contents: &Contents| contents.usable().any(|it| it.facts.is_program);
    let provider = asked.package.source.provider();
    let relatives =
        if has_program(&asked) { Vec::new() } else { provider.relatives(&asked.json, abi) };
    let mut message = format!("{}: {}", asked.package.source, asked.why_unusable());
    for relative in relatives {
        match read(relative, Vec::new()) {
            Ok(found) if has_program(&found) => {
                events
                    .notice(&format!("{message}, so {} is taken for {abi}", found.package.source));
                return Ok(found);
            }
            Ok(_) => {}
            Err(error) if error.is_gone() => {}
            Err(error) => return Err(error),
        }
    }
    if asked.usable().next().is_some() {
        return Ok(asked);
    }
    message += &format!(", and no build for {abi} was found");
    Err(Error::new(ErrorClass::Check, message)
        .hint(format!("name a package with a musl or static build for {}", abi.arch())))
}
