//! What the launch and the checks need to know from an image's /etc.

use super::stack::Stack;
use crate::{
    android::names::Abi,
    project::record::Distribution,
    support::{
        error::Result,
        paths::{below, merged},
    },
    tree::{paths, supplied},
};

pub const USERS: &str = "/etc/passwd";
pub const GROUPS: &str = "/etc/group";
/// The launcher writes these, and its own must stand.
const LAUNCHERS: [&str; 6] = [
    USERS,
    GROUPS,
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs/ca-certificates.crt",
];
const MUSL_DEFAULT: &str = "/lib:/usr/local/lib:/usr/lib";
/// The most lines that are taken from one file. Each goes into the record.
const MAX_LINES: usize = 2000;
const MAX_LINE: usize = 1024;

fn musl_list(abi: Abi) -> String {
    format!("/etc/ld-musl-{}.path", abi.arch())
}

pub fn is_the_launchers(path: &str) -> bool {
    let is_musl_list = || Abi::ALL.into_iter().any(|abi| musl_list(abi) == path);
    below(path, "/etc").is_some() && (LAUNCHERS.contains(&path) || is_musl_list())
}

fn is_plain(line: &str) -> bool {
    line.len() <= MAX_LINE && !line.contains(char::is_control)
}

/// The entries of /etc/passwd or /etc/group.
pub fn accounts(stack: &Stack, path: &str) -> Result<Vec<String>> {
    let is_entry = |line: &&str| !line.starts_with('#') && line.contains(':') && is_plain(line);
    Ok(stack.text(path)?.lines().filter(is_entry).take(MAX_LINES).map(Into::into).collect())
}

pub fn distribution(stack: &Stack) -> Result<Option<Distribution>> {
    let text = stack.text("/etc/os-release")? + "\n" + &stack.text("/usr/lib/os-release")?;
    let value = |key: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
            .filter(|value| !value.is_empty() && is_plain(value))
    };
    Ok(value("ID=").map(|id| Distribution { id, version: value("VERSION_ID=") }))
}

/// The folders that the image tells its loader to search, in their order.
pub fn library_folders(abi: Abi, stack: &Stack) -> Result<Vec<String>> {
    let has = |path: &str| stack.open(path).is_some();
    let mut listed = Vec::new();
    // glibc knows the folders of ld.so.conf only from its cache.
    if has("/etc/ld.so.cache") {
        listed = supplied::configured_folders(stack, |path| stack.text(path))?;
    }
    if has("/lib64/libc.so.6") || has("/usr/lib64/libc.so.6") {
        listed.push("/usr/lib64".to_owned());
    }
    if has(&format!("/lib/ld-musl-{}.so.1", abi.arch())) {
        let list = musl_list(abi);
        let text = if has(&list) { stack.text(&list)? } else { MUSL_DEFAULT.to_owned() };
        listed.extend(text.split([':', '\n']).filter(|it| it.starts_with('/')).map(Into::into));
    }
    let mut folders = Vec::new();
    for folder in listed.iter().take(MAX_LINES).map(|folder| merged(folder)) {
        if paths::check(&folder).is_ok() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    Ok(folders)
}
