//! How programs are started, as data in the record. The launcher, adb and the emulator only fill in
//! the folders.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    android::names::{LibName, Soname},
    checks::role::{Launch, Role},
};

/// For the files of one ABI.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchPlan {
    /// Each link, and the file that it leads to.
    pub links: BTreeMap<Template, Template>,
    pub programs: BTreeMap<LibName, ProgramPlan>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramPlan {
    /// The file to execute, then the arguments that come before the caller's.
    pub argv: Vec<Template>,
    pub env: Environment,
    /// Variables that the program must not inherit.
    pub unset: Vec<VariableName>,
    pub cwd: Template,
}

pub type Environment = BTreeMap<VariableName, Template>;

/// Where the plan's folders are at one site.
pub struct Folders<'a> {
    pub libs: &'a str,
    pub home: &'a str,
    pub tmp: &'a str,
    pub links: &'a str,
}

/// Text in which `{libs}`, `{home}`, `{tmp}` and `{links}` stand for folders. Other braces are text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template(String);

impl Template {
    /// In one pass, so that a folder's own name is never taken for a placeholder.
    pub fn fill(&self, folders: &Folders) -> String {
        let Folders { libs, home, tmp, links } = *folders;
        let known = [("libs}", libs), ("home}", home), ("tmp}", tmp), ("links}", links)];
        let mut pieces = self.0.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let found = known.iter().find_map(|(name, to)| Some((*to, piece.strip_prefix(name)?)));
            filled.extend(<[&str; 2]>::from(found.unwrap_or(("{", piece))));
        }
        filled
    }
}

impl FromStr for Template {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('\0') {
            return Err("a NUL character cannot be passed to a program: remove it");
        }
        Ok(Template(text.to_owned()))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(Template);

/// A name that a shell can export.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableName(String);

impl FromStr for VariableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !text.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!(
                "{text:?} cannot name a variable: use letters, digits and `_`, with no digit first"
            ));
        }
        Ok(VariableName(text.to_owned()))
    }
}

impl fmt::Display for VariableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(VariableName);

/// What a plan needs to know of a file.
pub struct PlannedFile<'a> {
    pub name: &'a LibName,
    pub provides: &'a [Soname],
    pub role: Role,
    pub launch: Option<Launch>,
}

fn in_libs(file: &PlannedFile) -> Template {
    Template(format!("{{libs}}/{}", file.name))
}

impl LaunchPlan {
    /// `env` is the manifest's, and outweighs the defaults.
    pub fn new(files: &[PlannedFile], env: &Environment) -> LaunchPlan {
        let loader = files.iter().find(|file| file.role == Role::Loader);
        let mut plan = LaunchPlan { links: BTreeMap::new(), programs: BTreeMap::new() };
        for file in files {
            // musl finds a library by its file name alone.
            for name in file.provides {
                plan.links.insert(Template(format!("{{links}}/{name}")), in_libs(file));
            }
            if let Some(program) = ProgramPlan::new(file, loader, env) {
                plan.programs.insert(file.name.clone(), program);
            }
        }
        plan
    }
}

impl ProgramPlan {
    /// None for a file that cannot be started.
    fn new(
        file: &PlannedFile,
        loader: Option<&PlannedFile>,
        env: &Environment,
    ) -> Option<ProgramPlan> {
        let argv = match (file.role, file.launch) {
            (_, Some(Launch::Loader)) => vec![in_libs(loader?), in_libs(file)],
            (Role::Loader, _) | (_, Some(_)) => vec![in_libs(file)],
            (_, None) => return None,
        };
        let defaults = [
            ("HOME", "{home}"),
            ("TMPDIR", "{tmp}"),
            ("BUN_TMPDIR", "{tmp}"),
            ("LD_LIBRARY_PATH", "{links}:{libs}"),
        ];
        let mut variables: Environment = defaults
            .map(|(name, value)| (VariableName(name.into()), Template(value.into())))
            .into();
        variables.extend(env.clone());
        // Android's own preloads are built for its libc, and would break any other.
        let mut unset = vec![VariableName("LD_PRELOAD".into())];
        unset.retain(|name| !variables.contains_key(name));
        // Such a program names its loader by a relative path.
        let cwd = if file.launch == Some(Launch::FromLibraryDir) { "{libs}" } else { "{home}" };
        Some(ProgramPlan { argv, env: variables, unset, cwd: Template(cwd.into()) })
    }
}

#[test]
fn only_the_folders_are_filled_in_and_only_once() {
    let folders = Folders { libs: "/l", home: "/{tmp}", tmp: "/t", links: "/k" };
    let text = Template(r#"{home}:{libs}{links} {"a":{tmp}} {other} {"#.into());
    assert_eq!(text.fill(&folders), r#"/{tmp}:/l/k {"a":/t} {other} {"#);
}
