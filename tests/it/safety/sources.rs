//! Addresses, archives and secrets.
