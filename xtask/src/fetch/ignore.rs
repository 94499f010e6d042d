//! The lines of .gitignore that keep staged files out of version control.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::{
    bundle::{
        layout::{Layout, Place},
        staged::{Staged, StagedFile, library_path},
    },
    project::{Project, manifest::FileSpec, record, starter},
    support::{
        atomic,
        error::Result,
        files,
        git::{self, IGNORE_FILE, RuleReader},
        text::decode,
    },
};

/// The programs and libraries of packages and folders, whose names end in a hash of their path.
const HASHED_NAMES: &str =
    "*/lib*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].so";
const ARCHIVES: &str = "jnipack-*.tar";
const SPLIT_ARCHIVES: &str = "*/libjnipack-*.tar.so";

pub struct IgnoreFile {
    pub path: PathBuf,
    /// The lines to add, starting with the record's.
    lines: Vec<String>,
}

/// A folder's name as a pattern that matches nothing else.
fn escaped(name: &str) -> String {
    name.chars().flat_map(|c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Whether `staged` is a file of the user's that the manifest takes from where it would be staged.
fn is_users_own(project: &Project, file: &FileSpec, staged: &Path) -> bool {
    file.source.local_path().is_some_and(|source| project.leads_to(source, staged))
}

/// The patterns to ignore, relative to the staging folder. They name files, since ignoring a whole
/// folder would hide the app's own libraries.
fn patterns(project: &Project, libs: &Path) -> impl Iterator<Item = String> {
    let files = project.manifest.files.iter();
    let staged = files
        .filter(|file| !is_users_own(project, file, &library_path(libs, file.abi, &file.name)));
    let starter = format!("*/{}", starter::name());
    let fixed =
        [record::FILE_NAME, ".jnipack-*", &starter, ARCHIVES, HASHED_NAMES].map(str::to_owned);
    let split = project.manifest.splits_archives().then(|| SPLIT_ARCHIVES.to_owned());
    fixed.into_iter().chain(split).chain(staged.map(|file| format!("*/{}", file.name)))
}

/// Makes git ignore the staged files that no rule matches yet. The lines go into the staging
/// folder's own .gitignore, so that a build changes no committed file.
pub fn cover(project: &Project, staged: &Staged) -> Result<()> {
    let folder = files::real_path(&staged.folder)?;
    let Some(top) = git::work_tree(&folder) else { return Ok(()) };
    let mut reader = RuleReader::default();
    let mut rules_by_folder = HashMap::new();
    let mut uncovered = Vec::new();
    for place in StagedFile::all(&staged.record).map(|file| file.place).chain([Place::RECORD]) {
        let path = place.in_folder(&folder);
        let parent = path.parent().unwrap_or(&folder).to_owned();
        if !rules_by_folder.contains_key(&parent) {
            let rules = reader.above(top, &parent)?.map(|above| reader.enter(&above, &parent));
            rules_by_folder.insert(parent.clone(), rules.transpose()?);
        }
        let is_own = |file| Place::from(file) == place && is_users_own(project, file, &path);
        if let Some(rules) = &rules_by_folder[&parent]
            && rules.verdict(&path, false).is_none()
            && !project.manifest.files.iter().any(is_own)
        {
            uncovered.push(format!("/{}", Layout::Folder.path(place)));
        }
    }
    if uncovered.is_empty() {
        return Ok(());
    }
    let path = folder.join(IGNORE_FILE);
    if !path.exists() && folder != files::real_path(&project.resolve("."))? {
        uncovered.push(format!("/{IGNORE_FILE}"));
    }
    uncovered.push("/.jnipack-*".to_owned());
    IgnoreFile { path, lines: uncovered }.extend(true).map(drop)
}

impl IgnoreFile {
    /// The .gitignore beside the manifest. Git applies that only below its folder and follows no
    /// link, so a staging folder elsewhere gets its own.
    pub fn of(project: &Project) -> Result<IgnoreFile> {
        let libs = project.libs(None);
        let real_libs = files::real_path(&libs)?;
        let below = real_libs.strip_prefix(files::real_path(&project.resolve("."))?).ok();
        let path = below.map_or_else(|| libs.join(IGNORE_FILE), |_| project.resolve(IGNORE_FILE));
        let folders = below.unwrap_or(Path::new("")).iter();
        let prefix: String = folders.map(|name| escaped(&name.to_string_lossy()) + "/").collect();
        let lines = patterns(project, &libs).map(|name| format!("/{prefix}{name}"));
        Ok(IgnoreFile { path, lines: lines.collect() })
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
