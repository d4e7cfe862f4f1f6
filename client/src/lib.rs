//! The worker: it takes leases from a coordinator, fetches their blocks, runs them and delivers the results.

mod attempt;
mod cache;
mod runner;
mod service;
mod session;

pub use runner::{RUNNER_COMMAND, serve_tasks};
pub use service::{run_async, stop_requested};
pub use session::{Settings, work};
