//! What a probe or `run` may name as its program, and that program's version.

use std::{collections::BTreeSet, path::Path};

use super::ProbedBundle;
use crate::{
    bundle::root_programs::{linked_paths, nearest_programs, staged_listing},
    checks::listing::{RootPath, is_mapped},
    project::{
        manifest::root::FolderSpec,
        probes::{
            Probe,
            values::{BASE_VERSION, VERSION, Values},
        },
    },
    support::{
        error::{Error, Result},
        paths::top_name,
        text::nearest,
    },
};

/// The launcher or Android supplies files here that no archive lists.
const FILLED_AT_LAUNCH: [&str; 5] = ["/etc", "/run", "/tmp", "/usr/bin", "/var/tmp"];

/// The version without Debian's epoch, and without a revision or a suffix.
fn base_version(version: &str) -> Option<&str> {
    let upstream = version.split_once(':').filter(|(epoch, _)| epoch.parse::<u32>().is_ok());
    upstream.map_or(version, |(_, rest)| rest).split(['-', '+', '~']).next()
}

impl ProbedBundle<'_> {
    /// Where `program` lies in the root, unless it is a file's name or one of a file's commands.
    pub(super) fn path_of<'p>(&'p self, program: &'p str) -> Option<&'p str> {
        if program.starts_with('/') {
            return Some(program);
        }
        let commands = &self.plan().filter(|_| self.spec(program).is_none())?.commands;
        Some(commands.get(&program.parse().ok()?)?.as_str())
    }

    pub fn has(&self, program: &str) -> bool {
        self.spec(program).is_some()
            || self.path_of(program).is_some()
            || self.is_image_command(program)
    }

    /// The names and commands that look most like `program`.
    pub fn nearest(&self, program: &str) -> String {
        let names = self.plan().into_iter().flat_map(|plan| {
            let commands = plan.commands.keys().map(|name| name.as_str());
            plan.programs.keys().map(String::as_str).chain(commands)
        });
        nearest(program, names.collect::<BTreeSet<_>>(), 5).join(", ")
    }

    /// Fails for a path that only the archives could supply, and that they lack.
    pub fn require_path(&self, path: &str) -> Result<()> {
        let Some((plan, libs)) = self.plan().zip(self.staged_in.as_ref()) else { return Ok(()) };
        let is_within = |place: &str| Path::new(path).starts_with(place);
        let mut links = linked_paths(plan);
        let is_filled =
            FILLED_AT_LAUNCH.into_iter().any(is_within) || links.any(|link| is_within(&link));
        if is_filled || path.parse::<RootPath>().is_err() || !is_mapped(path) {
            return Ok(());
        }
        let listing = staged_listing(libs, plan.archives())?;
        let mut listed = listing.entries.keys().map(RootPath::as_str);
        // A packaged root is the only source of /usr and /opt, even where it has nothing there.
        let is_archived = listed.clone().any(|it| top_name(it) == top_name(path))
            || plan.archive.is_some() && ["/usr", "/opt"].into_iter().any(is_within);
        if !is_archived || listing.open(path).is_some() || listed.any(|it| it == path) {
            return Ok(());
        }
        let close = nearest_programs(&listing, path);
        Err(Error::usage(format!("the root for {} has no {path}", self.abi))
            .hint(format!("the nearest are {close}")))
    }

    /// The version of the package or folder that a command or a path of the root comes from.
    fn packaged_version(&self, program: &str, path: &str) -> Option<String> {
        let has_command =
            |folder: &&FolderSpec| folder.commands.keys().any(|it| it.as_str() == program);
        let folder = self.project.manifest.folders_of(self.abi).find(has_command);
        let file =
            self.files().find(|file| file.path.as_ref().is_some_and(|it| it.as_str() == path));
        // A link or a script, such as python3, is mostly named after its package.
        let owner = (folder.map(|folder| folder.at.as_str()))
            .or(file.and_then(|file| file.package.as_deref()))
            .unwrap_or(program);
        let packages = &self.record.roots.get(&self.abi)?.packages;
        packages.iter().find(|package| package.name == owner)?.version.clone()
    }

    /// The placeholder values that come from the lock, such as `{{version}}`.
    pub fn values(&self, probe: &Probe) -> Result<Values> {
        let program = &probe.program;
        let (version, lack, fix) = if let Some(path) = self.path_of(program) {
            self.require_path(program)?;
            let fix = "write the version out, or start a file or a package's own program";
            (self.packaged_version(program, path), format!("{program} has no version"), fix)
        } else if self.is_image_command(program) {
            let fix = "add `version = \"…\"` to [image]";
            (self.packaged_version("/", "/"), "the image has no version".to_owned(), fix)
        } else {
            let spec = self.spec(program).ok_or_else(|| self.not_staged(program))?;
            let version = self.record.file(self.abi, &spec.name).and_then(|it| it.version.clone());
            let fix = "add `version = \"…\"` to its table";
            (version, format!("the source of {} gives no version", spec.name), fix)
        };
        let mut values = Values::default();
        match version {
            Some(version) => {
                values.set(BASE_VERSION, base_version(&version));
                values.set(VERSION, version);
            }
            None if probe.uses(VERSION) || probe.uses(BASE_VERSION) => {
                return Err(Error::usage(lack).hint(fix));
            }
            None => {}
        }
        Ok(values)
    }
}

#[test]
fn a_base_version_is_upstream_s_own() {
    for version in ["2.47.3", "2.47.3-r0", "1:2.47.3-0+deb13u1", "2.47.3+dfsg-1", "2.47.3~rc1"] {
        assert_eq!(base_version(version), Some("2.47.3"));
    }
}
