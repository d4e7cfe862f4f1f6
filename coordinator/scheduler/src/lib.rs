//! The scheduler and the planning half of each bag. Nothing here does I/O or reads a clock:
//! events and the time go in, and [`Effect`]s and [`Change`]s come out.

mod assign;
mod attempts;
mod bag;
pub mod bags;
mod blame;
mod copies;
mod demand;
mod distance;
mod fairness;
mod forgetting;
mod inspection;
mod job;
mod keeping;
mod lifecycle;
mod lineage;
mod lines;
mod matching;
mod queries;
mod queue;
mod records;
mod relays;
mod results;
mod retry;
mod scheduler;
mod shape;
mod task;
#[cfg(test)]
mod tests;
pub mod timeline;
mod usage;
mod workers;

pub use bag::{Bag, BagRecords, Ended, Kind, LatePart, Message, OpenBag, Outline, Wanted};
pub use forgetting::Forgotten;
pub use inspection::{Cause, JobFacts, Rate, Stage, TaskFacts};
pub use job::NewJob;
pub use matching::unmet_need;
pub use records::{Change, RECORD_PREFIX, RETURN_TIME_PER_WORKER, job_of_key, job_prefix};
pub use relays::{ForRelay, Stall};
pub use scheduler::{BlockStore, Effect, Moment, Scheduler, Settings};
pub use shape::{Dag, DagNode, Shape, Standing, Survey};
pub use task::{Input, Selection, Source, Task};
pub use workers::WorkerView;
