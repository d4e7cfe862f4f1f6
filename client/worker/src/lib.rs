//! The worker: it takes leases from a coordinator, fetches their blocks, runs them and delivers the results.

mod attempt;
mod cache;
mod full_disk;
mod holdings;
mod link;
mod program_attempt;
mod quota;
pub mod runner;
mod service;
mod session;
mod settings;
mod unpack;
mod worker;

pub use cache::remove_all;
pub use holdings::Activity;
pub use service::{run_async, stop_requested};
pub use settings::{Allowance, Pace, Settings, WorkerOptions};
pub use unpack::unpack;
pub use worker::{Worker, work};
