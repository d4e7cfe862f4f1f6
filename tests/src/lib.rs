//! What the end-to-end tests share: the real programs, a real grid on loopback, and inputs with known answers.

mod api;
mod damage;
mod desk;
mod diagnosis;
mod gate;
mod grid;
mod inputs;
mod namespaces;
mod process;
mod procfs;
mod relay;
mod report;
mod workloads;

pub use api::{Api, Reply};
pub use damage::{flip, flip_text};
pub use desk::Desk;
pub use diagnosis::Diagnosis;
pub use gate::Gate;
pub use grid::{Grid, in_both_modes};
pub use inputs::{FORMATS, Sample, awkward_lines, counts, fan_out_net, words};
pub use namespaces::{BLOCK_UDP, isolate, start_proxy};
pub use process::{Outcome, Process, program, wait_until};
pub use procfs::{memory_kib, processes_with, signal, stat_field};
pub use relay::Relay;
pub use report::Report;
pub use workloads::Workload;
