//! Sort keys within lines, and sorting by them.
//!
//! An [`Order`] turns the keys of a line into bytes that compare as the keys do, and [`sort`] sorts any byte strings.

mod key;
mod number;
mod order;
mod separator;
mod sort;
mod sorted;
mod strings;
#[cfg(test)]
mod tests;

pub use key::{Key, Modifiers};
pub use order::Order;
pub use separator::Separator;
pub use sort::sort;
pub use sorted::Sorted;
pub use strings::{Keys, common_prefix};
