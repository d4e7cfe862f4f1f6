//! How members come in: their connections, their relays, and what each may have under way.

pub mod allowance;
pub mod connections;
mod examination;
pub mod line;
pub mod relays;
