//! The service and the activity.
