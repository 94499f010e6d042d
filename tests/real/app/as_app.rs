//! Probes that run through the launcher, in an app's process.
