//! Records that compare as bytes: lines, their keys, and records of a fixed length.

mod classifier;
mod encoded_keys;
mod entries;
mod merge;
mod partition;
mod records;
mod sort;

pub use encoded_keys::EncodedKeys;
pub use entries::Entries;
pub use merge::merge;
pub use partition::partition;
pub use sort::sort_if_it_fits;
