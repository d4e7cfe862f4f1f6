//! How an embedded run divides its work.

use gleaner_core::units::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub chunk_bytes: u64,
    pub partitions: u32,
    /// How much of the input the sample step uses. It can also be given the whole input, which it then probes.
    pub sample_bytes: u64,
}

pub fn sizes(input_bytes: u64, cores: u32, _memory_bytes_per_core: u64, _combines: bool) -> Sizes {
    Sizes {
        chunk_bytes: 64 * MIB,
        partitions: 4 * cores,
        sample_bytes: crate::sample::sample_bytes(4 * cores).min(input_bytes),
    }
}
