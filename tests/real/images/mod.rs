//! Container images, with real registries and tools.

mod built;
mod launch;
mod layers;
mod registry;
mod work;
