//! Records that compare as bytes: lines, and records of a fixed length.

mod merge;
mod partition;
mod records;
mod sort;

pub use merge::merge;
pub use partition::partition;
pub use sort::sort_if_it_fits;
