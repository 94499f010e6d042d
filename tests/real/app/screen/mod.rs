//! The service and the activity.

#[cfg(target_arch = "x86_64")]
mod behaviour;
mod classes;
pub mod robolectric;
