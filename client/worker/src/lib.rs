//! The worker: it takes leases from a coordinator, fetches their blocks, runs them and delivers the results.

mod attempt;
mod cache;
mod commons;
mod conversation;
mod division;
mod full_disk;
mod holdings;
mod link;
mod neighbours;
mod program_attempt;
mod quota;
pub mod runner;
mod service;
mod session;
mod settings;
mod shutdown;
mod unpack;
mod worker;

pub use cache::{Cache, Copy, Room, remove_all};
pub use conversation::{Conversation, Intake, Session, Taker};
pub use holdings::Activity;
pub use service::{run_async, stop_requested};
pub use settings::{Allowance, Pace, Settings, WorkerOptions};
pub use shutdown::{SHUTDOWN_LAG, looks_like_shutdown};
pub use unpack::unpack;
pub use worker::{Worker, work};
