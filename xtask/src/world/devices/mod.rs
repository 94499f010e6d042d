//! Places where a bundle runs: a phone through adb, or qemu on this host.
