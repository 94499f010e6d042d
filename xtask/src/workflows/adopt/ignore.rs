//! The lines of .gitignore that keep staged files out of version control.

use std::path::Path;

use crate::{
    error::Result,
    formats::{record, text::encode_like},
    world::{atomic, project::Project},
};

pub const FILE_NAME: &str = ".gitignore";

fn staging_folder(project: &Project) -> String {
    format!("/{}/", project.manifest.out.as_deref().unwrap_or("jniLibs").trim_end_matches('/'))
}

/// Files go by name, never the whole folder, which would hide the app's own libraries.
fn lines(project: &Project) -> Vec<String> {
    let folder = staging_folder(project);
    let staged = project.manifest.files.iter().map(|file| format!("*/{}", file.name));
    let names = [record::FILE_NAME.to_owned(), ".jnipack-*".to_owned()].into_iter().chain(staged);
    names.map(|name| format!("{folder}{name}")).collect()
}

/// Appends the lines that are missing, and says whether there were any. Without `start`, only a
/// file that already has the first of them is touched.
pub fn extend(project: &Project, start: bool) -> Result<bool> {
    let path = project.resolve(FILE_NAME);
    let old = if Path::exists(&path) { fs_err::read(&path)? } else { Vec::new() };
    let text = encoding_rs::UTF_8.decode(&old).0;
    let mut present: Vec<_> = text.lines().map(|line| line.trim().to_owned()).collect();
    let (lines, mut added) = (lines(project), String::new());
    if !start && !present.contains(&lines[0]) {
        return Ok(false);
    }
    for line in lines {
        if !present.contains(&line) {
            added += &format!("{line}\n");
            present.push(line);
        }
    }
    if added.is_empty() {
        return Ok(false);
    }
    let break_first = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let mark = encode_like(&old, "").len();
    let added = encode_like(&old, &format!("{break_first}{added}"));
    atomic::write(&path, [&old, &added[mark..]].concat())?;
    Ok(true)
}
