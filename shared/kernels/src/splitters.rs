//! Choosing, from a sample, the keys that divide an input into buckets of equal size.

use crate::collation::Entry;
use crate::{Collation, sample};
use anyhow::Result;
use gleaner_core::Data;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::ops::{Deref, Range};

const WHOLE_SHARE: u32 = 1 << 16;

/// In rising order of their keys; one fewer than the buckets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Splitters(Vec<Splitter>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Splitter {
    /// Compared as bytes. A number is its unsigned key, big-endian, and a line with keys is their encoding.
    pub(crate) key: Vec<u8>,
    /// Empty unless lines with equal keys are compared whole.
    pub(crate) line: Vec<u8>,
    /// The part of the records equal to the splitter that go below it, out of [`WHOLE_SHARE`].
    /// This spreads a very common record over several buckets.
    share_below: u32,
}

impl Splitter {
    pub(crate) fn new(key: Vec<u8>, line: Vec<u8>) -> Self {
        Self { key, line, share_below: 0 }
    }

    pub(crate) fn entry(&self) -> Entry<'_> {
        Entry { keys: &self.key, record: &self.line }
    }

    pub(crate) fn compare(&self, other: &Self, collation: &Collation) -> Ordering {
        match collation.keys {
            Some(_) => collation.compare(self.entry(), other.entry()),
            None => self.key.cmp(&other.key),
        }
    }

    pub(crate) fn divides_equal_keys(&self) -> bool {
        self.share_below > 0
    }

    pub(crate) fn equal_keys_below(&self, equal: usize) -> usize {
        (equal as u64 * u64::from(self.share_below) / u64::from(WHOLE_SHARE)) as usize
    }
}

impl Splitters {
    pub const BUCKETS_MAX: u32 = 16_384;

    /// The same input always gives the same splitters, which lets an interrupted upload resume.
    pub fn choose(collation: &Collation, input: &Data, buckets: u32, memory_bytes: u64) -> Result<Self> {
        if buckets <= 1 || input.is_empty() {
            return Ok(Self::default());
        }
        let buckets = u64::from(buckets);
        let sample = sample::take(collation, input, buckets, memory_bytes)?;
        let rank_of = |bucket: u64| (sample.len() as u64 * bucket / buckets) as usize;
        let splitter_before = |bucket: u64| {
            let (rank, chosen) = (rank_of(bucket), &sample[rank_of(bucket)]);
            let start = sample.partition_point(|other| other.compare(chosen, collation).is_lt());
            let end = sample.partition_point(|other| other.compare(chosen, collation).is_le());
            let share_below = if collation.heeds_input_order() {
                // Equal lines stay together, just above the first of their splitters.
                if bucket > 1 && rank_of(bucket - 1) >= start { WHOLE_SHARE } else { 0 }
            } else {
                ((rank - start) as u64 * u64::from(WHOLE_SHARE) / (end - start) as u64) as u32
            };
            Splitter { share_below, ..chosen.clone() }
        };
        Ok(Self((1..buckets).map(splitter_before).collect()))
    }

    /// In a stable sort, the runs of buckets that are set aside for one very common key. All its lines are dealt to the
    /// first bucket of the run, and are in order already, so the input's chunks may be shared among the run's tasks.
    pub fn buckets_of_one_key(&self, collation: &Collation) -> Vec<Range<u32>> {
        let is_shared = |run: &Range<usize>| collation.stable && !collation.unique && run.len() > 2;
        self.runs().filter(is_shared).map(|run| run.start as u32 + 1..run.end as u32).collect()
    }

    /// The places of each run of equal splitters.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.chunk_by(|left, right| left.key == right.key && left.line == right.line).map(move |run| {
            end += run.len();
            end - run.len()..end
        })
    }

    pub fn buckets(&self) -> u32 {
        self.0.len() as u32 + 1
    }

    /// From where each section ends, to how long it is.
    pub(crate) fn section_bytes(ends: impl Iterator<Item = usize>) -> Vec<u64> {
        let mut start = 0;
        ends.map(|end| (end - std::mem::replace(&mut start, end)) as u64).collect()
    }
}

impl Deref for Splitters {
    type Target = [Splitter];

    fn deref(&self) -> &[Splitter] {
        &self.0
    }
}
