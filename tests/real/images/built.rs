//! Images built from Debian's packages, in the shape of the official ones.

use std::{path::Path, process::Command};

use crate::support::{real::kept, repository, run};

/// Writes an image of tests/fixtures/images as an OCI layout, tagged `latest`. Its /etc/release
/// holds `release`. The architectures have Debian's names.
#[track_caller]
pub fn build(name: &str, release: u32, architectures: &[&str], layout: &Path) {
    let mut command = Command::new(repository().join("tests/fixtures/images/build.sh"));
    command.arg(kept("image-layers")).arg(layout);
    run(command.arg(name).arg(release.to_string()).args(architectures)).success();
}
