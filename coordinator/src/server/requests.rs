//! What members ask of the coordinator. `call` passes each request to its handler.

pub mod admin;
pub mod attempts;
pub mod call;
pub mod caller;
mod check_in;
pub mod jobs;
mod relays;
mod releases;
mod reports;
mod submitting;
mod tasks;
mod tokens;
