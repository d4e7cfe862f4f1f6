//! What the coordinator knows of its workers, and its conversation with each.

pub mod claims;
mod conversation;
pub mod notices;
pub mod rollouts;
pub mod runs;
pub mod sessions;
pub mod status;
