//! Decides what `update` moves. It edits the manifest's text, and gives a lock in which the new
//! versions stand without their hashes.

use std::collections::BTreeSet;

use url::Url;

use super::{
    downloads::{Download, requests_in_scope, survey},
    packages,
    versions::{UpdateOptions, renamed, source_at_version},
};
use crate::{
    android::names::Abi,
    bundle::resolve::Resolver,
    context::Context,
    project::{
        lock::Lock,
        manifest::{Editor, Manifest, Request, TablePlace},
        probes::program_names,
    },
    sources::{
        Offer,
        pin::{Pin, PinKey},
        requirement::Group,
        source::Source,
    },
    support::{
        error::{Error, Result},
        text::nearest,
    },
};

pub struct Moves {
    pub editor: Editor,
    pub lock: Lock,
    /// The files and folders that are obtained afresh.
    pub moved: BTreeSet<PinKey>,
    pub has_package_moves: bool,
}

struct MovePlanner<'a> {
    context: &'a Context,
    resolver: &'a Resolver<'a>,
    options: &'a UpdateOptions,
    moves: Moves,
    /// Whether any registry has answered.
    is_surveyed: bool,
    /// What could not be asked about, and why.
    failures: Vec<(String, Error)>,
}

/// What `update NAME` can call a file or a folder.
fn names(manifest: &Manifest, request: &Request) -> Vec<String> {
    let file = manifest.files.iter().find(|file| file.key() == request.key());
    let names = file.into_iter().flat_map(program_names).chain([request.source.package_name()]);
    names.map(str::to_owned).chain([request.placement().to_string()]).collect()
}

pub fn plan(context: &Context, resolver: &Resolver, options: &UpdateOptions) -> Result<Moves> {
    let (project, manifest) = (resolver.project, &resolver.project.manifest);
    let mut downloads = Download::all(project, requests_in_scope(context, project));
    if let Some(name) = &options.name {
        let names_of =
            |it: &Download| Vec::from_iter(it.requests.iter().flat_map(|it| names(manifest, it)));
        let mut known: BTreeSet<_> = downloads.iter().flat_map(names_of).collect();
        known.extend(manifest.packages.iter().map(|it| it.request.package.short_name().to_owned()));
        let packages = project.lock.pins().iter().filter(|pin| pin.is_package());
        known.extend(packages.flat_map(|pin| [pin.name(), pin.short_name()]).map(str::to_owned));
        if !known.contains(name) {
            let close = nearest(name, known.iter().map(String::as_str), 4).join(", ");
            return Err(Error::usage(format!("no file or package is called `{name}`"))
                .hint(format!("the nearest are {close}")));
        }
        downloads.retain(|download| names_of(download).contains(name));
    }
    let (editor, lock) = (Editor::new(&project.text), project.lock.clone());
    let moves = Moves { editor, lock, moved: BTreeSet::new(), has_package_moves: false };
    let mut planner =
        MovePlanner { context, resolver, options, moves, is_surveyed: false, failures: Vec::new() };
    for abi in manifest.root_abis() {
        match planner.move_packages(abi) {
            Err(error) if error.is_unavailable() => {
                planner.failures.push((format!("the packages for {abi}"), error));
            }
            done => done?,
        }
    }
    // A wheel must suit the Python that the packages have just moved to.
    let mut moved = project.with_text(planner.moves.editor.text())?;
    moved.lock = planner.moves.lock.clone();
    let resolver = &Resolver { project: &moved, ..*resolver };
    match &options.to {
        Some(version) => planner.move_to_version(resolver, &downloads, version)?,
        None => planner.move_to_newest(resolver, &downloads)?,
    }
    if let Some((subject, error)) = planner.failures.first().filter(|_| !planner.is_surveyed) {
        return Err(error.clone().about(subject));
    }
    for (subject, error) in &planner.failures {
        context.events.notice(&format!("{subject}: left as locked: {error}"));
    }
    Ok(planner.moves)
}

