//! Real images at work.
