//! The whole pipeline, gated.
