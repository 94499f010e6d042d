//! What a container image's configuration adds to the plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LaunchPlan, ProgramPlan, Surroundings, Template, VariableName, root};
use crate::{
    android::names::Abi,
    checks::{listing::is_mapped, starter::is_lent_to_image},
    project::record::RecordedImage,
    support::paths::components,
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

/// Makes the image's User a second name of the app's, so that `chown postgres` changes nothing and passes.
fn name_user(plan: &mut LaunchPlan, user: &str) {
    let (user, group) = user.split_once(':').unwrap_or((user, user));
    let lines = [
        ("/etc/passwd", user, format!("{{uid}}:{{gid}}::{{home}}:{}", root::SHELL)),
        ("/etc/group", group, "{gid}:".to_owned()),
    ];
    for (file, name, rest) in lines {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if is_name && !["root", root::USER].contains(&name) {
            plan.files
                .entry(root::in_root(file))
                .and_modify(|text| text.0 += &format!("{name}:x:{rest}\n"));
        }
    }
}

pub(super) fn add(plan: &mut LaunchPlan, abi: Abi, image: &RecordedImage, around: &Surroundings) {
    let config = &image.config;
    let entrypoint = config.entrypoint.iter().map(|word| Template::literal(word)).collect();
    let start = ProgramPlan::through_starter(None, entrypoint, around);
    let start = ProgramPlan { default_arguments: config.cmd.clone(), ..start };
    plan.programs.entry(image.command.to_string()).or_insert(start);
    name_user(plan, config.user.as_deref().unwrap_or_default());
    // Images build their own libraries into /usr/local, where musl looks by default.
    let musl_path = root::in_root(&format!("/etc/ld-musl-{}.path", abi.arch()));
    plan.files.entry(musl_path).and_modify(|text| text.0.insert_str(0, "/usr/local/lib\n"));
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
