//! The processing half of MapReduce.
//!
//! A job implements [`MapReduce`], and [`perform`] runs its steps. Beneath that, [`Collector`] and [`Merger`] sort and
//! merge pairs of byte strings.

mod combining;
#[warn(missing_docs)]
mod emitter;
mod folding;
#[warn(missing_docs)]
mod job;
#[warn(missing_docs)]
mod lines;
#[warn(missing_docs)]
mod output;
mod perform;
mod prefetch;
mod ranges;
mod reading;
mod runs;
mod sample;
mod scratch;
mod shuffle;
mod sizes;
mod staging;
mod step;
mod table;
mod value;
#[warn(missing_docs)]
mod values;
mod word_count;

pub use emitter::Emitter;
pub use gleaner_vector::{Separators, Span};
pub use job::{Combine, Compare, MapReduce, Partition, combines, is_ordered};
pub use lines::{Line, Lines};
pub use output::Output;
pub use perform::perform;
pub use runs::{Collector, Merger, merge_runs};
pub use scratch::Scratch;
pub use shuffle::hash_partition;
pub use sizes::{Sizes, sizes};
pub use step::{Made, Source, Step};
pub use values::Values;
pub use word_count::WordCount;
