//! How a manifest names an Alpine package.

use std::{fmt, str::FromStr};

use crate::sources::source::is_segment;

/// `v3.22/main/musl=1.2.5-r13`; without `=`, the version that the index lists.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AlpineSpec {
    pub branch: String,
    pub repository: String,
    pub name: String,
    pub version: Option<String>,
}

impl FromStr for AlpineSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, version) = text.split_once('=').map_or((text, None), |(p, v)| (p, Some(v)));
        match path.split('/').collect::<Vec<_>>()[..] {
            [branch, repository, name]
                if [branch, repository, name].into_iter().chain(version).all(is_segment) =>
            {
                Ok(AlpineSpec {
                    branch: branch.to_owned(),
                    repository: repository.to_owned(),
                    name: name.to_owned(),
                    version: version.map(str::to_owned),
                })
            }
            _ => Err(format!(
                "`{text}` is not an Alpine package: write `branch/repository/name=version`, such as `v3.22/main/musl=1.2.5-r13`"
            )),
        }
    }
}

impl fmt::Display for AlpineSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.branch, self.repository, self.name)?;
        self.version.as_ref().map_or(Ok(()), |version| write!(f, "={version}"))
    }
}

serde_as_text!(AlpineSpec);
