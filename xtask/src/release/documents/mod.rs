//! The documents that go out with a release. None holds a time or a path, so they are reproducible.

mod copyright;
mod credit;
mod license;
pub mod notes;
pub mod notices;
pub mod probed;
mod purl;
pub mod root;
pub mod sbom;

use serde::Serialize;

use self::{
    credit::Credit,
    probed::{AllowedFinding, Probed, UnstartedCommand},
};
use crate::{
    android::{manifest::AppManifest, names::RuntimeName},
    app::{
        self,
        terminal::{Download, SOURCE_CODE},
    },
    bundle::layout::{Layout, Place},
    checks::role::Role,
    project::{
        manifest::{FileSpec, Manifest},
        record::Recorded,
        starter,
    },
    report::render::escape::code,
    sources::pin::Pin,
    support::{
        digest::{Content, Sha256},
        text::base_name,
    },
};

pub const FORMAT: u32 = 1;
/// Leaves room for the suffix in a 255-byte file name.
const MAX_STEM: usize = 240;

pub const NO_APP: &str = "This APK holds the programs and no app: nothing in it starts them. \
    To release an app, add an `[app]` table to the manifest, or pass your APK with --base.";

/// `release.json`: what was released, and which gates it went through.
#[derive(Debug, Clone, Serialize)]
pub struct Release {
    pub release_format: u32,
    /// The version of jnipack that made it.
    pub jnipack: &'static str,
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub apk: ReleasedApk,
    pub gates: Vec<Gate>,
    pub probes: Probed,
    /// The commands that no probe started, sorted by ABI and name.
    pub unstarted_commands: Vec<UnstartedCommand>,
    pub allowed_findings: Vec<AllowedFinding>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReleasedApk {
    pub file: String,
    pub package: String,
    pub version: Option<String>,
    pub size: u64,
    pub sha256: Sha256,
    /// The SHA-256 of the signer's certificate. None if the file is unsigned.
    pub cert_sha256: Option<Sha256>,
    /// False for the placeholder that is made when there is no base.
    pub holds_app: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gate {
    pub name: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The result of a step that did not fail. It goes into the release, so it holds no time or path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Outcome {
    pub status: GateStatus,
    pub detail: String,
}

impl Outcome {
    pub fn passed(detail: impl Into<String>) -> Self {
        Outcome { status: GateStatus::Passed, detail: detail.into() }
    }

    pub fn unused(reason: &str) -> Self {
        Outcome { status: GateStatus::Unused, detail: reason.to_owned() }
    }

    pub fn skipped() -> Self {
        Outcome { status: GateStatus::Skipped, detail: "by --skip".to_owned() }
    }
}

/// There is no `Failed`: a failed gate leaves no release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateStatus {
    Passed,
    Skipped,
    /// The manifest gives this gate nothing to check.
    Unused,
}

impl GateStatus {
    pub fn label(self) -> &'static str {
        match self {
            GateStatus::Passed => "passed",
            GateStatus::Skipped => "skipped",
            GateStatus::Unused => "unused",
        }
    }
}

impl Release {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a release holds only strings and sizes") + "\n"
    }
}

impl ReleasedApk {
    pub fn new(
        app: &AppManifest,
        layout: Layout,
        Content { size, sha256 }: Content,
        cert_sha256: Option<Sha256>,
    ) -> ReleasedApk {
        let package = app.package.to_string();
        let version = app.version_name.clone();
        // A version name may be any text.
        let safe = |c: char| if c.is_ascii_alphanumeric() || "-.+".contains(c) { c } else { '_' };
        let mut file = package.clone();
        file.extend(version.iter().flat_map(|it| "-".chars().chain(it.chars().map(safe))));
        file.truncate(MAX_STEM);
        file += if cert_sha256.is_some() { "" } else { "-unsigned" };
        file += if layout == Layout::Aab { ".aab" } else { ".apk" };
        ReleasedApk { file, package, version, size, sha256, cert_sha256, holds_app: true }
    }

    /// `com.example.app 1.2`
    pub fn title(&self) -> String {
        self.version.iter().fold(self.package.clone(), |title, version| title + " " + version)
    }
}

