//! What a container image's configuration adds to the plan.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{LaunchPlan, ProgramPlan, Surroundings, Template, VariableName, root};
use crate::{
    android::names::Abi,
    checks::{listing::is_mapped, starter::is_lent_to_image},
    project::record::RecordedImage,
    support::paths::{components, is_within},
};

/// An app's own paths lead through these, and `realpath` looks at each name.
const ABOVE_THE_APP: [&str; 2] = ["/data", "/mnt"];

/// The folders here may lie behind the image's links, so a site makes them last, and only if they are missing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImagePlan {
    /// The user's data. Each gets the archives' files once, and only its owner may enter it.
    pub volumes: Vec<Template>,
    pub folders: Vec<Template>,
    /// Where each port below 1024 really listens.
    pub ports: BTreeMap<u16, u16>,
}

/// A path of the configuration, which may be relative or have `..`, from the top. That is empty.
fn plain(path: &str) -> String {
    let mut names = Vec::new();
    for name in components(path) {
        match name {
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.iter().flat_map(|name| ["/", name]).collect()
}

/// None for the top, and for a path that stays Android's.
fn in_root(path: &str) -> Option<Template> {
    let path = plain(path);
    (is_mapped(&path) || is_lent_to_image(&path))
        .then(|| root::in_root(&Template::literal(&path).0))
}

pub(super) fn working_folder(image: &RecordedImage) -> Template {
    match plain(image.config.working_dir.as_deref().unwrap_or_default()) {
        top if top.is_empty() => root::in_root(""),
        path => in_root(&path).unwrap_or_else(|| Template::literal(&path)),
    }
}

fn assignments(image: &RecordedImage) -> impl Iterator<Item = (&str, &str)> {
    let entries = image.config.env.iter().filter(|entry| !entry.contains('\0'));
    entries.filter_map(|entry| entry.split_once('=')).filter(|(name, _)| !name.is_empty())
}

/// Those that a shell can export. The starter is given the others.
pub(super) fn variables(image: &RecordedImage) -> impl Iterator<Item = (VariableName, Template)> {
    assignments(image)
        .filter_map(|(name, value)| Some((name.parse().ok()?, Template::literal(value))))
}

pub(super) fn starter_options(image: &RecordedImage) -> Vec<Template> {
    let ports = image.ports.iter().map(|(low, real)| ("--port", format!("{low}={real}")));
    let unexportable: BTreeMap<_, _> =
        assignments(image).filter(|(name, _)| name.parse::<VariableName>().is_err()).collect();
    let variables = unexportable.iter().map(|(name, value)| ("--env", format!("{name}={value}")));
    let words = ports.chain(variables).flat_map(|(flag, value)| [flag.to_owned(), value]);
    ["--image".to_owned()].into_iter().chain(words).map(|word| Template::literal(&word)).collect()
}

/// Adds the image's users and groups after the launcher's. Its User becomes a second name of the app's,
/// so that `chown postgres` changes nothing and passes.
fn add_accounts(plan: &mut LaunchPlan, image: &RecordedImage) {
    let user = image.config.user.as_deref().unwrap_or_default();
    let (user, group) = user.split_once(':').unwrap_or((user, user));
    let files = [
        (
            "/etc/passwd",
            user,
            format!("{{uid}}:{{gid}}::{{home}}:{}", root::SHELL),
            &image.found.users,
        ),
        ("/etc/group", group, "{gid}:".to_owned(), &image.found.groups),
    ];
    for (file, own, rest, lines) in files {
        let is_name = own.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && own.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let alias = is_name.then(|| format!("{own}:x:{rest}"));
        let mut names = BTreeSet::from(["root".to_owned(), root::USER.to_owned()]);
        let text = &mut plan.files.get_mut(&root::in_root(file)).expect("every root has it").0;
        for line in alias.into_iter().chain(lines.iter().map(|line| Template::literal(line).0)) {
            if !line.contains('\0')
                && names.insert(line.split(':').next().unwrap_or_default().into())
            {
                text.extend([&line, "\n"]);
            }
        }
    }
}

/// The kernel follows a link unmapped, and Android 9 has no /dev/stdout.
fn outside_target(target: &str) -> Template {
    match ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|it| *it == target) {
        Some(stream) => Template(format!("/proc/self/fd/{stream}")),
        None if is_within(target, "/dev/shm") => root::in_root(&Template::literal(target).0),
        None => Template::literal(target),
    }
}

pub(super) fn add(plan: &mut LaunchPlan, abi: Abi, image: &RecordedImage, around: &Surroundings) {
    let config = &image.config;
    let entrypoint = config.entrypoint.iter().map(|word| Template::literal(word)).collect();
    let start = ProgramPlan::through_starter(None, entrypoint, around);
    let start = ProgramPlan { default_arguments: config.cmd.clone(), ..start };
    plan.programs.entry(image.command.to_string()).or_insert(start);
    add_accounts(plan, image);
    let musl_path = root::in_root(&format!("/etc/ld-musl-{}.path", abi.arch()));
    let searched: String = image.found.library_folders.iter().flat_map(|it| [it, "\n"]).collect();
    plan.files
        .entry(musl_path)
        .and_modify(|text| text.0.insert_str(0, &Template::literal(&searched).0));
    for (path, target) in &image.found.outside_links {
        let free = in_root(path.as_str()).filter(|place| !plan.files.contains_key(place));
        if let Some(place) = free {
            plan.links.entry(place).or_insert_with(|| outside_target(target));
        }
    }
    let folders = ABOVE_THE_APP.into_iter().chain(config.working_dir.as_deref());
    plan.image = Some(ImagePlan {
        volumes: config.volumes.iter().filter_map(|path| in_root(path)).collect(),
        folders: folders.filter_map(in_root).collect(),
        ports: image.ports.clone(),
    });
}

#[test]
fn a_path_of_the_configuration_never_leaves_the_root() {
    for (path, place) in [
        ("/data/", Some("{root}/data")),
        ("srv/../../../app/.", Some("{root}/app")),
        ("/{home}", Some("{root}/{left-brace}home}")),
        ("/data/user/0", None),
        ("/proc", None),
        ("/.jnipack-libs", None),
        ("/..", None),
    ] {
        assert_eq!(in_root(path).map(|it| it.0).as_deref(), place, "{path}");
    }
}
