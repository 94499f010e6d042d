//! The terminal view's page, and the pinned downloads of xterm.js that it loads.

use super::OwnFile;
use crate::{
    android::names::Abi,
    context::Context,
    project::{
        Project,
        app::{App, View},
    },
    sources::pin::{Pin, PinKey, Placement},
    support::{error::Result, text::base_name},
};

pub const SOURCE_CODE: &str = "https://github.com/xtermjs/xterm.js";
const FOLDER: &str = "jnipack-terminal";
const LICENSE: &str = "package/LICENSE";

macro_rules! page {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../gradle-shim/app/terminal/", $name)))),*]
    };
}
const PAGE: &[(&str, &str)] = page!(
    "index.html",
    "keys.js",
    "links.js",
    "terminal.css",
    "terminal.js",
    "touch.js",
    "typing.js"
);

struct NpmPackage {
    name: &'static str,
    version: &'static str,
    sha256: &'static str,
    /// The files that the page loads, with the script first.
    members: &'static [&'static str],
}

/// xterm.js 6 needs a newer WebView than many phones have, and is nearly twice the size.
const PACKAGES: [NpmPackage; 2] = [
    NpmPackage {
        name: "@xterm/xterm",
        version: "5.5.0",
        sha256: "bd954fa721872170188cc5d7e83e88db3c83c9a18a4e8d24c2783d26491f59d2",
        members: &["package/lib/xterm.js", "package/css/xterm.css"],
    },
    NpmPackage {
        name: "@xterm/addon-fit",
        version: "0.10.0",
        sha256: "917ac44972453d5eed52edc1e50260c76398ce48cf2290c2e60671102bba0b33",
        members: &["package/lib/addon-fit.js"],
    },
];

/// What ships of one package, by the assets' names.
pub struct Download {
    pub pin: Pin,
    /// The script is the first.
    pub assets: Vec<OwnFile>,
    /// The scripts are minified, and hold no notice.
    pub license: OwnFile,
}

impl NpmPackage {
    fn pin(&self) -> Pin {
        let NpmPackage { name, version, sha256, .. } = self;
        let placement = Placement::Package(name.to_string());
        let key = PinKey { runtime: None, abi: Abi::default(), placement };
        Pin {
            archive_sha256: Some(sha256.parse().expect("a valid digest")),
            license: Some("MIT".into()),
            ..Pin::new(key, format!("npm:{name}@{version}").parse().expect("a valid source"))
        }
    }
}

fn packages_of(app: &App) -> &'static [NpmPackage] {
    if app.settings.view == View::Terminal { &PACKAGES } else { &[] }
}

/// What the project's app downloads besides the lock's pins.
pub fn pins(project: &Project) -> Vec<Pin> {
    project.manifest.app.iter().flat_map(packages_of).map(NpmPackage::pin).collect()
}

pub fn downloads(context: &Context, project: &Project, app: &App) -> Result<Vec<Download>> {
    let download = |wanted: &NpmPackage| {
        let (pin, store) = (wanted.pin(), context.store()?);
        let package = context.sources(project, &store).obtain_unidentified(&pin.wanted())?;
        let mut taken = package.extract(&[wanted.members, &[LICENSE]].concat(), |content| {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes)?;
            Ok(bytes)
        })?;
        let mut asset = |name: &str, member: &str| {
            let content = taken.members.remove(member).expect("the pinned archive has it");
            OwnFile::new(format!("{FOLDER}/{name}"), content)
        };
        let license = asset(&format!("LICENSE-{}", base_name(wanted.name)), LICENSE);
        let assets = wanted.members.iter().map(|it| asset(base_name(it), it)).collect();
        Ok(Download { pin, assets, license })
    };
    packages_of(app).iter().map(download).collect()
}

/// None for another view.
pub fn assets(context: &Context, project: &Project, app: &App) -> Result<Vec<OwnFile>> {
    let page = PAGE.iter().filter(|_| app.settings.view == View::Terminal);
    let page = page.map(|(name, text)| OwnFile::new(format!("{FOLDER}/{name}"), *text));
    let downloads = downloads(context, project, app)?.into_iter();
    Ok(page.chain(downloads.flat_map(|it| it.assets.into_iter().chain([it.license]))).collect())
}