struct ShippedFile {
    path_in_apk: String,
    role: Role,
    sha256: Sha256,
    archive_sha256: Option<Sha256>,
    upstream_sha256: Option<Sha256>,
}

impl ShippedFile {
    fn new(path_in_apk: String, content: &[u8]) -> Self {
        let (role, sha256) = (Role::Library, Sha256::of(content));
        ShippedFile { path_in_apk, role, sha256, archive_sha256: None, upstream_sha256: None }
    }

    fn name(&self) -> &str {
        base_name(&self.path_in_apk)
    }
}

impl From<&Recorded> for ShippedFile {
    fn from(staged: &Recorded) -> Self {
        let Recorded { role, sha256, archive_sha256, upstream_sha256, .. } = *staged;
        let path_in_apk = Layout::Apk.path(staged);
        ShippedFile { path_in_apk, role, sha256, archive_sha256, upstream_sha256 }
    }
}

/// A file that ships, with all that is known of where it came from.
pub struct Component<'a> {
    file: ShippedFile,
    pub credit: Credit<'a>,
    /// The text of the file that the licence names, if it names one.
    pub license_file: Option<String>,
    runtime: Option<&'a RuntimeName>,
    /// What jnipack did to upstream's file, as Markdown.
    changes: String,
}

impl<'a> Component<'a> {
    pub fn pinned(
        manifest: &'a Manifest,
        spec: &'a FileSpec,
        pin: &'a Pin,
        staged: &'a Recorded,
    ) -> Self {
        Component {
            file: staged.into(),
            credit: Credit::of(manifest, pin),
            license_file: None,
            runtime: spec.runtime.as_ref(),
            changes: match &spec.interpreter {
                Some(path) => {
                    format!("renamed, and its ELF interpreter set to {}", code(&path.to_string()))
                }
                None => "none but the file's name".to_owned(),
            },
        }
    }

    /// A file that is built from `folder` of jnipack's own source.
    fn own(file: ShippedFile, folder: &str, notice: &'a str) -> Self {
        let version = env!("CARGO_PKG_VERSION");
        let credit = Credit {
            version: Some(version),
            purl: format!("pkg:generic/jnipack@{version}#{folder}"),
            license: Some(starter::LICENSE),
            source_code: Some(format!("{folder}, in jnipack's own source")),
            notice: Some(notice),
        };
        Component { file, credit, license_file: None, runtime: None, changes: "none".into() }
    }

    pub fn starter(staged: &'a Recorded) -> Self {
        let notice = "This is jnipack's own starter, which starts the Linux programs.";
        Component::own(staged.into(), "gradle-shim/starter", notice)
    }

    pub fn app_classes() -> Self {
        let file = ShippedFile::new(app::CLASSES_ENTRY.into(), app::CLASSES);
        let notice = "These are jnipack's own classes, which run the program and show it.";
        Component::own(file, "gradle-shim", notice)
    }

    pub fn of_terminal(manifest: &'a Manifest, download: &'a Download) -> Self {
        let (pin, script) = (&download.pin, &download.assets[0]);
        let file = ShippedFile::new(Layout::Apk.path(Place::Asset(&script.path)), &script.content);
        Component {
            file: ShippedFile { archive_sha256: pin.archive_sha256, ..file },
            credit: Credit { source_code: Some(SOURCE_CODE.into()), ..Credit::of(manifest, pin) },
            license_file: Some(String::from_utf8_lossy(&download.license.content).into_owned()),
            runtime: None,
            changes: "none".into(),
        }
    }

    fn path_in_apk(&self) -> String {
        self.file.path_in_apk.clone()
    }
}

#[test]
fn any_version_gives_a_plain_file_name() {
    let file = |version: Option<&str>, signer| {
        let app = AppManifest { version_name: version.map(Into::into), ..AppManifest::example() };
        ReleasedApk::new(&app, Layout::Apk, Content::of(b""), signer).file
    };
    let signer = Some(Sha256::of(""));
    assert_eq!(file(Some("1.2 ../β"), signer), "a.b-1.2_..__.apk");
    assert_eq!(file(None, None), "a.b-unsigned.apk");
    assert_eq!(file(Some(&"9".repeat(999)), None).len(), 253);
}
