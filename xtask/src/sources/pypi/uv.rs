//! Gets uv, and has it choose the versions of Python packages.

use std::{
    collections::{BTreeMap, BTreeSet},
    env::consts::{ARCH, EXE_SUFFIX, OS},
    path::{Path, PathBuf},
};

use xshell::Shell;

use super::{BundledPython, PythonRequirement, pip};
use crate::{
    android::names::Abi,
    sources::{KnownHash, Sources, Wanted, host, source::Source},
    support::{
        atomic,
        error::{Error, Result},
        files,
        http::Location,
    },
};

const VERSION: &str = "0.14.0";
/// The wheel for each host: its system and processor, its platform tag, and its SHA-256.
const BUILDS: [(&str, &str, &str, &str); 6] = [
    (
        "linux",
        "x86_64",
        "musllinux_1_1_x86_64",
        "f8931a38a233d76dcd5ce36056d53d5e9cd3d68b0eecbd8a4efdf059abdd731c",
    ),
    (
        "linux",
        "aarch64",
        "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
        "8e0f49f43a6b8dffa1101e53543e751f8ef2b89e2554b820dfd556bc4a4ae3c3",
    ),
    (
        "macos",
        "x86_64",
        "macosx_10_12_x86_64",
        "278b26679b8213678e50c675d44fe374086ae4451c10503021fba1745af1317f",
    ),
    (
        "macos",
        "aarch64",
        "macosx_11_0_arm64",
        "facb765f1064d5831935155ff350e181a691aeb57671edac3df03e4fc19c43ee",
    ),
    (
        "windows",
        "x86_64",
        "win_amd64",
        "bf2aa77b0798ddc74520593c4a89f37deca603761eec08a792587a934f42ecb3",
    ),
    (
        "windows",
        "aarch64",
        "win_arm64",
        "f16a8c333b11056609b5827f2ea7fe863fd73b6110cc8626bcb4ff1e848f34c5",
    ),
];
const OVERRIDE: &str = "JNIPACK_UV";

/// What uv is asked.
#[derive(Default)]
pub struct Question {
    pub requirements: BTreeSet<PythonRequirement>,
    pub constraints: BTreeSet<PythonRequirement>,
    pub overrides: BTreeSet<PythonRequirement>,
    pub excluded: BTreeSet<String>,
    /// The versions to keep where the requirements allow, by name.
    pub preferred: BTreeMap<String, String>,
    pub wheel_folders: Vec<PathBuf>,
}

pub struct Chosen {
    pub version: String,
    /// The packages that depend on it.
    pub via: Vec<String>,
}

/// The path of uv: the pinned one, unpacked into the store.
fn program(sources: &Sources) -> Result<PathBuf> {
    if let Some(own) = std::env::var_os(OVERRIDE).filter(|it| !it.is_empty()) {
        return Ok(std::path::absolute(own)?);
    }
    let hint = format!("install uv {VERSION} or later, and set {OVERRIDE} to its path");
    let (.., platform, sha256) =
        (BUILDS.iter().find(|it| (it.0, it.1) == (OS, ARCH))).ok_or_else(|| {
            Error::environment(format!("no uv is pinned for {OS} on {ARCH}")).hint(&hint)
        })?;
    let path = sources.store.derived("tools")?.join(format!("{sha256}-uv{EXE_SUFFIX}"));
    if path.is_file() {
        return Ok(path);
    }
    let wheel = format!("uv-{VERSION}-py3-none-{platform}.whl").parse().expect("a wheel's name");
    let hash = KnownHash::Archive(sha256.parse().expect("a SHA-256"));
    let wanted = Wanted {
        hash,
        is_locked: true,
        ..Wanted::new(Source::Pypi(wheel), Abi::default(), Vec::new())
    };
    let package = sources
        .obtain(&wanted)
        .map_err(|error| if error.is_unavailable() { error.hint(&hint) } else { error })?;
    let member = format!("uv-{VERSION}.data/scripts/uv{EXE_SUFFIX}");
    let mut taken = package.unpack(&[&member], path.parent().expect("it is in the store"))?;
    let file = taken.members.remove(&taken.listing.resolve(&member)?).expect("it was taken").path;
    atomic::make_executable(&file)?;
    atomic::rename(file, &path)?;
    Ok(path)
}

