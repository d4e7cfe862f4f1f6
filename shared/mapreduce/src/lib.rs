//! The processing half of MapReduce.

mod step;

pub use step::{Counters, Made, Source, Step};
