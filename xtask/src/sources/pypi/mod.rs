//! Wheels from a Python package index.

use super::{
    Package, Sources, Wanted,
    download::Download,
    registry::{WheelLink, wheel_links},
    source::Wheel,
};
use crate::support::{
    error::{Error, Result},
    http::{HttpRequest, Location},
    text::nearest,
};

/// Where a mirror without pages keeps the wheel.
pub fn wheel_path(wheel: &Wheel) -> String {
    format!("{}/{}", wheel.name, wheel.file_name)
}

impl Sources<'_> {
    pub fn pypi_index(&self) -> Result<Location> {
        self.pypi_index.get_or_init(|| self.mirrors.pypi(&self.project.resolve("."))).clone()
    }

    /// The wheels on a project's page, and where that page is.
    pub fn wheels(&self, project: &str) -> Result<(Vec<WheelLink>, Location)> {
        let page = match self.pypi_index()? {
            index @ Location::Web(_) => index.join(&format!("{project}/")),
            folder => folder.join(project).join("index.html"),
        };
        let (bytes, page) =
            self.http.document(&HttpRequest { accept: "text/html", ..HttpRequest::new(&page) })?;
        Ok((wheel_links(&String::from_utf8_lossy(&bytes)), page))
    }

    pub(super) fn pypi(&self, wheel: &Wheel, wanted: &Wanted) -> Result<Package> {
        let linked = self.wheels(&wheel.name).and_then(|(links, page)| {
            let link = links.iter().find(|link| link.wheel == *wheel);
            link.and_then(|link| Some((page.follow(&link.address)?, link.integrity.clone())))
                .ok_or_else(|| {
                    let names = links.iter().map(|link| link.wheel.file_name.as_str());
                    let close = nearest(&wheel.file_name, names, 3).join(", ");
                    Error::unavailable(format!("{page} does not list it"))
                        .hint(format!("the nearest are {close}"))
                })
        });
        match linked {
            Ok((location, integrity)) => {
                self.download(Download { integrity, ..Download::new(wanted, vec![location]) })
            }
            Err(unlisted) => {
                let beside = vec![self.pypi_index()?.join(&wheel_path(wheel))];
                self.download(Download::new(wanted, beside))
                    .map_err(|error| unlisted.or_graver(error))
            }
        }
    }
}
