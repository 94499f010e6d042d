//! Real programs, started natively by the real launcher under the rules of three Android releases.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::{
    app::{Arch, built_once},
    programs_cases::*,
    programs_phone::{App, Phone, source},
};
use crate::support::{real, run};

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = ["tests/app/programs/fetch.go", "tests/app/programs/spawn.c"];
    built_once("app-programs", &sources, |folder| {
        let mut go = Command::new("go");
        go.env("CGO_ENABLED", "0").env("GOTOOLCHAIN", "local").args(["build", "-o"]);
        run(go.arg(folder.join("go")).arg(source("programs/fetch.go"))).success();
        let compile = |compiler: &mut Command, name| {
            run(compiler.arg(source("programs/spawn.c")).arg("-o").arg(folder.join(name))).success()
        };
        compile(&mut Command::new("musl-gcc"), "spawn");
        compile(&mut Arch::X86_64.gcc(), "glibc-dynamic");
        compile(Arch::X86_64.gcc().arg("-static"), "glibc-static");
    })
});

static DEFAULT: LazyLock<PathBuf> = LazyLock::new(|| stage("default", &["go", "spawn"]));
static OPTIONS: LazyLock<PathBuf> = LazyLock::new(|| stage("options", &[]));

/// Stages a manifest of tests/app by its lock, with programs that were compiled here.
fn stage(name: &str, compiled: &[&str]) -> PathBuf {
    let folder = real::kept(&format!("app-bundle-{name}"));
    fs::create_dir_all(&folder).unwrap();
    let mut manifest = fs::read_to_string(source(&format!("{name}.toml"))).unwrap();
    for program in compiled {
        fs::copy(PROGRAMS.join(program), folder.join(program)).unwrap();
        manifest += &format!("\n[[file]]\nname = \"lib{program}.so\"\npath = \"{program}\"\n");
    }
    fs::write(folder.join("jnipack.toml"), manifest).unwrap();
    fs::copy(source(&format!("{name}.lock")), folder.join("jnipack.lock")).unwrap();
    run(real::jnipack().current_dir(&folder).arg("fetch")).success();
    folder.join("jniLibs")
}

/// Manifests refuse glibc, so its programs get a root by hand, and join the bundle's libraries.
fn add_glibc(phone: &Phone) {
    let libs = "/data/app/options/lib";
    let add = |from: &Path, name: &str| {
        fs::copy(from, phone.path(&libs[1..]).join(name)).unwrap();
    };
    add(&PROGRAMS.join("glibc-static"), "libglibc-static.so");
    add(&PROGRAMS.join("glibc-dynamic"), "libglibc-dynamic.so");
    add(Path::new("/lib64/ld-linux-x86-64.so.2"), "libldglibc.so");
    add(Path::new("/lib/x86_64-linux-gnu/libc.so.6"), "libglibc.so");
    let root = phone.path("data/data/glibc");
    for folder in ["etc", "tmp", "lib", "lib64"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::write(root.join("etc/passwd"), "app:x:10123:10123::/:/bin/sh\n").unwrap();
    symlink(libs, root.join(".jnipack-libs")).unwrap();
    symlink("../.jnipack-libs/libldglibc.so", root.join("lib64/ld-linux-x86-64.so.2")).unwrap();
    symlink("../.jnipack-libs/libglibc.so", root.join("lib/libc.so.6")).unwrap();
}

const GLIBC: &[Case] = &[
    passes(
        "/data/app/options/lib/libjnipack.so --root /data/data/glibc -- \
         /data/app/options/lib/libglibc-static.so",
        SPAWNED,
    ),
    passes(
        "/data/app/options/lib/libjnipack.so --root /data/data/glibc -- \
         /data/app/options/lib/libglibc-dynamic.so",
        SPAWNED,
    ),
];

const DOWNLOAD_REFUSED: &[Case] = &[
    Case { line: "./downloaded", code: 126, says: &[] },
    Case { line: "/bin/sh -c './downloaded 2>&1'", code: 126, says: &["Permission denied"] },
];

const WITH_OPTIONS: &[Case] = &[
    passes("./downloaded", SPAWNED),
    passes("/bin/sh -c ./downloaded", SPAWNED),
    // The control: without the starter, Android's filter ends Bun with SIGSYS.
    Case { line: "libbun.so --print '6 * 7'", code: 128 + 31, says: &[] },
];

fn failures(app: &mut App, action: &str, bundle: &str, cases: &[Case]) -> Vec<String> {
    cases.iter().filter_map(|case| case.failure(&app.run(action, bundle, case.line))).collect()
}

fn real_programs_work_at(api: u32) {
    let phone = Phone::new(Arch::X86_64, api);
    for (bundle, staged) in [("default", &DEFAULT), ("options", &OPTIONS)] {
        phone.install(bundle, staged);
        let downloaded = phone.path(&format!("data/data/{bundle}/home/downloaded"));
        fs::copy(PROGRAMS.join("spawn"), downloaded).unwrap();
    }
    add_glibc(&phone);
    phone.add_servers(&phone.plain_bun("default", "libbun.so"));

    let mut app = phone.start_app();
    let mut failed = Vec::new();
    for cases in [BUN, COMPILED, DOWNLOAD_REFUSED, AGENTS] {
        failed.extend(failures(&mut app, "run", "default", cases));
    }
    failed.extend(failures(&mut app, "run", "options", WITH_OPTIONS));
    failed.extend(failures(&mut app, "direct", "options", GLIBC));
    assert!(failed.is_empty(), "{} cases failed:\n\n{}", failed.len(), failed.join("\n\n"));

    let mut top: Vec<_> =
        phone.path("").read_dir().unwrap().flatten().map(|it| it.file_name()).collect();
    top.sort();
    assert_eq!(top, ["bin", "data", "dev", "etc", "proc", "sys", "system"], "a path escaped");
    assert_eq!(phone.path("system/etc").read_dir().unwrap().count(), 0, "a path escaped");
}

#[test]
fn real_programs_work_at_api_29() {
    real_programs_work_at(29);
}

#[test]
fn real_programs_work_at_api_34() {
    real_programs_work_at(34);
}

#[test]
fn real_programs_work_at_api_35() {
    real_programs_work_at(35);
}
