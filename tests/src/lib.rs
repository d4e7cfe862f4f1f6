//! What the end-to-end tests share: the real programs, a real grid on loopback, and inputs with known answers.

mod api;
mod diagnosis;
mod grid;
mod inputs;
mod namespaces;
mod process;
mod report;
mod workloads;

pub use api::{Api, Reply};
pub use diagnosis::Diagnosis;
pub use grid::Grid;
pub use inputs::{FORMATS, Sample, counts, words};
pub use namespaces::{BLOCK_UDP, isolate, shell};
pub use process::{Desk, Outcome, Process, program, wait_until};
pub use report::Report;
pub use workloads::Workload;
