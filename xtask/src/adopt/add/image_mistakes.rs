//! Requests that mean an image, but do not name one as `oci:` does.

use std::{fs::File, io::BufReader, path::Path};

use super::{options::AddOptions, request::AddRequest};
use crate::{
    android::names::Abi,
    project::Project,
    sources::{oci::ImageSource, source::Source},
    support::{
        archive,
        error::{Error, Result},
        files,
        text::base_name,
    },
};

const BUILD_FILES: [&str; 2] = ["Dockerfile", "Containerfile"];
const LAYOUT_MARK: &str = "oci-layout";

/// Whether the path is named as `Dockerfile`, `Dockerfile.dev` or `web.dockerfile` is.
pub fn is_build_file(path: &str) -> bool {
    let name = base_name(path);
    let parts: Vec<_> = name.split('.').collect();
    let ending = parts[parts.len() - 1];
    BUILD_FILES.iter().any(|it| {
        name == *it
            || parts.len() > 1 && ending.eq_ignore_ascii_case(it)
            || parts[0] == *it && !parts.contains(&"tar")
    })
}

/// `path` in a form that `oci:` does not take for a name in a registry.
pub fn as_image_path(path: &str) -> String {
    let is_plain = matches!(path.split('/').next(), Some("." | "..")) || Path::new(path).has_root();
    if is_plain { path.to_owned() } else { format!("./{path}") }
}

/// What to write in place of another tool's `prefix:rest`.
pub fn other_tools_form(prefix: &str, rest: &str) -> Option<String> {
    let named =
        |text: &str| text.parse::<ImageSource>().map_or("IMAGE".into(), |it| it.to_string());
    let bare = rest.trim_start_matches("//");
    Some(match prefix {
        "oci" if bare == rest => return None,
        "oci" | "docker" | "podman" | "image" | "container" | "registry" => {
            format!("write `oci:{}` for an image in a registry", named(bare))
        }
        "oci-archive" | "docker-archive" => {
            format!("write `oci:{}` for an image's archive", as_image_path(rest))
        }
        "docker-daemon" | "containers-storage" => format!(
            "jnipack asks no container engine: run `docker save -o image.tar {}`, then add `oci:image.tar`",
            named(bare)
        ),
        _ => return None,
    })
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Says how to build the image of `file`, which is a path from the manifest's folder.
fn build_first(project: &Project, file: &str, abis: &[Abi]) -> Result<Error> {
    let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let real = files::real_path(&project.resolve(folder))?;
    let name = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    let name = if name.is_empty() { "image" } else { &name };
    let input = format!("-f {} {}", shell_word(file), shell_word(&as_image_path(folder)));
    let platforms = abis.iter().map(|abi| match abi {
        Abi::Arm64 => "linux/arm64",
        Abi::X86_64 => "linux/amd64",
    });
    let platforms: Vec<_> = platforms.collect();
    let podman = platforms.iter().zip(abis).map(|(platform, abi)| {
        format!("  podman build --platform {platform} --manifest {name} {input}  # {abi}\n")
    });
    Ok(Error::usage(format!("{file} describes a build, and jnipack runs none")).hint(format!(
        "build the image from the manifest's folder, with Docker:\n  \
         docker buildx build --platform {} --output type=oci,dest={name}.tar {input}\n\
         or with Podman:\n{}  podman manifest push --all {name} oci-archive:{name}.tar\n\
         then run `jnipack add oci:{name}.tar`",
        platforms.join(","),
        podman.collect::<String>(),
    )))
}

/// Whether `path` is an OCI layout, or an archive of one or from `docker save`.
fn is_image(path: &Path) -> bool {
    if path.is_dir() {
        return path.join(LAYOUT_MARK).is_file();
    }
    let Ok(file) = File::open(path) else { return false };
    archive::scan::<()>(&mut BufReader::new(file), |_, _, _| Ok(None)).is_ok_and(|taken| {
        let has = |name| taken.listing.paths().any(|path| path == name);
        has(LAYOUT_MARK)
            || has("manifest.json") && taken.listing.paths().any(|path| path.ends_with(".tar"))
    })
}

/// Refuses a Dockerfile, an image given as `path:`, and a layout given as a registry's name.
/// With `--at` or `--member`, the user wants the files as they are.
pub fn refuse(project: &Project, options: &AddOptions, abis: &[Abi]) -> Result<()> {
    let AddRequest::Source(source) = &options.request else { return Ok(()) };
    if !options.is_whole() {
        return Ok(());
    }
    let text = source.spec();
    let path = project.resolve(&text);
    let as_image = |what: &str| {
        Err(Error::usage(format!("{text} is {what}"))
            .hint(format!("write `oci:{}`", as_image_path(&text))))
    };
    match source {
        Source::Oci(ImageSource::Registry(_)) if path.is_dir() && is_image(&path) => {
            as_image("read as a name in a registry, but is also an image on disk")
        }
        Source::Path(_) if is_image(&path) => as_image("a container image"),
        Source::Path(_) | Source::Oci(ImageSource::Disk(_)) => {
            let file = if path.is_file() {
                is_build_file(&text).then(|| text.clone())
            } else {
                let name = BUILD_FILES.iter().find(|name| path.join(name).is_file());
                let name = name.filter(|_| !is_image(&path));
                name.map(|name| format!("{}/{name}", text.trim_end_matches('/')))
            };
            file.map_or(Ok(()), |file| Err(build_first(project, &file, abis)?))
        }
        _ => Ok(()),
    }
}
