//! Container images.

mod add;
mod launch;
mod layers;
mod registry;
