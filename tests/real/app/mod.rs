//! A whole app: the APK of an `[app]` table, and the classes that run in it.

pub mod android_all;
mod as_app;
mod chromium;
mod package;
mod patterns;
mod ports;
mod screen;
mod terminal;
