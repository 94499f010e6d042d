//! How each kind of probe talks to its program.

pub mod command;
pub mod http;
pub mod loopback;
pub mod rpc;
pub mod sse;
