//! What a site must create before it starts a program: a launch plan, in the site's own paths.

use std::collections::BTreeSet;

use crate::project::plan::{Folders, LaunchPlan, Template};

pub struct Layout {
    /// With the parents of all the rest.
    pub folders: BTreeSet<String>,
    /// Each link, and its target.
    pub links: Vec<(String, String)>,
    /// Each file, and its text.
    pub files: Vec<(String, String)>,
    /// Where the site writes its trusted roots, as PEM.
    pub certificates: Option<String>,
}

impl Layout {
    pub fn of(plan: &LaunchPlan, values: &Folders) -> Layout {
        let fill = |text: &Template| text.fill(values);
        let fill_both = |(path, text)| (fill(path), fill(text));
        let links: Vec<_> = plan.links.iter().map(fill_both).collect();
        let files: Vec<_> = plan.files.iter().map(fill_both).collect();
        let certificates = plan.certificates.as_ref().map(fill);
        let paths = links.iter().chain(&files).map(|(path, _)| path).chain(&certificates);
        let parents = paths.filter_map(|path| Some(path.rsplit_once('/')?.0));
        let folders = [values.home, values.tmp, values.links].into_iter().chain(parents);
        let folders = folders.map(str::to_owned).chain(plan.folders.iter().map(fill)).collect();
        Layout { folders, links, files, certificates }
    }
}
