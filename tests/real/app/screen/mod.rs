//! The service and the activity.

pub mod robolectric;
