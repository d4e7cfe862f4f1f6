//! The vector algorithms and the instruction sets they run on.
//!
//! A generic function cannot name target features. Whatever touches a vector is therefore `#[inline(always)]`, and
//! gets its features from the `outlined!` block that it ends up in.

#![allow(unsafe_code)]

mod avx2;
mod avx512;
mod lanes;
mod leaf;
mod merge;
mod network;
mod partition;
mod pivot;
mod quicksort;
mod shuffle;
mod tiny;
mod unroll;

pub use avx2::Avx2;
pub use avx512::Avx512;
pub use merge::merge;
pub use partition::partition;
pub use quicksort::sort;
