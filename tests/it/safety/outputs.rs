//! An output never replaces an input, and keeps what it replaces as it was set up.
