//! Where a Python or Node project starts, and an example of the command that starts it.

use serde::Serialize;

use super::draft::Draft;
use crate::{
    android::names::Abi,
    checks::listing::RootPath,
    project::manifest::Manifest,
    sources::project::{PACKAGE_JSON, ProjectFolder},
    support::{error::Result, paths::is_within},
};

#[derive(Serialize)]
pub struct AddedProject {
    pub at: RootPath,
    /// Whether programs start in it.
    pub is_working_dir: bool,
    /// An example for an `[app]`'s `run`; None if the manifest has an `[app]` already.
    #[serde(skip)]
    pub example_run: Option<String>,
}

/// A TOML array that starts the first of the usual files that the project has.
fn example_run(folder: &ProjectFolder, has_command: impl Fn(&str) -> bool) -> String {
    const PORT: &str = r#""{{port}}""#;
    let first =
        |usual: &[&'static str]| *usual.iter().find(|it| folder.has(it)).unwrap_or(&usual[0]);
    let file = first(&["main.py", "app.py", "server.py", "app/main.py", "src/main.py"]);
    let module = file.trim_end_matches(".py").replace('/', ".");
    if folder.has("manage.py") && has_command("django-admin") {
        format!(r#"["python3", "manage.py", "runserver", "--noreload", {PORT}]"#)
    } else if has_command("uvicorn") {
        format!(r#"["uvicorn", "{module}:app", "--port", {PORT}]"#)
    } else if has_command("flask") {
        format!(r#"["flask", "--app", "{module}", "run", "--port", {PORT}]"#)
    } else if folder.files.iter().any(|file| file == PACKAGE_JSON) {
        let file = first(&["server.js", "index.js", "app.js", "src/server.js", "src/index.js"]);
        format!(r#"["node", "{file}"]"#)
    } else {
        format!(r#"["python3", "{file}"]"#)
    }
}

impl Draft<'_> {
    /// Has programs start in the project if it is the first that `old` gets, as they do on its
    /// author's machine.
    pub(super) fn start_in(
        &mut self,
        folder: &ProjectFolder,
        old: &Manifest,
        abi: Abi,
    ) -> Result<AddedProject> {
        let is_first = old.files.is_empty() && old.folders.is_empty() && old.app.is_none();
        let has_every_abi = self
            .project
            .manifest
            .abis
            .iter()
            .all(|abi| self.project.manifest.folders_of(*abi).any(|spec| spec.at == folder.at));
        if is_first && has_every_abi && old.launch.working_dir.is_none() {
            self.edit(|editor| editor.set_working_dir(&folder.at))?;
        }
        let example = example_run(folder, |name| self.has_command(abi, name));
        Ok(AddedProject {
            at: folder.at.clone(),
            is_working_dir: self.project.manifest.launch.working_dir.as_ref() == Some(&folder.at),
            example_run: old.app.is_none().then_some(example),
        })
    }

    /// Takes `working-dir` out if the folder of `old` that held it is gone.
    pub(in crate::adopt) fn drop_lost_working_dir(&mut self, old: &Manifest) -> Result<()> {
        let Some(path) = &old.launch.working_dir else { return Ok(()) };
        let holders = |manifest: &Manifest| {
            let holds =
                |at: &RootPath| *at == RootPath::top() || is_within(path.as_str(), at.as_str());
            manifest.folders.iter().filter(|spec| holds(&spec.at)).count()
        };
        if holders(&self.project.manifest) < holders(old) {
            self.edit(|editor| editor.remove_working_dir())?;
        }
        Ok(())
    }
}

#[test]
fn the_example_uses_the_server_that_the_project_brings() {
    for (file, command, expected) in [
        ("manage.py", "django-admin", "python3 manage.py runserver --noreload {{port}}"),
        ("server.py", "uvicorn", "uvicorn server:app --port {{port}}"),
        ("app.py", "flask", "flask --app app run --port {{port}}"),
        ("manage.py", "flask", "flask --app main run --port {{port}}"),
        ("app.py", "", "python3 app.py"),
    ] {
        let top = tempfile::tempdir().unwrap();
        fs_err::write(top.path().join(file), "").unwrap();
        let (at, path, files) = (RootPath::top(), ".".into(), Vec::new());
        let folder = ProjectFolder { at, path, top: top.path().into(), files };
        let run = example_run(&folder, |name| name == command);
        assert_eq!(serde_json::from_str::<Vec<String>>(&run).unwrap().join(" "), expected);
    }
}
