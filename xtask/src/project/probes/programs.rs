//! What the first word of a probe's or an app's `run` may be.

use toml::Spanned;

use crate::{
    project::{
        manifest::{CommandName, FileSpec, root::FolderSpec},
        plan::root::SHELL,
    },
    support::text::{Mistake, base_name, nearest},
};

/// The programs that a manifest names.
pub struct Programs<'a> {
    pub files: &'a [FileSpec],
    pub folders: &'a [FolderSpec],
    /// A root's commands are unknown until it is locked, so probing and packing check them.
    pub has_root: bool,
}

/// What a `run` may call the file.
pub fn program_names(file: &FileSpec) -> impl Iterator<Item = &str> {
    std::iter::once(file.name.as_str()).chain(file.commands.iter().map(|name| name.as_str()))
}

impl Programs<'_> {
    /// The program that `run` starts, if the bundle may have it.
    pub fn first_word(&self, run: &Spanned<Vec<Spanned<String>>>) -> Result<String, Mistake> {
        let program = run.get_ref().first().map_or("", |name| name.get_ref());
        let mut names: Vec<_> =
            self.files.iter().filter(|file| !file.data).flat_map(program_names).collect();
        let is_path = program.starts_with('/') && !program.contains('\0');
        let is_folders = self.folders.iter().any(|folder| folder.names_command(program));
        if is_path || names.contains(&program) || is_folders {
            return Ok(program.to_owned());
        }
        // That path leads to a package's shell if there is one, and else to Android's.
        if program == base_name(SHELL) {
            return Ok(SHELL.to_owned());
        }
        if self.has_root && program.parse::<CommandName>().is_ok() {
            return Ok(program.to_owned());
        }
        names.sort_unstable();
        names.dedup();
        let fix = match nearest(program, names, 1)[..] {
            [name] => format!(
                "give a file's `name` or a command, then each argument: `[\"{name}\", \"-V\"]`"
            ),
            _ if self.has_root => {
                "give a command, then each argument: `[\"git\", \"-v\"]`".to_owned()
            }
            _ => "add the program as a `[[file]]` first".to_owned(),
        };
        Err(Mistake::new(run.span(), format!("no program is named `{program}`"), fix))
    }
}
