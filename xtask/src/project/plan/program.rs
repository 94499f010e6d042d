//! One program's command line, variables and working folder.

use serde::{Deserialize, Serialize};

use super::{Environment, Surroundings, Template, VariableName, image, root};
use crate::{
    checks::{
        links::COMMAND_FOLDER,
        role::{Launch, Role},
        starter,
    },
    project::{command::CommandName, record::Recorded},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramPlan {
    /// The file to execute, then the arguments that come before the caller's.
    pub argv: Vec<Template>,
    /// An image's Cmd: the arguments if the caller gives none. They have no placeholders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub default_arguments: Vec<String>,
    pub env: Environment,
    /// Variables that the program must not inherit.
    pub unset: Vec<VariableName>,
    pub cwd: Template,
}

const FOLDER_VARIABLES: [(&str, &str); 3] =
    [("HOME", "{home}"), ("TMPDIR", "{tmp}"), ("BUN_TMPDIR", "{tmp}")];

const SHELL_VARIABLES: [(&str, &str); 2] = [("SHELL", root::SHELL), ("PATH", starter::PATH)];

/// The user and the certificates are the launcher's, whatever an image says.
const LAUNCHER_VARIABLES: [(&str, &str); 7] = [
    ("USER", root::USER),
    ("LOGNAME", root::USER),
    ("SSL_CERT_FILE", root::CERTIFICATES),
    ("NODE_EXTRA_CA_CERTS", root::CERTIFICATES),
    ("CURL_CA_BUNDLE", root::CERTIFICATES),
    ("REQUESTS_CA_BUNDLE", root::CERTIFICATES),
    ("GIT_SSL_CAINFO", root::CERTIFICATES),
];

fn variables(pairs: &[(&str, &str)]) -> Environment {
    pairs.iter().map(|&(name, value)| (VariableName(name.into()), Template(value.into()))).collect()
}

impl ProgramPlan {
    /// Whether the line ends with the starter's own options, as for an image with no Entrypoint or Cmd.
    pub fn names_no_program(&self) -> bool {
        let options = self.argv.iter().take_while(|word| word.0 != "--");
        self.default_arguments.is_empty() && options.count() + 1 == self.argv.len()
    }

    /// None for a file that cannot be started.
    pub(super) fn new(
        file: &Recorded,
        command: Option<&CommandName>,
        loader: Option<Template>,
        around: &Surroundings,
    ) -> Option<ProgramPlan> {
        let mut words = match (file.role, file.launch) {
            (_, Some(Launch::Loader)) => vec![loader?, file.in_libs()],
            (Role::Loader, _) | (_, Some(_)) => vec![file.in_libs()],
            (_, None) => return None,
        };
        if !file.starter {
            // Such a program names its loader by a relative path.
            let cwd = if file.launch == Some(Launch::FromLibraryDir) { "{libs}" } else { "{home}" };
            let defaults = variables(&[("LD_LIBRARY_PATH", "{links}:{libs}")]);
            return Some(ProgramPlan::with_variables(
                words,
                defaults,
                Template(cwd.into()),
                around,
            ));
        }
        if file.loader_path.as_ref().is_none_or(|path| starter::place_in_root(path).is_some()) {
            // Programs look for their helpers beside their own path, as uvx does for uv.
            let Some(name) = command.or(file.commands.first()) else {
                return Some(ProgramPlan::through_starter(None, vec![file.in_libs()], around));
            };
            let argv0 = command.map_or_else(|| file.in_libs(), |name| Template(name.to_string()));
            let path = Template(format!("{COMMAND_FOLDER}/{name}"));
            return Some(ProgramPlan::through_starter(Some(argv0), vec![path], around));
        }
        if let Some(name) = command {
            // The starter cannot put a loader at that path, so it starts the loader itself.
            words.splice(1..1, ["--argv0", name.as_str()].map(|word| Template(word.into())));
        }
        Some(ProgramPlan::through_starter(None, words, around))
    }

    pub(super) fn through_starter(
        argv0: Option<Template>,
        words: Vec<Template>,
        around: &Surroundings,
    ) -> ProgramPlan {
        let starter = format!("{{libs}}/{}", starter::FILE_NAME);
        let mut options = vec![starter.as_str(), "--root", "{root}", "--dns", "{dns}"];
        options.extend(around.settings.run_downloaded.then_some("--run-downloaded"));
        options.extend(argv0.iter().flat_map(|name| ["--argv0", name.0.as_str()]));
        let for_image = around.image.map(image::starter_options).unwrap_or_default();
        options.extend(for_image.iter().map(|word| word.0.as_str()));
        options.push("--");
        let argv = options.into_iter().map(|word| Template(word.into())).chain(words).collect();
        let mut defaults = variables(&SHELL_VARIABLES);
        defaults.extend(around.image.into_iter().flat_map(image::variables));
        defaults.extend(variables(&LAUNCHER_VARIABLES));
        let cwd = match &around.settings.working_dir {
            Some(path) => root::in_root(&Template::literal(path.as_str()).0),
            None => around.image.map_or(Template("{home}".into()), image::working_folder),
        };
        ProgramPlan::with_variables(argv, defaults, cwd, around)
    }

    fn with_variables(
        argv: Vec<Template>,
        defaults: Environment,
        cwd: Template,
        around: &Surroundings,
    ) -> ProgramPlan {
        let mut env = variables(&FOLDER_VARIABLES);
        if around.has_root {
            // Without it, glibc's programs assume ASCII.
            env.extend(variables(&[("LANG", "C.UTF-8")]));
        }
        env.extend(defaults);
        env.extend(around.settings.env.clone());
        // Android's own libraries are built for its libc, and would break any other.
        let inherited = ["LD_LIBRARY_PATH", "LD_PRELOAD"].map(|name| VariableName(name.into()));
        let unset = inherited.into_iter().filter(|name| !env.contains_key(name)).collect();
        ProgramPlan { argv, default_arguments: Vec::new(), env, unset, cwd }
    }
}
