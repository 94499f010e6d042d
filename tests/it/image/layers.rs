//! How an image's layers are applied.
