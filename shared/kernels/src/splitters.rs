//! Choosing, from a sample, the keys that divide an input into buckets of equal size.

use crate::{Format, numbers};
use anyhow::Result;
use gleaner_core::Data;
use serde::{Deserialize, Serialize};
use std::ops::{Deref, Range};

/// Probes are spread evenly, which is exact on sorted input. Each costs one seek.
const PROBES_PER_BUCKET: u64 = 4;
/// With 64 samples a bucket, its size varies by about an eighth.
const SAMPLES_PER_PROBE: u64 = 16;
const PROBE_BYTES: u64 = 16 << 10;
/// Records that agree this far share a bucket, which is then larger than the others.
const KEY_BYTES_MAX: u64 = 64 << 10;
const KEY_BYTES_MIN: u64 = 64;
/// All splitters together must fit in one message.
const SPLITTER_BYTES_MAX: u64 = 8 << 20;

/// In rising order; one fewer than the buckets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Splitters(Vec<Splitter>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Splitter {
    /// Compared as bytes. A number is its unsigned key, big-endian.
    pub(crate) key: Vec<u8>,
    /// The part of the records equal to the key that go below it, out of 65,536.
    /// This spreads a very common record over several buckets.
    share_below: u16,
}

impl Splitter {
    pub(crate) fn divides_equal_keys(&self) -> bool {
        self.share_below > 0
    }

    pub(crate) fn equal_keys_below(&self, equal: usize) -> usize {
        ((equal as u64 * u64::from(self.share_below)) >> 16) as usize
    }
}

impl Splitters {
    pub const BUCKETS_MAX: u32 = 16_384;

    /// The same input always gives the same splitters, which lets an interrupted upload resume.
    pub fn choose(format: Format, input: &Data, buckets: u32, memory_bytes: u64) -> Result<Self> {
        if buckets <= 1 || input.is_empty() {
            return Ok(Self::default());
        }
        let buckets = u64::from(buckets);
        let key_bytes_max = (memory_bytes / (buckets * PROBES_PER_BUCKET * SAMPLES_PER_PROBE))
            .min(SPLITTER_BYTES_MAX / buckets)
            .clamp(KEY_BYTES_MIN, KEY_BYTES_MAX);
        let mut sampler = Sampler { format, input, key_bytes_max, keys: Vec::new(), last_record: 0..0 };
        let mut random = fastrand::Rng::with_seed(0);
        let probes = (buckets * PROBES_PER_BUCKET).min(input.len());
        for probe in 0..probes {
            let [start, end] =
                [probe, probe + 1].map(|edge| (input.len() as u128 * edge as u128 / probes as u128) as u64);
            let bytes = PROBE_BYTES.min(end - start);
            let start = random.u64(start..=end - bytes);
            sampler.probe(start..start + bytes, &mut random)?;
        }

        let mut sample = sampler.keys;
        sample.sort_unstable();
        let splitter_at = |rank: usize| {
            let key = &sample[rank];
            let equal = sample.partition_point(|other| other < key)..sample.partition_point(|other| other <= key);
            Splitter {
                key: key.clone(),
                share_below: ((((rank - equal.start) as u64) << 16) / equal.len() as u64) as u16,
            }
        };
        Ok(Self((1..buckets).map(|bucket| splitter_at((sample.len() as u64 * bucket / buckets) as usize)).collect()))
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

/// Takes the records that cover chosen bytes, so that buckets are balanced by size and not by count.
struct Sampler<'a> {
    format: Format,
    input: &'a Data,
    key_bytes_max: u64,
    keys: Vec<Vec<u8>>,
    /// Remembered so that a very long line is scanned once.
    last_record: Range<u64>,
}

impl Sampler<'_> {
    fn probe(&mut self, range: Range<u64>, random: &mut fastrand::Rng) -> Result<()> {
        let window = self.input.read(range.clone())?;
        let mut offsets: Vec<u64> = (0..SAMPLES_PER_PROBE).map(|_| random.u64(range.clone())).collect();
        offsets.sort_unstable();
        for offset in offsets {
            if !self.last_record.contains(&offset) {
                self.last_record = self.record_covering(offset, range.start, &window)?;
            }
            let Range { start, end } = self.last_record;
            let end = (end - self.format.terminator_bytes() as u64).min(start + self.key_bytes_max);
            let mut key = if range.start <= start && end <= range.end {
                window[(start - range.start) as usize..(end - range.start) as usize].to_vec()
            } else {
                self.input.read(start..end)?
            };
            if self.format.is_number() {
                let unsigned = numbers::key(self.format, bytemuck::pod_read_unaligned(&key));
                key.copy_from_slice(&unsigned.to_be_bytes());
            }
            self.keys.push(key);
        }
        Ok(())
    }

    fn record_covering(&self, offset: u64, window_start: u64, window: &[u8]) -> Result<Range<u64>> {
        let (before, after) = window.split_at((offset - window_start) as usize);
        if self.format == Format::Lines
            && let (Some(start), Some(end)) = (memchr::memrchr(b'\n', before), memchr::memchr(b'\n', after))
        {
            return Ok(window_start + start as u64 + 1..offset + end as u64 + 1);
        }
        let end = self.format.next_boundary(self.input, offset + 1)?;
        Ok(self.format.record_start(self.input, offset)?..end)
    }
}
