//! Finds what the `[image]` table names.

use super::Resolver;
use crate::{
    android::names::Abi,
    project::{
        manifest::root::FolderSpec,
        record::{ImageFacts, RecordedImage},
    },
    sources::{oci::Image, pin::Pin},
    support::error::Result,
    tree::{InputKind, TreeInput},
};

impl Resolver<'_> {
    pub(super) fn image(&self, spec: &FolderSpec) -> Result<(Pin, TreeInput)> {
        let wanted = self.project.lock.wanted(spec);
        let (package, Image { layers, .. }) = self.sources.image(&wanted)?;
        let kept = self.project.lock.kept(spec).filter(|pin| !pin.is_local());
        let pin = kept.unwrap_or_else(|| self.new_pin(spec, &package));
        let exclude = spec.patterns.exclude.clone();
        let kind = InputKind::Image { layers, exclude };
        let input = TreeInput::new(spec.at.to_string(), package.path, kind);
        Ok((pin, TreeInput { sha256: Some(package.sha256), ..input }))
    }

    /// What the record says of the ABI's image.
    pub(super) fn recorded_image(
        &self,
        abi: Abi,
        found: ImageFacts,
    ) -> Result<Option<RecordedImage>> {
        let Some((spec, settings)) = self.project.manifest.image_of(abi) else { return Ok(None) };
        let (_, config) = self.sources.image_config(&self.project.lock.wanted(spec))?;
        Ok(Some(RecordedImage {
            command: settings.command.clone(),
            config,
            ports: settings.ports.clone(),
            found,
        }))
    }
}
