//! The same Debian 13 files twice: in a plain root, and in an app's. tests/bench uses them too.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::app::{self, Arch, built_once};
use crate::support::{repository, run};

const SCRIPT: &str = "tests/fixtures/starter/roots.sh";
const STARTER: &str = "data/app/lib/libjnipack.so";

pub struct Roots(PathBuf);

impl Roots {
    /// `finish` adds to the plain root, before the app's is made from it. `sources` are the files
    /// on which it and `packages` depend.
    pub fn new(name: &str, sources: &[&str], packages: &str, finish: impl FnOnce(&Path)) -> Roots {
        let script = || Command::new(repository().join(SCRIPT));
        let folder = built_once(name, &[&[SCRIPT], sources].concat(), |folder| {
            run(script().arg("unpack").arg(folder).args(packages.split_whitespace())).success();
            finish(&folder.join("plain"));
            run(script().arg("install").arg(folder).arg(app::system(Arch::X86_64))).success();
        });
        let starter = folder.join("app").join(STARTER);
        let built = repository().join("gradle-shim/starter/x86_64/libjnipack.so");
        run(Command::new("install").arg(built).arg(starter)).success();
        Roots(folder)
    }

    pub fn path(&self, relative: &str) -> String {
        self.0.join(relative).to_str().unwrap().into()
    }

    /// The words that start a program in the app, under the filter of an API level or under none.
    pub fn in_app(&self, api: Option<u32>) -> Vec<String> {
        let allowed = api.map_or("-".into(), |api| {
            let list = self.path(&format!("allowed-{api}"));
            fs::write(&list, app::allowed_numbers(Arch::X86_64, api)).unwrap();
            list
        });
        let as_app = app::as_app(Arch::X86_64).to_str().unwrap().into();
        let starter = format!("/{STARTER} --root /data/data/app/root --run-downloaded --");
        let starter = starter.split(' ').map(String::from);
        [as_app, self.path("app"), allowed].into_iter().chain(starter).collect()
    }
}
