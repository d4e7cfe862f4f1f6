//! What the end-to-end tests share: the real programs, a real grid on loopback, and inputs with known answers.

mod api;
mod diagnosis;
mod grid;
mod inputs;
mod namespaces;
mod process;
mod relay;
mod report;
mod workloads;

pub use api::{Api, Reply};
pub use diagnosis::Diagnosis;
pub use grid::Grid;
pub use inputs::{FORMATS, Sample, counts, fan_out_net, words};
pub use namespaces::{BLOCK_UDP, isolate, shell, start_proxy};
pub use process::{Desk, Outcome, Process, program, wait_until};
pub use relay::Relay;
pub use report::Report;
pub use workloads::Workload;
