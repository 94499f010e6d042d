//! Which program a script's `#!` line leads to.

use super::{listing::RootEntry, root::Root};
use crate::support::text::{base_name, one_line};

/// What Android 9 and later have in /system/bin that can stand on such a line.
const ANDROID_INTERPRETERS: [&str; 7] = ["awk", "cat", "env", "false", "sed", "sh", "true"];

pub enum Interpreter<'r> {
    Bundled(&'r RootEntry),
    Android,
    /// Its path, or the name that `env` looks for.
    Missing(String),
}

pub fn has_crlf(line: &[u8]) -> bool {
    line.ends_with(b"\r")
}

/// The path on the line, then the command's name if that path is `env`.
fn words(line: &[u8]) -> (String, Option<String>) {
    let line = String::from_utf8_lossy(line.strip_prefix(b"#!").unwrap_or(line));
    let mut words = line.split_ascii_whitespace().map(one_line);
    let path = words.next().unwrap_or_default();
    let is_command = |word: &String| !word.starts_with('-') && !word.contains('=');
    let command = words.find(is_command).filter(|_| base_name(&path) == "env");
    (path, command)
}

/// Such as `sh` and `bash`, which take a carriage return for part of a word on every line.
pub fn is_for_shell(line: &[u8]) -> bool {
    let (path, command) = words(line);
    command.unwrap_or(path).ends_with("sh")
}

pub fn interpreter<'r>(root: &'r Root, line: &[u8]) -> Interpreter<'r> {
    let (path, command) = words(line);
    match (find(root, path, false), command) {
        (missing @ Interpreter::Missing(_), _) => missing,
        (_, Some(command)) => find(root, command, true),
        (found, None) => found,
    }
}

fn find<'r>(root: &'r Root, name: String, searches_path: bool) -> Interpreter<'r> {
    let (entry, command) = if searches_path && !name.contains('/') {
        (root.command(&name), Some(name.as_str()))
    } else {
        (root.entry(&name), name.strip_prefix("/usr").unwrap_or(&name).strip_prefix("/bin/"))
    };
    match entry {
        Some(entry) if entry.can_run() => Interpreter::Bundled(entry),
        None if name.starts_with("/system/")
            || command.is_some_and(|name| ANDROID_INTERPRETERS.contains(&name)) =>
        {
            Interpreter::Android
        }
        _ => Interpreter::Missing(name),
    }
}
