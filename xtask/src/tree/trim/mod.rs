//! Leaves out of the tree what the manifest's `[trim]` lists, and finds what it could list.

mod apply;
mod kinds;
mod mentions;
mod packages;
mod reach;
mod savings;

pub(super) use self::{apply::apply, packages::Packages, savings::survey};
pub use self::{
    packages::ListedPackage,
    savings::{Reason, Saving, Starts, Survey},
};
