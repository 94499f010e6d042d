//! The starter under an app's rules, which tests/app/as_app.c applies.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod android;
pub mod app;
mod differential;
mod differential_trees;
pub mod kernels;
mod programs;
mod programs_arm64;
mod programs_cases;
mod programs_packaged;
pub mod programs_phone;
mod programs_tracers;
mod rewriting;
mod rules;
mod storm;
mod suites;
mod suites_roots;
mod top_folders;
