//! Two trees that hold the programs of tests/fixtures/starter/cases: a Linux root, and an app whose
//! private folder has the same root for the starter.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    app::{self, Arch, built_once},
    kernels::unpacked,
};
use crate::support::{Ran, Sandbox, device::without_network, files_below, repository, run};

const FIXTURES: &str = "tests/fixtures/starter";
pub const LIBS: &str = "/data/app/lib";
pub const ROOT: &str = "/data/data/app/root";

#[derive(Clone, Copy, Debug)]
pub enum Libc {
    /// 2.36, which unwinds from wherever a cancellation lands.
    StaticGlibc,
    /// 2.41, which looks at the PC first, as musl does.
    DynamicGlibc,
    DynamicMusl,
}

/// When the starter rewrites a call site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rewrite {
    Never,
    First,
    WhenHot,
}

impl Rewrite {
    pub const ALL: [Rewrite; 3] = [Rewrite::Never, Rewrite::First, Rewrite::WhenHot];

    /// Puts the variable before a command, as for `env`.
    pub fn applied_to(self, command: Vec<String>) -> Vec<String> {
        let variable = match self {
            Rewrite::Never => "JNIPACK_REWRITE=never",
            Rewrite::First => "JNIPACK_REWRITE=first",
            Rewrite::WhenHot => return command,
        };
        [vec![variable.into()], command].concat()
    }
}

pub fn starter(arch: Arch) -> PathBuf {
    repository().join("gradle-shim/starter").join(arch.abi()).join("libjnipack.so")
}

pub fn machine(arch: Arch) -> &'static str {
    match arch {
        Arch::Arm64 => "aarch64",
        Arch::X86_64 => "x86_64",
    }
}

/// musl's `include` or `lib` folder.
pub fn musl(arch: Arch, kind: &str) -> PathBuf {
    let packages = unpacked("trixie", arch, &["musl", "musl-dev"]);
    packages.join(format!("usr/{kind}/{}-linux-musl", machine(arch)))
}

/// For a `gcc` that has its sources already. The program seeks its loader in `loader_folder`.
pub fn link_to_musl<'a>(gcc: &'a mut Command, arch: Arch, loader_folder: &str) -> &'a mut Command {
    gcc.args(["-nostdinc", "-nostdlib", "-pie", "-isystem"])
        .arg(musl(arch, "include"))
        .arg(musl(arch, "lib").join("Scrt1.o"))
        .arg("-L")
        .arg(musl(arch, "lib"))
        .arg(format!("-Wl,--dynamic-linker={loader_folder}/ld-musl-{}.so.1", machine(arch)))
        .args(["-lc", "-lgcc"])
}

fn compiled_cases(arch: Arch, libc: Libc) -> PathBuf {
    let names = files_below(&repository().join(FIXTURES).join("cases"));
    let sources: Vec<_> = names.iter().map(|name| format!("{FIXTURES}/cases/{name}")).collect();
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    let folder = built_once(&format!("cases-{}-{libc:?}", arch.debian()), &sources, |folder| {
        let mut gcc = arch.gcc();
        gcc.current_dir(repository()).args(sources.iter().filter(|name| name.ends_with(".c")));
        if arch == Arch::Arm64 {
            gcc.args(["-mbranch-protection=standard", "-mno-outline-atomics"]);
        }
        match libc {
            Libc::StaticGlibc => gcc.args(["-fexceptions", "-fno-plt", "-static"]),
            // Linkage tables have no unwinding rules on arm64, and lazy binding takes much stack.
            Libc::DynamicGlibc => gcc.args(["-fexceptions", "-fno-plt"]),
            Libc::DynamicMusl => link_to_musl(&mut gcc, arch, "/lib"),
        };
        run(gcc.args(["-O1", "-o"]).arg(folder.join("cases"))).success();
    });
    folder.join("cases")
}

