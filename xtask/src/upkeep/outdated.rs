//! Compares each pinned package with what its registry has now.

use serde::Serialize;

use super::{
    downloads::{Download, requests_in_scope, survey},
    packages,
};
use crate::{
    android::names::{Abi, LibName, RuntimeName},
    bundle::{resolve::Resolver, verify::require_files},
    context::Context,
    sources::{Offer, oci::Reference, pin::Placement, source::Source},
    support::error::{Error, Result},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    Current,
    Newer,
    Dropped,
    Unknown,
}

#[derive(Serialize)]
pub struct PinStatus {
    pub package: Source,
    pub abi: Abi,
    pub runtime: Option<RuntimeName>,
    pub files: Vec<LibName>,
    /// The name of a root's package, or a folder's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The full version of a root's package, with the epoch that Debian's file names leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub status: Freshness,
    pub newest: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_version: Option<String>,
    /// The registry's newest version, where that is below the pinned one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_version: Option<String>,
    /// Whether `newest` is from Debian's security suite.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub security: bool,
    /// Why the status is unknown.
    pub cause: Option<String>,
}

impl PinStatus {
    pub(super) fn new(package: Source, abi: Abi, offer: Result<Offer>) -> PinStatus {
        PinStatus {
            package,
            abi,
            runtime: None,
            files: Vec::new(),
            name: None,
            version: None,
            status: match &offer {
                Err(_) => Freshness::Unknown,
                Ok(Offer { is_served: false, .. }) => Freshness::Dropped,
                Ok(Offer { successor: Some(_), .. }) => Freshness::Newer,
                Ok(_) => Freshness::Current,
            },
            cause: offer.as_ref().err().map(Error::to_string),
            lower_version: (offer.as_ref().ok())
                .and_then(|offer| Some(offer.lower.as_ref()?.version()?.to_owned())),
            // An image's successor has the same tag, so only its digest tells it apart.
            newest_version: match offer.as_ref().map(|offer| &offer.successor) {
                Ok(Some(Source::Oci(image))) => image.reference().map(Reference::selector),
                _ => None,
            },
            newest: offer.ok().and_then(|offer| offer.successor),
            security: false,
        }
    }
}

pub fn outdated(context: &Context) -> Result<Vec<PinStatus>> {
    let project = context.project()?;
    require_files(&project)?;
    let mut requests = requests_in_scope(context, &project);
    requests.retain(|request| request.is_file() || request.source.local_path().is_none());
    let downloads = Download::all(&project, requests);
    for download in &downloads {
        let source = &download.wanted.source;
        if source.provider().properties().is_package && source.version().is_none() {
            project.locked(download.first())?;
        }
    }
    project.require_locked_roots()?;
    Resolver::open(context, &project, |resolver| {
        let (mut pins, mut folders) = (Vec::new(), Vec::new());
        for (download, offer) in downloads.iter().zip(survey(&resolver, &downloads)?) {
            let mut status =
                PinStatus::new(download.wanted.source.clone(), download.wanted.abi, offer);
            status.runtime = download.first().runtime.clone();
            for request in &download.requests {
                match request.placement() {
                    Placement::File(name) => status.files.push(name),
                    other => status.name = Some(other.to_string()),
                }
            }
            if status.name.is_some() { &mut folders } else { &mut pins }.push(status);
        }
        for abi in project.manifest.root_abis() {
            pins.extend(packages::statuses(resolver.sources, &project.lock, abi)?);
            pins.extend(folders.extract_if(.., |folder| folder.abi == abi));
        }
        Ok(pins)
    })
}

/// Fails if no pin could be checked or, with `strict`, if any pin is not known to be current.
pub fn verdict(pins: &[PinStatus], strict: bool) -> Result<()> {
    let count = |status| pins.iter().filter(|it| it.status == status).count();
    let behind = count(Freshness::Newer) + count(Freshness::Dropped);
    let unknown = count(Freshness::Unknown);
    if strict && behind > 0 {
        Err(Error::check(format!("{behind} of the pins are not current"))
            .hint("run `jnipack update`"))
    } else if unknown > 0 && (strict || unknown == pins.len()) {
        Err(Error::unavailable(format!("{unknown} of the pins could not be checked"))
            .hint("`jnipack doctor` tests each registry"))
    } else {
        Ok(())
    }
}
