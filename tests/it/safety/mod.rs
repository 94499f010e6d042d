//! No command loses a file of the user's, ships wrong bytes or shows a secret.

mod checks;
mod outputs;
mod ownership;
mod sources;