/// The bundle's files: each one's source, its path in the root, and its staged name.
fn bundle(arch: Arch, libc: Libc) -> Vec<(PathBuf, String, String)> {
    let musl_loader = format!("usr/lib/ld-musl-{}.so.1", machine(arch));
    let mut files = vec![
        (compiled_cases(arch, libc), "usr/bin/cases".into(), "libcases.so".into()),
        (musl(arch, "lib").join("libc.so"), musl_loader, "libldmusl.so".into()),
    ];
    if let Libc::DynamicGlibc = libc {
        let packages = unpacked("trixie", arch, &["libc6", "libgcc-s1"]);
        let loader = match arch {
            Arch::Arm64 => "ld-linux-aarch64.so.1",
            Arch::X86_64 => "ld-linux-x86-64.so.2",
        };
        files.extend([loader, "libc.so.6", "libgcc_s.so.1"].map(|name| {
            let source = packages.join(format!("usr/lib/{}-linux-gnu/{name}", machine(arch)));
            (source, format!("usr/lib/{name}"), format!("lib{name}.so"))
        }));
    }
    files
}

fn make_folders(parent: &Path, names: &[&str]) {
    names.iter().for_each(|name| fs::create_dir_all(parent.join(name)).unwrap());
}

fn copy_program(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap();
    fs::set_permissions(to, fs::Permissions::from_mode(0o755)).unwrap();
}

fn make_root(root: &Path) {
    make_folders(root, &["etc", "tmp", "opt", "run", "var/tmp", "dev/shm"]);
    make_folders(root, &["usr/bin", "usr/lib", "usr/sbin"]);
    for (link, target) in [("bin", "bin"), ("sbin", "sbin"), ("lib", "lib"), ("lib64", "lib")] {
        symlink(format!("usr/{target}"), root.join(link)).unwrap();
    }
}

/// The commands that use the trees, at the path where those commands will find them.
pub struct Trees {
    pub path: String,
}

impl Trees {
    pub fn build(folder: &Path, arch: Arch, libc: Libc, api: u32) -> Trees {
        let plain = folder.join("plain");
        let app = folder.join("app");
        let root = app.join(&ROOT[1..]);
        let libs = app.join(&LIBS[1..]);
        make_root(&plain);
        make_root(&root);
        make_folders(&plain, &["proc", "shm", "data/data/app/files"]);
        make_folders(&app, &["proc", "dev", "data/data/app/files", &LIBS[1..]]);
        run(Command::new("cp").arg("-a").arg(app::system(arch)).arg(&app)).success();

        copy_program(&starter(arch), &libs.join("libjnipack.so"));
        symlink(LIBS, root.join(".jnipack-libs")).unwrap();
        for (source, path, staged) in bundle(arch, libc) {
            copy_program(&source, &plain.join(&path));
            copy_program(&source, &libs.join(&staged));
            symlink(format!("../../.jnipack-libs/{staged}"), root.join(path)).unwrap();
        }

        let mut gcc = arch.gcc();
        gcc.arg("-static").arg(repository().join(FIXTURES).join("plain.c"));
        run(gcc.arg("-o").arg(folder.join("as_plain"))).success();
        copy_program(&app::as_app(arch), &folder.join("as_app"));
        fs::write(folder.join("allowed"), app::allowed_numbers(arch, api)).unwrap();
        Trees { path: folder.to_str().unwrap().into() }
    }

    pub fn plainly(&self, group: &str) -> Vec<String> {
        let path = &self.path;
        vec![
            format!("{path}/as_plain"),
            format!("{path}/plain"),
            "/usr/bin/cases".into(),
            group.into(),
        ]
    }

    /// `line` is what follows the starter's `--root`, split at spaces.
    pub fn in_app(&self, line: &str) -> Vec<String> {
        let mut words =
            ["as_app", "app", "allowed"].map(|name| format!("{}/{name}", self.path)).to_vec();
        words.extend([format!("{LIBS}/libjnipack.so"), "--root".into(), ROOT.into()]);
        words.extend(line.split(' ').map(String::from));
        words
    }

    pub fn group_in_app(&self, group: &str) -> Vec<String> {
        self.in_app(&format!("--dns 5353 -- /usr/bin/cases {group}"))
    }
}

/// Trees for this machine's own kernel.
pub struct NativeTrees {
    pub trees: Trees,
    sandbox: Sandbox,
}

impl NativeTrees {
    pub fn new(libc: Libc, api: u32) -> Self {
        let sandbox = Sandbox::new();
        NativeTrees {
            trees: Trees::build(&sandbox.path("trees"), Arch::X86_64, libc, api),
            sandbox,
        }
    }

    pub fn run(&self, command: &[String]) -> Ran {
        run(without_network(&self.sandbox, "env").arg("-i").args(command))
    }
}
