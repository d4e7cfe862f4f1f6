//! What the tasks of MapReduce's net do. Each has one output block.

use gleaner_core::Counters;
use serde::{Deserialize, Serialize};

/// A *run* is pairs sorted by key. Runs that are joined end to end can be told apart again, and an empty one has no bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// From lines spread over the input, to the keys that divide it into ranges of equal size.
    Sample { partitions: u32 },
    /// From a chunk of whole lines and the output of `Sample`, which may be empty, to a run for each partition.
    /// With no partitions, the one section is a part of the job's result.
    Map { number: u32, sources: Vec<Source>, partitions: u32 },
    /// From runs in the input's order, to one run.
    Merge,
    /// From a partition's runs in the input's order, to its part of the job's result.
    Reduce { partition: u32 },
}

/// A stretch of one file. A chunk is its sources, joined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// Where the stretch starts in the file, once that is decompressed.
    pub offset: u64,
    pub bytes: u64,
}

/// What a step says of its output.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Made {
    pub section_bytes: Vec<u64>,
    pub counters: Counters,
}
