//! Chromium at a phone's size.
