//! What a site must create before it starts a program: a launch plan, in the site's own paths.

use std::collections::BTreeSet;

use crate::project::plan::{Folders, LaunchPlan, RootArchive, Template};

pub struct RootSetup {
    /// The archives to unpack into the root first, in order. The other entries replace what these
    /// have in their way.
    pub archives: Vec<RootArchive>,
    /// The folders to create, including the other entries' parents as far up as the root.
    pub folders: BTreeSet<String>,
    /// Each link, and its target.
    pub links: Vec<(String, String)>,
    /// Each file, and its text.
    pub files: Vec<(String, String)>,
    /// Where the site writes its trusted roots, as PEM.
    pub certificates: Option<String>,
    /// Where the site writes its trusted roots as a Java keystore.
    pub java_keystore: Option<String>,
    /// An image's folders, to create last and through its links, if they are missing.
    pub image_folders: Vec<String>,
    /// The same for its volumes, which only their owner may enter.
    pub volumes: Vec<String>,
}

impl RootSetup {
    pub fn of(plan: &LaunchPlan, values: &Folders) -> RootSetup {
        let fill = |text: &Template| text.fill(values);
        let fill_both = |(path, text)| (fill(path), fill(text));
        let mut setup = RootSetup {
            archives: plan.archives().cloned().collect(),
            folders: BTreeSet::new(),
            links: plan.links.iter().map(fill_both).collect(),
            files: plan.files.iter().map(fill_both).collect(),
            certificates: plan.certificates.as_ref().map(fill),
            java_keystore: plan.java_keystore.as_ref().map(fill),
            image_folders: plan.image.iter().flat_map(|it| &it.folders).map(fill).collect(),
            volumes: plan.image.iter().flat_map(|it| &it.volumes).map(fill).collect(),
        };
        let parents = setup.leaves().filter_map(|path| Some(path.rsplit_once('/')?.0));
        let folders = [values.home, values.tmp, values.links].into_iter().chain(parents);
        let named: Vec<_> =
            folders.map(str::to_owned).chain(plan.folders.iter().map(fill)).collect();
        let above =
            named.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
        let in_root = above.filter(|path| path.starts_with(values.root)).map(str::to_owned);
        setup.folders = in_root.chain(named.iter().cloned()).collect();
        setup
    }

    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the sandbox needs Linux"))]
    pub fn has_image(&self) -> bool {
        !self.image_folders.is_empty()
    }

    /// The paths of the links and files.
    pub fn leaves(&self) -> impl Iterator<Item = &String> {
        self.links
            .iter()
            .chain(&self.files)
            .map(|(path, _)| path)
            .chain(&self.certificates)
            .chain(&self.java_keystore)
    }
}
