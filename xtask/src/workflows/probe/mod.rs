//! Runs the manifest's probes on a device.
