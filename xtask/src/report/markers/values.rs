//! What markers say. It comes from the lock alone, so every machine gives the same answer.

use super::Figure;
use crate::{
    android::names::RuntimeName,
    project::{lock::Locked, manifest::FileSpec},
    report::{
        model::sum,
        render::{
            escape, markdown,
            view::{self, Align, Row},
        },
    },
    support::{
        error::{Error, Result},
        text::nearest,
        units::human_size,
    },
};

/// The files of one runtime, as the manifest asks for them and as the lock pins them.
pub struct Pinned<'a> {
    pub runtime: Option<&'a RuntimeName>,
    pub files: Vec<(&'a FileSpec, &'a Locked)>,
}

fn size(locked: &Locked) -> Result<u64> {
    locked.size.ok_or_else(|| {
        Error::usage(format!("the lock has no size for {}", locked.name))
            .hint("give the file a `size` in the manifest, and run `jnipack fetch`")
    })
}

impl Pinned<'_> {
    /// A file that several ABIs have is taken from the first.
    fn file(&self, name: &str) -> Result<(&FileSpec, &Locked)> {
        let names = || self.files.iter().map(|(file, _)| file.name.as_str());
        self.files.iter().copied().find(|(file, _)| file.name.as_str() == name).ok_or_else(|| {
            Error::usage(format!("the bundle has no file `{name}`"))
                .hint(format!("the nearest names are {}", nearest(name, names(), 3).join(", ")))
        })
    }

    fn sizes(&self) -> Result<Vec<u64>> {
        self.files.iter().map(|(_, locked)| size(locked)).collect()
    }

    fn table(&self) -> Result<String> {
        use Align::{Left, Right};
        let mut abis: Vec<_> = self.files.iter().map(|(file, _)| file.abi.as_str()).collect();
        abis.sort_unstable();
        abis.dedup();
        let mut files: Vec<_> = self.files.iter().zip(self.sizes()?).collect();
        files.sort_by_key(|((file, _), size)| (file.abi, std::cmp::Reverse(*size)));
        let total = sum(self.sizes()?);
        let mut rows = Vec::new();
        for ((file, locked), size) in files {
            let folder = if abis.len() > 1 { format!("{}/", file.abi) } else { String::new() };
            let name = view::name(folder + file.name.as_str());
            let version = view::version(file.version_in(&locked.package).as_ref());
            let cells = [
                name,
                version,
                view::origin(&locked.package.public_in_project()),
                view::size(size),
            ];
            rows.push(Row::new(cells).share(size, total));
        }
        let label = view::strong("Total");
        let total = view::strong(human_size(total));
        rows.push(Row::new([label, view::blank(), view::blank(), total, view::blank()]));
        let columns = [
            ("File", Left),
            ("Version", Left),
            ("Origin", Left),
            ("On disk", Right),
            ("Share", Right),
        ];
        let runtime = self.runtime.map(|name| format!(" with the `{name}` runtime"));
        Ok(format!(
            "{}\nAs locked for `{}`{}.",
            markdown::grid(&columns, &rows),
            abis.join("` and `"),
            runtime.unwrap_or_default()
        ))
    }

    pub fn value(&self, figure: &Figure) -> Result<String> {
        match figure {
            Figure::Table => self.table(),
            Figure::TotalSize => Ok(human_size(sum(self.sizes()?))),
            Figure::Size(name) => size(self.file(name)?.1).map(human_size),
            Figure::Version(name) => {
                let (file, locked) = self.file(name)?;
                file.version_in(&locked.package).map(|version| escape::prose(&version)).ok_or_else(
                    || {
                        Error::usage(format!("{name} comes from a source without a version"))
                            .hint("give the file a `version` in the manifest")
                    },
                )
            }
            Figure::Runtime => {
                self.runtime.map(|name| escape::prose(name.as_str())).ok_or_else(|| {
                    Error::usage("the manifest has no runtime").hint("remove this pair of markers")
                })
            }
        }
    }
}
