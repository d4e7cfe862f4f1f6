//! The processing half of the built-in bags, and the checks of its results.

mod batches;
mod bytes;
mod check;
mod collation;
mod format;
mod merge;
mod numbers;
mod procedure;
mod sample;
mod sort;
mod splitters;
#[cfg(test)]
mod tests;
mod workspace;

pub use batches::Batches;
pub use check::{Check, Checker, WrongOutput};
pub use collation::{Collation, OrderOptions};
pub use format::Format;
pub use procedure::Procedure;
pub use splitters::Splitters;
pub use workspace::Workspace;
