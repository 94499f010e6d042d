//! The lines of .gitignore that keep staged files out of version control.

use std::path::{Path, PathBuf};

use crate::{
    bundle::staged::library_path,
    project::{Project, manifest::FileSpec, record, starter},
    support::{atomic, error::Result, files, text::decode},
};

const FILE_NAME: &str = ".gitignore";

pub struct IgnoreFile {
    pub path: PathBuf,
    /// The record's comes first.
    lines: Vec<String>,
}

/// A folder's name as a pattern that matches nothing else.
fn escaped(name: &str) -> String {
    name.chars().flat_map(|c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

impl IgnoreFile {
    /// The one beside the manifest. Git reads that only for what lies below it and follows no link,
    /// so a staging folder elsewhere gets its own.
    pub fn of(project: &Project) -> Result<IgnoreFile> {
        let libs = project.libs(None);
        let real_libs = files::real_path(&libs)?;
        let below = real_libs.strip_prefix(files::real_path(&project.resolve("."))?).ok();
        let path = below.map_or_else(|| libs.join(FILE_NAME), |_| project.resolve(FILE_NAME));
        let folders = below.unwrap_or(Path::new("")).iter();
        let prefix: String = folders.map(|name| escaped(&name.to_string_lossy()) + "/").collect();
        // Files go by name, never the whole folder, which would hide the app's own libraries.
        let is_users_own = |file: &&FileSpec| {
            let staged = library_path(&libs, file.abi, &file.name);
            file.source.local_path().is_some_and(|source| project.leads_to(source, &staged))
        };
        let staged = project.manifest.files.iter().filter(|file| !is_users_own(file));
        let names = [
            record::FILE_NAME.to_owned(),
            ".jnipack-*".to_owned(),
            format!("*/{}", starter::name()),
        ]
        .into_iter()
        .chain(staged.map(|file| format!("*/{}", file.name)));
        Ok(IgnoreFile { path, lines: names.map(|name| format!("/{prefix}{name}")).collect() })
    }

    /// Appends the lines that are missing, and says whether it wrote. Without `start`, only a file
    /// that already has the first of them is touched.
    pub fn extend(&self, start: bool) -> Result<bool> {
        let on_disk = if self.path.is_file() { fs_err::read(&self.path)? } else { Vec::new() };
        let (text, encoding, _) = encoding_rs::UTF_8.decode(&on_disk);
        // A space at the start of a line is part of its pattern.
        let mut present: Vec<_> = text.lines().map(str::trim_end).collect();
        if !start && !present.contains(&self.lines[0].as_str()) {
            return Ok(false);
        }
        let mut added = String::new();
        for line in &self.lines {
            if !present.contains(&line.as_str()) {
                added += &format!("{line}\n");
                present.push(line);
            }
        }
        // Git cannot read UTF-16, which is what Windows PowerShell's `>` writes.
        let mut bytes = if encoding == encoding_rs::UTF_8 {
            on_disk.clone()
        } else {
            decode(&on_disk).map_err(|error| error.about(self.path.display()))?.into_bytes()
        };
        if !added.is_empty() {
            let break_first = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            bytes.extend(format!("{break_first}{added}").replace('\n', line_end).bytes());
        }
        if bytes == on_disk {
            return Ok(false);
        }
        atomic::write(&self.path, bytes)?;
        Ok(true)
    }
}
