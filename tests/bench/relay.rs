//! A request through the app's relay, beside the same request to the program's socket.

use std::process::Command;

use crate::{
    support::{self, files_below, repository},
    timing::verdict,
};

const TARGET_MILLISECONDS: f64 = 1.0;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let [shim, fixtures] =
        ["gradle-shim/java", "tests/fixtures/ports"].map(|it| repository().join(it));
    let mut javac = Command::new("javac");
    javac.arg("-d").arg(folder.path()).args(files_below(&shim).iter().map(|name| shim.join(name)));
    javac.args(["RelayAlone.java", "UnixConnector.java"].map(|name| fixtures.join(name)));
    support::run(&mut javac).success();

    let mut java = Command::new("java");
    java.current_dir(&folder).args(["RelayAlone", "socket", "state", "node"]);
    let medians =
        support::run(java.arg(fixtures.join("latency.js")).arg("socket")).success().stdout;
    let (direct, relayed) = medians.trim().split_once(' ').unwrap();
    let [direct, relayed] = [direct, relayed].map(|it| it.parse::<f64>().unwrap() * 1000.0);
    let added = relayed - direct;
    println!(
        "a request: {relayed:.2} ms against {direct:.2} ms, {:.1}× and {added:.2} ms more \
         (target {TARGET_MILLISECONDS} ms: {})",
        relayed / direct,
        verdict(added < TARGET_MILLISECONDS)
    );
}
