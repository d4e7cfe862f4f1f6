//! Sorting any number of pairs.

use super::format::{HEADER_BYTES_MAX, write_header};
use super::{Merger, Order, RunWriter, index};
use crate::Scratch;
use crate::scratch::Sorting;
use crate::staging::copy;
use anyhow::{Result, ensure};
use gleaner_core::{PageWriter, Urgency};
use std::io::Write;

/// Sorting reaches pairs at random. Beyond the processor's cache, that costs more than merging batches does.
const BATCH_BYTES_MAX: usize = 8 << 20;

/// Sorts pairs by partition, then by the bytes of their keys, and then by the order in which they were pushed.
/// It spills each few megabytes to the pager as a run, and in the end it merges those.
pub struct Collector<'a> {
    sorting: &'a mut Sorting,
    order: Order<'a>,
    partitions: u32,
    /// The pairs in memory lie at the start of the region, each key behind its partition's number.
    filled: usize,
    count: usize,
    spills: Option<PageWriter>,
}

impl<'a> Collector<'a> {
    pub fn new(partitions: u32, scratch: &'a mut Scratch) -> Self {
        Self::with_order(partitions, Order::default(), &mut scratch.sorting)
    }

    pub(crate) fn with_order(partitions: u32, order: Order<'a>, sorting: &'a mut Sorting) -> Self {
        let partition_bytes = 4 - partitions.saturating_sub(1).leading_zeros() as usize / 8;
        Self { sorting, order: Order { partition_bytes, ..order }, partitions, filled: 0, count: 0, spills: None }
    }

    /// Fails if there is no such partition, or the pair is longer than [`Scratch::record_bytes_max`].
    #[inline]
    pub fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        ensure!(partition < self.partitions, "a key was given partition {partition} of only {}", self.partitions);
        let partition_bytes = self.order.partition_bytes;
        let record_bytes = partition_bytes + key.len() + value.len();
        self.check_length(record_bytes)?;
        self.make_room(HEADER_BYTES_MAX + record_bytes)?;

        let free = &mut self.sorting.region[self.filled..];
        let header_bytes = write_header(partition_bytes + key.len(), value.len(), free);
        let record = &mut free[header_bytes..];
        record[..4].copy_from_slice(&((u64::from(partition) << 32 >> (8 * partition_bytes)) as u32).to_be_bytes());
        copy(key, &mut record[partition_bytes..]);
        copy(value, &mut record[partition_bytes + key.len()..]);
        self.filled += header_bytes + record_bytes;
        self.count += 1;
        Ok(())
    }

    /// Writes the output of a map step, which is a run for each partition, and gives their lengths.
    pub fn write_sections(self, output: &mut dyn Write) -> Result<Vec<u64>> {
        let (mut writer, partitions) = (RunWriter::new(output), self.partitions);
        self.replay(|partition, key, value| writer.push(partition, key, value))?;
        writer.finish(partitions)
    }

    /// Calls `visit` with the partition, key and value of each pair, in order.
    pub fn replay(mut self, mut visit: impl FnMut(u32, &[u8], &[u8]) -> Result<()>) -> Result<()> {
        let partition_bytes = self.order.partition_bytes;
        let mut visit = |key: &[u8], value: &[u8]| {
            let (partition, key) = key.split_at(partition_bytes);
            visit(partition.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)), key, value)
        };
        if self.spills.is_none() {
            return self.drain(visit);
        }
        self.spill()?;
        let spills = self.spills.take().expect("just spilled").finish();
        let mut merger = Merger::with_order(spills, self.order, self.sorting)?;
        while let Some((key, value)) = merger.next_pair()? {
            visit(key, value)?;
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0 && self.spills.is_none()
    }

    #[inline]
    pub(crate) fn check_length(&self, record_bytes: usize) -> Result<()> {
        self.sorting.limit.check_pair(record_bytes)
    }

    #[inline]
    fn make_room(&mut self, pair_bytes: usize) -> Result<()> {
        let needed = |this: &Self| index::bytes_needed(this.filled + pair_bytes, this.count + 1);
        if needed(self) > self.sorting.region.bytes_max().min(BATCH_BYTES_MAX) && self.count > 0 {
            self.spill()?;
        }
        self.sorting.region.reserve(needed(self))
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let mut spills =
            self.spills.take().unwrap_or_else(|| self.sorting.pager.writer(self.filled as u64, Urgency::Soon));
        let mut writer = RunWriter::new(&mut spills);
        self.drain(|key, value| writer.push(0, key, value))?;
        writer.finish(1)?;
        self.spills = Some(spills);
        Ok(())
    }

    /// Takes the pairs out of memory, in order.
    fn drain(&mut self, visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let (filled, count) = (std::mem::take(&mut self.filled), std::mem::take(&mut self.count));
        index::visit_in_order(&mut self.sorting.region, filled, count, self.order, visit)
    }
}
