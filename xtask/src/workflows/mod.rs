//! What the commands do. Nothing here knows of clap or terminals.

pub mod adopt;
pub mod assemble;
pub mod bundle;
pub mod choose;
pub mod context;
pub mod expected;
pub mod extracted;
pub mod fetch;
pub mod inspect;
pub mod probe;
pub mod release;
pub mod report;
pub mod resolve;
pub mod upkeep;
pub mod verify;
pub mod verify_apk;
