//! A folder's `include` and `exclude`: patterns as in .gitignore.

use std::{fmt, str::FromStr};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// One line of a .gitignore.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern(String);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patterns {
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Pattern {
    /// A pattern that matches only `path`, which is relative to the folder.
    pub fn exact(path: &str) -> Pattern {
        let escape = |c: char| "\\*?[]{} ".contains(c).then_some('\\').into_iter().chain([c]);
        Pattern(std::iter::once('/').chain(path.chars().flat_map(escape)).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the pattern constrains a file's own name, as `*.pem` does and `dist/**` does not.
    pub fn is_name(&self) -> bool {
        let last = self.0.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        self.0.starts_with('!') || last.contains(|c| !"*?.".contains(c))
    }

    /// Patterns for the folders above a match: `dist/` for `dist/app.js`. A pattern that may match
    /// at any depth has none, so that `*.so` does not search a virtual environment.
    pub fn parents(&self) -> Vec<Pattern> {
        let path = self.0.trim_matches('/');
        if path.starts_with("**") || path.starts_with('!') {
            return Vec::new();
        }
        path.match_indices('/').flat_map(|(end, _)| format!("/{}/", &path[..end]).parse()).collect()
    }

    pub fn matcher<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Gitignore {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            builder.add_line(None, &pattern.0).expect("a pattern is checked when it is parsed");
        }
        builder.build().expect("each pattern was built alone")
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Accept a leading `./`, which shells add when they complete a path.
        let text = text.strip_prefix("./").map_or(text.to_owned(), |rest| format!("/{rest}"));
        let mut builder = GitignoreBuilder::new(".");
        let built = builder.add_line(None, &text).and_then(|builder| builder.build());
        let is_windows_path = |pair: &[u8]| pair[0] == b'\\' && pair[1].is_ascii_alphanumeric();
        let problem = match built {
            Err(error) => error.to_string(),
            Ok(built) if built.is_empty() => "it matches nothing".to_owned(),
            _ if text.split('/').any(|part| part == "..") => "it leaves the folder".to_owned(),
            _ if text.as_bytes().windows(2).any(is_windows_path) => {
                "folders are joined with `/` on every host".to_owned()
            }
            _ => return Ok(Pattern(text)),
        };
        Err(format!("{text:?} is not a pattern as in .gitignore, from the folder: {problem}"))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Pattern);

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    /// Appends those of `other` that are missing.
    pub fn extend(&mut self, other: &Patterns) {
        for (own, others) in
            [(&mut self.include, &other.include), (&mut self.exclude, &other.exclude)]
        {
            for pattern in others {
                if !own.contains(pattern) {
                    own.push(pattern.clone());
                }
            }
        }
    }

    /// The manifest's lines with `more` appended, for each key that `more` changes.
    pub fn lines_with(&self, more: &Patterns) -> String {
        let mut all = self.clone();
        all.extend(more);
        let keys =
            [("include", all.include, &more.include), ("exclude", all.exclude, &more.exclude)];
        let changed = keys.into_iter().filter(|(.., more)| !more.is_empty());
        let line = |(key, patterns, _): (&str, Vec<Pattern>, _)| {
            let array = toml_edit::Array::from_iter(patterns.iter().map(Pattern::as_str));
            format!("\n    {key} = {array}")
        };
        changed.map(line).collect()
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn any_text_is_a_usable_pattern_or_an_error(text in r"[a/*?!#\[\]{},.\\ -]{0,12}") {
        if let Ok(pattern) = text.parse::<Pattern>() {
            Pattern::matcher(&pattern.parents());
            proptest::prop_assert!(!Pattern::matcher([&pattern]).is_empty());
        }
    }

    #[test]
    fn an_exact_pattern_matches_its_path_alone(path in r"[a*?!#\[\]{}, ]{1,6}/[a*?\[ ]{0,4}b") {
        let matcher = Pattern::matcher([&Pattern::exact(&path).0.parse().unwrap()]);
        proptest::prop_assert!(matcher.matched(&path, false).is_ignore());
        proptest::prop_assert!(matcher.matched("z/zb", false).is_none());
    }
}
