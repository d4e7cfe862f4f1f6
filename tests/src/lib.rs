//! What the end-to-end tests share: the real programs, a real grid on loopback, and inputs with known answers.

mod api;
mod grid;
mod inputs;
mod namespaces;
mod process;
mod report;

pub use api::{Api, Reply};
pub use grid::Grid;
pub use inputs::{FORMATS, Sample, counts, words};
pub use namespaces::{isolate, shell};
pub use process::{Desk, Outcome, Process, program, wait_until};
pub use report::Report;