fn address(index: &Location) -> Result<String> {
    Ok(match index {
        Location::Web(url) => url.to_string(),
        Location::Disk(folder) => url::Url::from_file_path(std::path::absolute(folder)?)
            .map_or_else(|()| folder.display().to_string(), Into::into),
    })
}

fn write_lines(path: &Path, lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<()> {
    Ok(fs_err::write(path, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())?)
}

/// Reads lines such as `anyio==4.0  # via fastapi, starlette, -r in.txt`.
fn parse_answer(text: &str) -> BTreeMap<String, Chosen> {
    let chosen = |line: &str| {
        let (pinned, via) = line.split_once("# via").unwrap_or((line, ""));
        let (name, version) = pinned.trim().split_once("==")?;
        let via = via.split(',').map(str::trim).filter(|it| !it.is_empty() && !it.contains(' '));
        Some((
            name.to_owned(),
            Chosen { version: version.to_owned(), via: via.map(str::to_owned).collect() },
        ))
    };
    text.lines().filter(|line| !line.starts_with('#')).filter_map(chosen).collect()
}

/// The versions that uv chooses among wheels, by name. The inner error is uv's reason why none fit.
pub fn choose(
    sources: &Sources,
    abi: Abi,
    python: BundledPython,
    question: &Question,
) -> Result<Result<BTreeMap<String, Chosen>, String>> {
    let uv = sources.once("uv", || program(sources))?;
    let _wait = sources.events.steps(&format!("uv chooses the packages for {abi}"), None);
    let scratch = sources.store.scratch()?;
    let folder = scratch.path();
    write_lines(&folder.join("in.txt"), &question.requirements)?;
    write_lines(&folder.join("constraints.txt"), &question.constraints)?;
    write_lines(&folder.join("overrides.txt"), &question.overrides)?;
    write_lines(&folder.join("excludes.txt"), &question.excluded)?;
    write_lines(
        &folder.join("out.txt"),
        question.preferred.iter().map(|(name, version)| format!("{name}=={version}")),
    )?;
    let indexes = pip::indexes(sources)?.iter().map(address).collect::<Result<Vec<_>>>()?;
    let (default, extra) = indexes.split_last().expect("there is a default index");
    let shell = Shell::new().map_err(Error::environment)?;
    let mut command = host::command(&shell, &sources.settings.resolve("."), folder, &uv);
    // uv's own settings could make it build, or look where `fetch` would not.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"UV_"))
    {
        command = command.env_remove(name);
    }
    let fixed = "pip compile in.txt -o out.txt -c constraints.txt --overrides overrides.txt \
        --excludes excludes.txt --only-binary :all: --no-config --no-python-downloads --system \
        --system-certs --no-header --annotation-style line --color never --no-progress --quiet";
    command = (command.args(fixed.split_whitespace()))
        .args(["--python-version", &python.version().to_string()])
        .args(["--python-platform", &python.uv_platform(abi)])
        .args(sources.http.is_offline().then_some("--offline"))
        // Addresses may hold credentials, which other users could read among the arguments.
        .env("UV_DEFAULT_INDEX", default)
        .env("UV_INDEX", extra.join(" "));
    for wheels in &question.wheel_folders {
        command = command.arg("--find-links").arg(std::path::absolute(wheels)?);
    }
    let Err(complaint) = host::run(command)? else {
        return Ok(Ok(parse_answer(
            &files::read_text(&folder.join("out.txt"))?.unwrap_or_default(),
        )));
    };
    let complaint = complaint.trim_start_matches("error: ");
    if complaint.contains("No interpreter found") {
        return Err(Error::environment("uv needs some Python on this machine to choose versions")
            .hint("install Python 3, of any version; `fetch --locked` needs none"));
    }
    match complaint.split_once("No solution found") {
        Some((_, why)) => Ok(Err(why.split_once("cause: ").map_or(why, |(_, why)| why).to_owned())),
        None => Err(Error::unavailable(format!("uv: {complaint}"))
            .hint("check the index and the network (`jnipack doctor`)")),
    }
}

#[test]
fn an_answer_gives_versions_and_dependants() {
    let answer =
        parse_answer("anyio==4.1  # via a, b, -c constraints.txt\nc==1+x\n# excluded:\n# d==1\n");
    assert_eq!(answer["anyio"].via, ["a", "b"]);
    assert_eq!((answer["c"].version.as_str(), answer.len()), ("1+x", 2));
}
