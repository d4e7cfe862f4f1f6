//! Partitions that are ranges of keys.

use crate::MapReduce;
use crate::runs::{Order, is_same_key};
use anyhow::{Result, ensure};
use gleaner_core::Data;

/// The output of the sample step: in rising order, the first key of each partition but the first.
pub type Splitters = Vec<Vec<u8>>;

/// Tells the partitions of keys that come in order, so that ranges cost one comparison for each key.
pub struct Ranges<'a, J> {
    job: &'a J,
    splitters: Splitters,
    partition: usize,
}

impl<'a, J: MapReduce> Ranges<'a, J> {
    pub fn read(job: &'a J, splitters: &Data, partitions: u32) -> Result<Self> {
        let splitters: Splitters = gleaner_core::decode(&splitters.read(0..splitters.len())?)?;
        ensure!(splitters.len() < partitions as usize, "the splitters are for more than {partitions} partitions");
        Ok(Self { job, splitters, partition: 0 })
    }

    /// A splitter takes its whole group with it.
    #[inline]
    pub fn partition_of_next(&mut self, key: &[u8]) -> u32 {
        let reaches = |splitter: &Vec<u8>| {
            Order::of(self.job).compare(key, splitter).is_ge()
                || is_same_key(self.job.group(key), self.job.group(splitter))
        };
        while self.splitters.get(self.partition).is_some_and(reaches) {
            self.partition += 1;
        }
        self.partition as u32
    }
}
