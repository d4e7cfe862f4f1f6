//! Kernels that sort, partition and merge 64-bit keys.

mod portable;

/// The routines for one instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(());

impl Kernel {
    /// The kernels this CPU can run, best first. The last is always the portable one.
    pub fn available() -> Vec<Kernel> {
        vec![Kernel(())]
    }

    pub fn name(self) -> &'static str {
        "portable"
    }

    pub fn sort(self, keys: &mut [u64]) {
        keys.sort_unstable();
    }

    pub fn partition(self, keys: &mut [u64], pivot: u64) -> usize {
        portable::partition(keys, pivot)
    }

    pub fn merge(self, left: &[u64], right: &[u64], out: &mut [u64]) {
        assert_eq!(out.len(), left.len() + right.len());
        portable::merge(left, right, out);
    }
}
