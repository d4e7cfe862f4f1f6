//! The processing half of MapReduce.

mod job;
mod lines;
mod output;
mod pending;
mod runs;
mod scratch;
mod sizes;
mod step;

pub use job::{Combine, Compare, MapReduce, Partition, combines, is_ordered};
pub use lines::{Line, Lines};
pub use output::Output;
pub use pending::{Emitter, Values, WordCount, perform};
pub use runs::{Collector, Merger, merge_runs};
pub use scratch::Scratch;
pub use sizes::{Sizes, sizes};
pub use step::{Counters, Made, Source, Step};
