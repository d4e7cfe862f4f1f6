//! Sampling the records that cover chosen bytes, so that buckets are balanced by size and not by count.

use crate::splitters::Splitter;
use crate::{Collation, Format, numbers};
use anyhow::Result;
use gleaner_core::Data;
use std::borrow::Cow;
use std::ops::Range;

/// Probes are spread evenly, which is exact on sorted input. Each costs one seek.
const PROBES_PER_BUCKET: u64 = 4;
/// With 64 samples a bucket, its size varies by about an eighth.
const SAMPLES_PER_PROBE: u64 = 16;
const PROBE_BYTES: u64 = 16 << 10;
/// Records that agree this far share a bucket, which is then larger than the others.
const KEY_BYTES_MAX: u64 = 64 << 10;
const KEY_BYTES_MIN: u64 = 64;
/// Enough to tell most records apart. Every task carries the splitters, so they should be no longer than need be.
const KEY_BYTES_AT_FIRST: usize = 512;
/// All splitters together must fit in one message.
const SPLITTER_BYTES_MAX: u64 = 8 << 20;

/// Records that could be splitters, in their order.
pub fn take(collation: &Collation, input: &Data, buckets: u64, memory_bytes: u64) -> Result<Vec<Splitter>> {
    let splitter_bytes_max =
        (memory_bytes / (buckets * PROBES_PER_BUCKET * SAMPLES_PER_PROBE)).min(SPLITTER_BYTES_MAX / buckets);
    let parts = if collation.has_last_resort() { 2 } else { 1 };
    let key_bytes_max = (splitter_bytes_max / parts).clamp(KEY_BYTES_MIN, KEY_BYTES_MAX) as usize;
    let sample = take_cut(collation, input, buckets, key_bytes_max.min(KEY_BYTES_AT_FIRST))?;
    // A probe or two may meet nothing but one long record.
    let is_undecided = |equal: &[Splitter]| {
        equal.len() as u64 > 2 * SAMPLES_PER_PROBE && equal[0].key.len().max(equal[0].line.len()) == KEY_BYTES_AT_FIRST
    };
    if sample.chunk_by(|left, right| left.compare(right, collation).is_eq()).any(is_undecided) {
        return take_cut(collation, input, buckets, key_bytes_max);
    }
    Ok(sample)
}

fn take_cut(collation: &Collation, input: &Data, buckets: u64, key_bytes_max: usize) -> Result<Vec<Splitter>> {
    let mut sampler = Sampler { collation, input, key_bytes_max, sample: Vec::new(), last_record: 0..0 };
    let mut random = fastrand::Rng::with_seed(0);
    let probes = (buckets * PROBES_PER_BUCKET).min(input.len());
    for probe in 0..probes {
        let [start, end] = [probe, probe + 1].map(|edge| (input.len() as u128 * edge as u128 / probes as u128) as u64);
        let bytes = PROBE_BYTES.min(end - start);
        let start = random.u64(start..=end - bytes);
        sampler.probe(start..start + bytes, &mut random)?;
    }
    sampler.sample.sort_unstable_by(|left, right| left.compare(right, collation));
    Ok(sampler.sample)
}

struct Sampler<'a> {
    collation: &'a Collation,
    input: &'a Data,
    key_bytes_max: usize,
    sample: Vec<Splitter>,
    /// Remembered so that a very long line is scanned once.
    last_record: Range<u64>,
}

impl Sampler<'_> {
    fn probe(&mut self, range: Range<u64>, random: &mut fastrand::Rng) -> Result<()> {
        let window = self.input.read(range.clone())?;
        let mut offsets: Vec<u64> = (0..SAMPLES_PER_PROBE).map(|_| random.u64(range.clone())).collect();
        offsets.sort_unstable();
        for offset in offsets {
            if self.last_record.contains(&offset) {
                self.sample.extend_from_within(self.sample.len() - 1..);
                continue;
            }
            self.last_record = self.record_covering(offset, range.start, &window)?;
            let Range { start, end } = self.last_record;
            // A key may lie anywhere in its line.
            let wanted = if self.collation.keys.is_some() { end } else { start + self.key_bytes_max as u64 };
            let end = wanted.min(end - self.collation.format.terminator_bytes() as u64);
            let record = if range.start <= start && end <= range.end {
                Cow::Borrowed(&window[(start - range.start) as usize..(end - range.start) as usize])
            } else {
                Cow::Owned(self.input.read(start..end)?)
            };
            self.sample.push(self.splitter(&record));
        }
        Ok(())
    }

    fn splitter(&self, record: &[u8]) -> Splitter {
        let collation = self.collation;
        let cut = |bytes: &[u8]| bytes[..bytes.len().min(self.key_bytes_max)].to_vec();
        if let Some(order) = &collation.keys {
            let mut key = Vec::new();
            collation.encode_for_dealing(order, record, &mut key);
            Splitter::new(cut(&key), if collation.has_last_resort() { cut(record) } else { Vec::new() })
        } else if collation.format.is_number() {
            let key = numbers::key(collation.format, bytemuck::pod_read_unaligned(record));
            Splitter::new((if collation.reverse { !key } else { key }).to_be_bytes().into(), Vec::new())
        } else {
            Splitter::new(cut(record), Vec::new())
        }
    }

    fn record_covering(&self, offset: u64, window_start: u64, window: &[u8]) -> Result<Range<u64>> {
        let format = self.collation.format;
        let (before, after) = window.split_at((offset - window_start) as usize);
        if format == Format::Lines
            && let (Some(start), Some(end)) = (memchr::memrchr(b'\n', before), memchr::memchr(b'\n', after))
        {
            return Ok(window_start + start as u64 + 1..offset + end as u64 + 1);
        }
        let end = format.next_boundary(self.input, offset + 1)?;
        Ok(format.record_start(self.input, offset)?..end)
    }
}