impl MovePlanner<'_> {
    fn is_named(&self, name: &str) -> bool {
        self.options.name.as_ref().is_none_or(|asked| asked == name)
    }

    fn move_packages(&mut self, abi: Abi) -> Result<()> {
        let (project, sources) = (self.resolver.project, self.resolver.sources);
        let (lock, old_requests) = (&project.lock, project.package_requests(abi)?);
        let locked: Vec<_> = lock.packages(abi).collect();
        let group_of = |pin: &Pin| Group::of(pin, &old_requests);
        let mut groups = BTreeSet::new();
        let mut requests = old_requests.clone();
        for request in requests.iter_mut().filter(|it| self.is_named(it.package.short_name())) {
            groups.insert(request.package.group());
            *request = self
                .options
                .to
                .as_ref()
                .map_or(Ok(request.at_any_version()), |it| request.at_version(it))?;
        }
        // Naming a project moves all of its dependencies.
        let projects = old_requests
            .iter()
            .filter(|it| it.declared.is_some() && self.is_named(it.package.name()));
        let projects: Vec<_> = projects.map(|it| Some(it.package.group())).collect();
        let is_moving = |pin: &&Pin| {
            self.is_named(pin.name())
                || self.is_named(pin.short_name())
                || projects.contains(&group_of(pin))
        };
        let moving: Vec<_> = locked.iter().copied().filter(is_moving).collect();
        groups.extend(moving.iter().filter_map(|pin| group_of(pin)));
        if groups.is_empty() {
            return Ok(());
        }
        // What only a registry can answer is chosen now too, and wheels follow their Python.
        groups.extend(lock.kept_packages(abi, &old_requests).1.iter().map(|it| it.package.group()));
        groups.extend(groups.contains(&Group::Distribution).then_some(Group::Python));
        let open: Vec<_> =
            requests.iter().filter(|it| groups.contains(&it.package.group())).cloned().collect();
        let mut pins = packages::newest(sources, lock, abi, &open, &moving, self.options)?;
        let is_untouched = |pin: &&&Pin| {
            group_of(pin).is_some_and(|it| {
                !groups.contains(&it)
                    && requests.iter().any(|request| request.package.group() == it)
            })
        };
        pins.extend(locked.iter().filter(is_untouched).map(|pin| Pin::clone(pin)));
        self.is_surveyed = true;
        for (old, request) in old_requests.iter().zip(&mut requests).filter(|(old, new)| old != new)
        {
            let spec =
                project.manifest.packages_of(abi).find(|spec| spec.request.package == old.package);
            if let Some((spec, pin)) =
                spec.zip(pins.iter().find(|pin| pin.name() == old.package.name()))
            {
                *request = request.at_version(pin.full_version())?;
                let text = request.package.to_string();
                let (key, value) = text.split_once(':').expect("it starts with its ecosystem");
                self.moves.editor.replace(&TablePlace::Package(spec.position), key, value);
            }
        }
        for pin in &mut pins {
            if let Some(old) = locked.iter().find(|old| old.source == pin.source) {
                pin.archive_sha256 = old.archive_sha256.or(pin.archive_sha256);
                pin.listed = old.listed.or(pin.listed);
                pin.license = old.license.clone().or(pin.license.take());
                pin.integrity = None;
            }
        }
        let new = self.moves.lock.clone().with_packages(abi, requests, pins);
        self.moves.has_package_moves |= new != self.moves.lock;
        self.moves.lock = new;
        Ok(())
    }

    fn move_to_version(
        &mut self,
        resolver: &Resolver,
        downloads: &[Download],
        version: &str,
    ) -> Result<()> {
        let sources = || downloads.iter().map(|download| &download.wanted.source);
        if let Some((first, other)) =
            sources().zip(sources().skip(1)).find(|(a, b)| a.kind() != b.kind())
        {
            let message = format!("that names both {first} and {other}");
            return Err(Error::usage(message).hint("choose one with --runtime"));
        }
        for download in downloads {
            let wanted = download.suited(resolver)?;
            for request in &download.requests {
                let (name, label) = (request.placement(), request.version.as_deref());
                let (mut source, urls) =
                    source_at_version(name.name(), &wanted.source, &request.urls, label, version)?;
                if !request.is_file() {
                    source = resolver.sources.suited_to(source, request.abi, wanted.python)?;
                }
                self.move_request(request, &wanted.source, source, &urls);
            }
            self.is_surveyed = true;
        }
        Ok(())
    }

    fn move_to_newest(&mut self, resolver: &Resolver, downloads: &[Download]) -> Result<()> {
        let is_named = self.options.name.is_some();
        let events = &self.context.events;
        for (download, offer) in downloads.iter().zip(survey(resolver, downloads)?) {
            let pinned = &download.wanted.source;
            self.is_surveyed |= offer.is_ok() && (is_named || pinned.local_path().is_none());
            // A package that only repackages files has versions unrelated to theirs.
            let only_repackages = download.requests.iter().all(|it| {
                it.is_file() && it.version.is_some() && it.version.as_deref() != pinned.version()
            });
            let target = match offer {
                Ok(Offer { successor: Some(_), is_served: true, .. })
                    if only_repackages && !is_named =>
                {
                    let name = pinned.package_name();
                    events.notice(&format!(
                        "{name} only carries other projects' files, and is left as it is; `jnipack update {name}` moves it"
                    ));
                    continue;
                }
                Ok(Offer { successor: Some(successor), .. }) => successor,
                Ok(Offer { is_served: true, .. }) if is_named => pinned.clone(),
                Ok(Offer { is_served: true, .. }) => continue,
                Ok(offer) => {
                    events.notice(&offer.gone_notice(pinned, download.first().placement().name()));
                    continue;
                }
                Err(error) => {
                    self.failures.push((pinned.to_string(), error));
                    continue;
                }
            };
            for request in &download.requests {
                self.move_request(request, pinned, target.clone(), &request.urls);
            }
        }
        Ok(())
    }

    /// Points `request`, now at `pinned`, to `target`. One that follows a tag keeps following it.
    fn move_request(&mut self, request: &Request, pinned: &Source, target: Source, urls: &[Url]) {
        let Moves { editor, lock, moved, .. } = &mut self.moves;
        let to = self.options.to.as_deref();
        let follows = to.is_none()
            && match &request.source {
                Source::Oci(image) => image.reference().is_some_and(|it| it.digest.is_none()),
                source => source.version().is_none() && target.version().is_some(),
            };
        if !follows
            && (&request.source, &request.urls[..]) != (&target, urls)
            && !(to.is_none() && request.names(&target))
        {
            editor.replace_source(request, &target, urls);
        }
        let old = pinned.version().or(request.version.as_deref());
        for (key, text) in [("member", &request.member), ("version", &request.version)] {
            let renamed = text.as_ref().map(|text| renamed(text, old, to.or(target.version())));
            if let Some(renamed) = renamed.filter(|renamed| Some(renamed) != text.as_ref()) {
                editor.replace(&request.table(), key, renamed);
            }
        }
        let pin = Pin {
            request: follows.then(|| request.source.clone()),
            ..Pin::new(request.key(), target)
        };
        *lock = std::mem::take(lock).with([pin]);
        moved.insert(request.key());
    }
}
