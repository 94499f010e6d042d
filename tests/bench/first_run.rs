//! `cargo xtask` from a clean clone, beside `cargo build --release`: to build, and then to run.

use std::{fs, path::PathBuf, process::Command};

use crate::{
    support::{self, Sandbox, keys::SigningKey, real, repository},
    timing::{medians, print_share, seconds},
};

fn clone() -> PathBuf {
    real::kept("first-run")
}

/// The program that `build` left for a profile.
pub fn built(profile: &str) -> PathBuf {
    clone().join("target").join(profile).join("jnipack")
}

pub fn build() {
    fs::remove_dir_all(clone()).ok();
    support::run(Command::new("git").args(["clone", "-q"]).arg(repository()).arg(clone()))
        .success();
    let processor_seconds = |line: &str| {
        let mut time = Command::new("time");
        time.args(["-f", "%U %S", "cargo"]).args(line.split(' ')).current_dir(clone());
        let stderr = support::run(time.env_remove("CARGO_TARGET_DIR")).success().stderr;
        assert!(stderr.contains("Compiling jnipack"), "the build must show");
        stderr.lines().last().unwrap().split(' ').map(|it| it.parse::<f64>().unwrap()).sum()
    };
    let alias = processor_seconds("xtask --version");
    print_share("processor time to build", alias, processor_seconds("build --release"), 40.0);
}

/// Times the two programs that `build` left.
pub fn alias() {
    let sandbox = Sandbox::new();
    real::staged("opencode");
    let mut vendor = real::jnipack();
    support::run(vendor.args(["vendor", "--runtime", "portable"]).arg(sandbox.path("mirror")))
        .success();
    let key = SigningKey::rsa("Bench");
    sandbox.write("key.pk8", &key.pkcs8);
    sandbox.write("key.der", &key.certificate);
    let fetch = "fetch --locked --offline --runtime portable --mirror mirror";
    let apk = "apk --key key.pk8 --cert key.der --out app.apk";
    for (job, line, output) in [("cold fetch", fetch, "jniLibs"), ("cold apk", apk, "app.apk")] {
        let cold = |profile: &str| {
            fs::remove_dir_all(sandbox.cache()).ok();
            fs::remove_dir_all(sandbox.path(output)).ok();
            let mut jnipack = sandbox.program(built(profile));
            for source in ["NPM", "DEBIAN", "PYPI"] {
                jnipack.env_remove(format!("JNIPACK_{source}_MIRROR"));
            }
            seconds(jnipack.args(line.split(' ')))
        };
        let [alias, release] = medians(7, [&mut || cold("xtask"), &mut || cold("release")]);
        print_share(job, alias, release, 115.0);
    }
}
