//! Sorting and merging pairs of byte strings in bounded memory. Pairs with equal keys keep their order throughout.

mod collector;
mod cursor;
mod format;
mod index;
mod merger;
mod order;
mod passes;
mod rank;
mod writer;

pub use collector::Collector;
pub use merger::Merger;
pub(crate) use order::{Order, is_same_key};
pub use passes::merge_runs;
pub(crate) use writer::RunWriter;

/// Readable bytes past the last pair in memory, so that loads and copies can have a fixed width.
const PADDING_BYTES: usize = 32;
