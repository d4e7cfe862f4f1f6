//! Kernels that sort, partition and merge 64-bit keys, chosen at run time for the CPU at hand.
//!
//! The algorithms in `simd` are written once against the `Lanes` trait, which each instruction set implements.

mod portable;
mod scan;
#[cfg(target_arch = "x86_64")]
mod simd;
#[warn(missing_docs)]
mod words;

pub use scan::{nth_place, offsets_after};
#[cfg(target_arch = "x86_64")]
use simd::{Avx2, Avx512};
pub use words::{Separators, Span};

/// The routines for one instruction set. It cannot be made on a CPU that lacks the instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Portable,
}

macro_rules! dispatch {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {
        match $kernel.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(lanes) => simd::$function(lanes, $($argument),*),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(lanes) => simd::$function(lanes, $($argument),*),
            InstructionSet::Portable => portable::$function($($argument),*),
        }
    };
}

impl Kernel {
    /// The kernels this CPU can run, best first. The last is always the portable one.
    pub fn available() -> Vec<Kernel> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(InstructionSet::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(InstructionSet::Avx2),
            Some(InstructionSet::Portable),
        ];
        candidates.into_iter().flatten().map(Kernel).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(_) => "avx2",
            InstructionSet::Portable => "portable",
        }
    }

    /// Sorts ascending and in place, without allocating, in O(n log n) time at worst.
    pub fn sort(self, keys: &mut [u64]) {
        dispatch!(self, sort(keys))
    }

    /// Moves the keys below `pivot` to the front and returns their count. Neither side keeps its order.
    pub fn partition(self, keys: &mut [u64], pivot: u64) -> usize {
        dispatch!(self, partition(keys, pivot))
    }

    /// Merges two ascending runs into `out`.
    ///
    /// # Panics
    ///
    /// If `out` is not exactly as long as both runs together. It may also panic if a run is not ascending.
    pub fn merge(self, left: &[u64], right: &[u64], out: &mut [u64]) {
        assert_eq!(out.len(), left.len() + right.len(), "the output must be as long as both runs together");
        dispatch!(self, merge(left, right, out))
    }
}
