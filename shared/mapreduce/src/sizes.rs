//! How an embedded run divides its work.

use crate::sample::sample_bytes;
use gleaner_core::units::{KIB, MIB};

/// Less than this is mapped sooner than another core can be set to work.
const CHUNK_BYTES_MIN: u64 = 256 * KIB;
/// A combining step pays once for each distinct key, so its chunks should be large. The limit keeps the cores level.
const COMBINED_CHUNK_BYTES_MAX: u64 = 256 * MIB;
/// Otherwise small chunks are better, because the memory that one spills to is used again by the next.
const PLAIN_CHUNK_BYTES_MAX: u64 = 16 * MIB;
/// Chunks are enlarged to stay within this many, whose runs are merged in one pass.
const CHUNKS_WANTED_MAX: u64 = 256;
/// Ranges differ in size by a factor of two or more, and the first are written out while the last are reduced.
const PARTITIONS_PER_CORE: u64 = 16;
const PARTITIONS_MAX: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// Chunks that are at least this long, but for the last, keep all cores busy until the end.
    pub chunk_bytes: u64,
    pub partitions: u32,
    /// How much of the input the sample step uses. It can also be given the whole input, which it then probes.
    pub sample_bytes: u64,
}

pub fn sizes(input_bytes: u64, cores: u32, memory_bytes_per_core: u64, combines: bool) -> Sizes {
    let cores = u64::from(cores.max(1));
    let chunk_bytes_max = match combines {
        true => COMBINED_CHUNK_BYTES_MAX,
        false => (input_bytes / CHUNKS_WANTED_MAX).clamp(PLAIN_CHUNK_BYTES_MAX, COMBINED_CHUNK_BYTES_MAX),
    };
    let chunks = input_bytes.div_ceil(chunk_bytes_max).max(1).next_multiple_of(cores);
    // A part waits in the pager for its turn to be written.
    let parts_that_fit = input_bytes / (memory_bytes_per_core / 2).max(MIB);
    let partitions = parts_that_fit.max(cores * PARTITIONS_PER_CORE).min(input_bytes / CHUNK_BYTES_MIN);
    let partitions = partitions.clamp(1, PARTITIONS_MAX) as u32;
    Sizes {
        chunk_bytes: input_bytes.div_ceil(chunks).max(CHUNK_BYTES_MIN),
        partitions,
        sample_bytes: sample_bytes(partitions).min(input_bytes),
    }
}
