//! Adding an image.
