//! What every workflow is given: the global options and a way to reach the user.

use std::{path::PathBuf, sync::Arc};

use crate::{
    error::Result,
    formats::names::RuntimeName,
    world::{events::Events, project::Project, store::Store},
};

#[derive(Clone)]
pub struct Context {
    pub manifest: Option<String>,
    pub runtime: Option<RuntimeName>,
    pub cache_dir: Option<PathBuf>,
    pub offline: bool,
    pub events: Arc<dyn Events>,
}

impl Context {
    pub fn project(&self) -> Result<Project> {
        let project = Project::find(self.manifest.as_deref())?;
        project.manifest.runtime(self.runtime.as_ref())?;
        Ok(project)
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(self.cache_dir.as_deref())
    }
}
