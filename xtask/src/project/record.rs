//! The record, `jnipack.json`: which files `fetch` owns, and how the app launches them.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    command::CommandName,
    plan::{LaunchPlan, LaunchSettings, PlannedFile},
};
use crate::{
    android::names::{Abi, LibName, RuntimeName, Soname},
    checks::role::{Launch, Role},
    sources::source::Source,
    support::{
        digest::{Content, Sha256},
        error::{Error, Result, newer_format},
    },
};

pub const FILE_NAME: &str = "jnipack.json";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The manifest's name, never its path.
    pub manifest: String,
    pub runtime: Option<RuntimeName>,
    pub min_sdk: u32,
    pub files: Vec<Recorded>,
    /// The oldest shim that starts the programs as `plans` say. The first records lack both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shim: Option<ShimVersion>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plans: BTreeMap<Abi, LaunchPlan>,
}

/// Of the Gradle script and the launcher together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ShimVersion(pub u32);

impl ShimVersion {
    /// It goes by each file's `launch`, and reads no plan.
    pub const FIRST: ShimVersion = ShimVersion(1);
    pub const CURRENT: ShimVersion = ShimVersion(2);
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub name: LibName,
    pub abi: Abi,
    pub origin: FileOrigin,
    pub version: Option<String>,
    pub member: Option<String>,
    pub archive_sha256: Option<Sha256>,
    pub size: u64,
    pub sha256: Sha256,
    /// Present where the staged bytes differ from upstream's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream_sha256: Option<Sha256>,
    pub provides: Vec<Soname>,
    pub role: Role,
    /// Present for programs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandName>,
    /// Whether the starter starts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starter: bool,
    /// Its PT_INTERP, if the starter has to supply that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loader_path: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileOrigin {
    Source(Source),
    /// The starter.
    Jnipack,
}

impl FileOrigin {
    const JNIPACK: &str = "jnipack";

    pub fn public(&self) -> FileOrigin {
        match self {
            FileOrigin::Source(source) => source.public().into(),
            FileOrigin::Jnipack => FileOrigin::Jnipack,
        }
    }
}

impl From<Source> for FileOrigin {
    fn from(source: Source) -> Self {
        FileOrigin::Source(source)
    }
}

impl FromStr for FileOrigin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == Self::JNIPACK {
            Ok(FileOrigin::Jnipack)
        } else {
            text.parse().map(FileOrigin::Source)
        }
    }
}

impl fmt::Display for FileOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FileOrigin::Source(source) => source.fmt(f),
            FileOrigin::Jnipack => f.pad(Self::JNIPACK),
        }
    }
}

serde_as_text!(FileOrigin);

impl Recorded {
    fn planned(&self) -> PlannedFile<'_> {
        PlannedFile {
            name: &self.name,
            provides: &self.provides,
            role: self.role,
            launch: self.launch,
            commands: &self.commands,
            starter: self.starter,
            loader_path: self.loader_path.as_deref(),
        }
    }

    pub fn content(&self) -> Content {
        Content { size: self.size, sha256: self.sha256 }
    }
}

impl Record {
    pub fn new(
        manifest: String,
        runtime: Option<RuntimeName>,
        min_sdk: u32,
        settings: &LaunchSettings,
        mut files: Vec<Recorded>,
    ) -> Self {
        // The record ships in the APK.
        for file in &mut files {
            file.origin = file.origin.public();
        }
        let plan = |abi| {
            let of_abi: Vec<_> =
                files.iter().filter(|file| file.abi == abi).map(Recorded::planned).collect();
            (!of_abi.is_empty()).then(|| (abi, LaunchPlan::new(abi, &of_abi, settings)))
        };
        let plans = Abi::ALL.into_iter().filter_map(plan).collect();
        let needs_plan = !settings.env.is_empty()
            || files.iter().any(|file| file.starter || !file.commands.is_empty());
        let shim = Some(if needs_plan { ShimVersion::CURRENT } else { ShimVersion::FIRST });
        Record { format: FORMAT, manifest, runtime, min_sdk, files, shim, plans }
    }

    pub fn file(&self, abi: Abi, name: &LibName) -> Option<&Recorded> {
        self.files.iter().find(|file| file.abi == abi && file.name == *name)
    }

    pub fn starter_abis(&self) -> impl Iterator<Item = Abi> {
        self.files.iter().filter(|file| file.role == Role::Starter).map(|file| file.abi)
    }

    pub fn parse(label: &str, text: &str) -> Result<Record> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error| {
            Error::check(format!("{label} is damaged: {error}"))
                .hint("delete it and run `jnipack fetch`")
        };
        match serde_json::from_str::<Version>(text).map_err(damaged)?.format {
            FORMAT => serde_json::from_str(text).map(Record::migrated).map_err(damaged),
            format => Err(newer_format(label, format)),
        }
    }

    /// A record from before the plans gets the one that its launcher followed.
    fn migrated(self) -> Record {
        if self.shim.is_some() {
            return self;
        }
        Record::new(
            self.manifest,
            self.runtime,
            self.min_sdk,
            &LaunchSettings::default(),
            self.files,
        )
    }

    /// Whether some release of jnipack would write exactly these bytes.
    pub fn is_unedited(bytes: &[u8]) -> bool {
        serde_json::from_slice(bytes)
            .is_ok_and(|record: Record| record.to_json().as_bytes() == bytes)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record holds only strings and sizes") + "\n"
    }
}
