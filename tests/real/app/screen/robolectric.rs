//! Runs JUnit classes on Android's own framework classes, with an APK's manifest, resources and assets.

use std::process::Command;

use crate::support::{Ran, Sandbox, device::without_network, repository, run};

pub struct Robolectric<'a>(&'a Sandbox);

impl<'a> Robolectric<'a> {
    /// Compiles the launcher, the app and `sources`, which are paths in the repository.
    pub fn new(sandbox: &'a Sandbox, sources: &[&str]) -> Self {
        let mut prepare = Command::new(repository().join("tests/fixtures/robolectric/prepare"));
        run(prepare.current_dir(repository()).arg(sandbox.path("robolectric")).args(sources))
            .success();
        Robolectric(sandbox)
    }

    /// Runs in the sandbox's folder, in a private network. `api` is 26, 28 or 36; `options` are the JVM's.
    #[track_caller]
    pub fn passes(&self, apk: &str, api: u32, class: &str, options: &[&str]) -> Ran {
        let mut junit = without_network(self.0, "unshare");
        // A supervisor ends what runs under its name, which would include another test's program.
        junit.args(["-pf", "--mount-proc", "--kill-child", "timeout"]);
        junit.args(["300", "robolectric/run", apk, &api.to_string(), class]).args(options);
        run(&mut junit).success().stdout_has("OK (")
    }
}
