//! Which paths the root can hold, and its links' targets.

use crate::{
    checks::{
        listing::{RootPath, is_mapped},
        starter::is_standard_folder,
    },
    support::{
        error::{Error, Result},
        paths::{components, split},
        text::one_line,
    },
};

/// The longest path in the root. It leaves room in PATH_MAX for the root's own path.
const MAX_PATH: usize = 2048;
const MAX_NAME: usize = 255;
const MAX_DEPTH: usize = 100;

/// Whether a file or a link may lie at `path`: in the root, and not in place of /etc or its like.
pub fn can_hold_file(path: &str) -> bool {
    is_mapped(path) && !is_standard_folder(&path[1..])
}

/// Where a link in `folder` points. A `..` that follows a name stays, since the name may be a link.
pub fn link_target(mut folder: &str, target: &str) -> String {
    if target.starts_with('/') {
        folder = "";
    }
    let mut parts = components(target).peekable();
    while parts.next_if_eq(&"..").is_some() {
        folder = split(folder).0;
    }
    parts.fold(folder.to_owned(), |path, part| path + "/" + part)
}

/// The shortest way from the folder of `link` to `target`.
pub fn relative(link: &str, target: &str) -> String {
    let from: Vec<_> = components(split(link).0).collect();
    let to: Vec<_> = components(target).collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let mut parts = vec![".."; from.len() - shared];
    parts.extend(&to[shared..]);
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}

/// Refuses a path or a link's target that a device could not hold as it is.
pub fn check(path: &str) -> Result<()> {
    let problem = if path.len() > MAX_PATH {
        format!("is longer than {MAX_PATH} bytes")
    } else if components(path).any(|part| part.len() > MAX_NAME) {
        format!("has a part longer than {MAX_NAME} bytes")
    } else if path.contains(char::REPLACEMENT_CHARACTER) {
        "is not UTF-8".to_owned()
    } else if path.contains(char::is_control) {
        "has a control character".to_owned()
    } else {
        return check_depth(path);
    };
    Err(refusal(path, &problem))
}

pub fn check_depth(path: &str) -> Result<()> {
    if components(path).count() > MAX_DEPTH {
        return Err(refusal(path, &format!("is more than {MAX_DEPTH} folders deep")));
    }
    Ok(())
}

pub fn refusal(path: &str, problem: &str) -> Error {
    let start: String = path.chars().take(200).collect();
    Error::check(format!("`{}` {problem}", one_line(&start)))
        .hint("check the source, or leave this out with `exclude` or a narrower `member`")
}

pub fn typed(path: &str) -> RootPath {
    path.parse().expect("every path of the tree is plain")
}
