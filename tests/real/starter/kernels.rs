//! Boots Debian's arm64 kernels in qemu, since qemu-user cannot add a seccomp filter.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::app::{Arch, built_once};
use crate::support::{Ran, repository, run};

#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    Pages4K,
    Pages16K,
}

#[derive(Clone, Copy)]
pub enum Processor {
    Common,
    /// Two cores with BTI, pointer authentication and SVE.
    Newest,
}

impl Kernel {
    pub fn page_size(self) -> usize {
        match self {
            Kernel::Pages4K => 4096,
            Kernel::Pages16K => 16384,
        }
    }

    fn image(self) -> PathBuf {
        let folder = match self {
            Kernel::Pages4K => unpacked("bookworm", Arch::Arm64, &["linux-image-arm64"]),
            Kernel::Pages16K => unpacked("trixie", Arch::Arm64, &["linux-image-arm64-16k"]),
        };
        folder.join("vmlinuz")
    }

    /// Boots with `folder` as the root and runs each command in turn, as root, with /proc, /dev and
    /// loopback but no other network. A command's two streams arrive together, as `stdout`.
    /// Adds `init` and `commands` to the folder.
    pub fn run(self, folder: &Path, commands: &[Vec<String>], limit_seconds: u32) -> Vec<Ran> {
        self.run_on(Processor::Common, folder, commands, limit_seconds)
    }

    pub fn run_on(
        self,
        processor: Processor,
        folder: &Path,
        commands: &[Vec<String>],
        limit_seconds: u32,
    ) -> Vec<Ran> {
        let mut gcc = Arch::Arm64.gcc();
        gcc.arg("-static").arg(repository().join("tests/fixtures/starter/init.c"));
        run(gcc.arg("-o").arg(folder.join("init"))).success();
        let list: String = commands.iter().map(|words| words.join("\0") + "\0\n\0").collect();
        fs::write(folder.join("commands"), list).unwrap();

        let initramfs = tempfile::NamedTempFile::new().unwrap();
        let mut pack = Command::new("sh");
        pack.args(["-c", "find . | cpio --quiet -o -H newc -R 0:0"]).current_dir(folder);
        run(pack.stdout(initramfs.reopen().unwrap())).success();

        let mut qemu = Command::new("timeout");
        qemu.arg(limit_seconds.to_string()).arg("qemu-system-aarch64");
        qemu.args(["-M", "virt", "-m", "4096", "-nic", "none", "-no-reboot"]);
        qemu.args(match processor {
            Processor::Common => ["-cpu", "cortex-a76", "-smp", "1"],
            Processor::Newest => ["-cpu", "max,pauth-impdef=on", "-smp", "2"],
        });
        qemu.args(["-display", "none", "-monitor", "none", "-serial", "stdio"]);
        qemu.args(["-append", "console=ttyAMA0 quiet loglevel=1 panic=-1 cryptomgr.notests"]);
        qemu.arg("-kernel").arg(self.image()).arg("-initrd").arg(initramfs.path());
        let console = run(&mut qemu).success().stdout;

        let results: Vec<_> = console.split("<<begin>>").skip(1).filter_map(finished).collect();
        assert_eq!(results.len(), commands.len(), "the machine stopped early:\n{console}");
        results
    }
}

fn finished(console: &str) -> Option<Ran> {
    let (output, rest) = console.split_once("<<end>>")?;
    let code = rest.lines().next()?.parse().ok();
    Some(Ran { code, stdout: output.into(), stderr: String::new() })
}

/// A kept folder with the files of Debian packages.
pub fn unpacked(suite: &str, arch: Arch, packages: &[&str]) -> PathBuf {
    let script = "tests/fixtures/starter/debian.sh";
    let name = format!("{suite}-{}-{}", arch.debian(), packages.join("-"));
    built_once(&name, &[script], |folder| {
        let mut bash = Command::new("bash");
        bash.arg(repository().join(script)).arg(folder).args([suite, arch.debian()]);
        run(bash.args(packages)).success();
    })
}
