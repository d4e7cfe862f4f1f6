//! The crate as its users see it, compared with simple models in memory.

mod failures;
mod jobs;
mod pairs;
mod rig;
mod sampling;
mod word_count;
