//! The way of a typed pair into the collector.

use crate::runs::Order;
use crate::scratch::Sorting;
use crate::{Collector, MapReduce, value};
use anyhow::Result;
use gleaner_core::Counters;

pub struct Shuffle<'a, J> {
    job: &'a J,
    partitions: u32,
    pub collector: Collector<'a>,
    pub counters: Counters,
    encoded: Vec<u8>,
}

impl<'a, J: MapReduce> Shuffle<'a, J> {
    pub fn new(job: &'a J, partitions: u32, sorting: &'a mut Sorting) -> Self {
        let collector = Collector::with_order(partitions, Order::of(job), sorting);
        Self { job, partitions, collector, counters: Counters::new(), encoded: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], value: &J::Value) -> Result<()> {
        let partition = match J::PARTITION {
            _ if self.partitions == 1 => 0,
            Some(partition) => partition(self.job, self.job.group(key), self.partitions),
            None => hash_partition(self.job.group(key), self.partitions),
        };
        self.collector.push(partition, key, value::encode(value, &mut self.encoded)?)
    }
}

/// Spreads keys evenly, in the same way on every PC and in every version. It is FNV-1a, mixed once more.
#[inline]
pub fn hash_partition(key: &[u8], partitions: u32) -> u32 {
    let hash = key
        .iter()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let mixed = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((mixed * u64::from(partitions)) >> 32) as u32
}
