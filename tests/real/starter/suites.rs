//! Others' test suites give the same results under the starter as on the plain kernel, apart from
//! tests/fixtures/starter/suites/differences.txt.

use std::{process::Command, sync::Mutex};

use super::suites_roots::Roots;
use crate::support::{repository, run};

const PACKAGES: &str = "dash bash coreutils findutils grep sed mawk netbase libc-bin procps \
    python3 libpython3.13-testsuite golang-1.24-go stress-ng source:libuv1";
const BUILD: &str = "tests/fixtures/starter/suites/build.sh";
const COMPARE: &str = "tests/fixtures/starter/suites/compare.py";

/// Each suite fills the machine, and many of their tests have time limits.
static TURN: Mutex<()> = Mutex::new(());

fn compare(suite: &str) {
    let _turn = TURN.lock();
    let roots = Roots::new("suite-roots", &[BUILD, file!()], PACKAGES, |root| {
        run(Command::new(repository().join(BUILD)).arg(root)).success();
    });
    let mut in_app = roots.in_app(Some(35));
    in_app.insert(1, "--setuid".into());
    let mut python = Command::new("python3");
    python.arg("-B").arg(repository().join(COMPARE)).arg(suite).arg(roots.path("")).args(in_app);
    print!("{}", run(&mut python).success().stdout);
}

#[test]
#[ignore = "takes minutes, and needs root"]
fn slow_cpython() {
    compare("cpython");
}

#[test]
#[ignore = "takes minutes, and needs root"]
fn slow_go() {
    compare("go");
}

#[test]
#[ignore = "takes minutes, and needs root"]
fn slow_libuv() {
    compare("libuv");
}

#[test]
#[ignore = "takes minutes, and needs root"]
fn slow_stress_ng() {
    compare("stress-ng");
}
