//! What a path or a package's name says of its use.

use crate::{
    support::paths::{folder_of, is_within, split},
    tree::extras::{DOC, is_legal},
};

/// Packages that maintainer scripts call, none of which ever runs.
const INSTALLERS: [&str; 12] = [
    "adduser",
    "apk-tools",
    "apt",
    "debconf",
    "dpkg",
    "init-system-helpers",
    "install-info",
    "opensysusers",
    "runit-helper",
    "systemd-standalone-sysusers",
    "systemd-standalone-tmpfiles",
    "ucf",
];
const DRIVER_FOLDERS: [&str; 3] = ["dri", "gbm", "vdpau"];
const DRIVER_NAMES: [&str; 4] = ["libEGL_", "libGLX_", "libgallium", "libvulkan_"];
const COMMAND_FOLDERS: [&str; 5] =
    ["/usr/bin", "/usr/games", "/usr/local/bin", "/usr/local/sbin", "/usr/sbin"];
const LICENCE_FOLDERS: [&str; 2] = ["/usr/share/common-licenses", "/usr/share/licenses"];
/// Manuals and the installers' own lists, which name every file and use none.
const UNREAD_FOLDERS: [&str; 11] = [
    DOC,
    "/usr/lib/apk",
    "/usr/share/bash-completion",
    "/usr/share/info",
    "/usr/share/lintian",
    "/usr/share/locale",
    "/usr/share/man",
    "/var/cache",
    "/var/lib/apt",
    "/var/lib/dpkg",
    "/var/log",
];

pub fn is_installer(package: &str) -> bool {
    INSTALLERS.contains(&package)
}

/// Whether a package is for work on packages, so that it may really run an installer.
pub fn works_on_packages(package: &str) -> bool {
    package.split('-').any(|part| ["apk", "apt", "dpkg"].contains(&part) || part.starts_with("deb"))
}

/// A driver for a display server or a GPU's device, of which an app's programs have neither.
pub fn is_driver(path: &str) -> bool {
    let (folder, name) = split(path);
    DRIVER_FOLDERS.contains(&split(folder).1) && is_library_folder(folder_of(folder))
        || is_library_folder(folder) && DRIVER_NAMES.iter().any(|start| name.starts_with(start))
}

/// One of glibc's modules for a character set.
pub fn is_charset_module(path: &str) -> bool {
    let (folder, name) = split(path);
    split(folder).1 == "gconv" && is_library_folder(folder_of(folder)) && name.ends_with(".so")
}

fn is_abi_folder(name: &str) -> bool {
    name.ends_with("-linux-gnu") || name.ends_with("-linux-musl")
}

/// Whether a loader seeks libraries there by name. Any other folder may hold plug-ins.
pub fn is_library_folder(folder: &str) -> bool {
    let (above, name) = split(folder);
    ["/usr/lib", "/usr/lib64"].contains(&folder) || above == "/usr/lib" && is_abi_folder(name)
}

pub fn is_command(path: &str) -> bool {
    COMMAND_FOLDERS.contains(&folder_of(path))
}

pub fn is_unread(path: &str) -> bool {
    UNREAD_FOLDERS.iter().any(|folder| is_within(path, folder))
}

/// Another package's licence may lead here, so these stay even of a package that goes.
pub fn is_licence(path: &str) -> bool {
    is_legal(path) || folder_of(path) == DOC || LICENCE_FOLDERS.iter().any(|it| is_within(path, it))
}

/// Replaces the name of the ABI's own folder in a pattern, so that one line serves every ABI.
pub fn for_any_abi(pattern: &str) -> String {
    Vec::from_iter(pattern.split('/').map(|part| if is_abi_folder(part) { "*" } else { part }))
        .join("/")
}
