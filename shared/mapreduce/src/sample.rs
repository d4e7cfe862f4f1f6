//! The sample step, which chooses ranges of keys that give the reducers equal work.

use crate::emitter::Route;
use crate::ranges::Splitters;
use crate::reading::read_lines;
use crate::runs::{Order, RunWriter};
use crate::shuffle::Shuffle;
use crate::{Collector, Emitter, Made, MapReduce, Merger, Scratch, value};
use anyhow::Result;
use gleaner_core::units::{KIB, MIB};
use gleaner_core::{BadInput, Data, Urgency};
use std::io::{self, Write};

/// Each probe costs one seek.
const PROBE_BYTES: u64 = 2 * KIB;
/// A longer line is left to the map step, which can say where it is if it does not fit.
const PROBE_BYTES_MAX: u64 = 4 * MIB;
/// Even if lines are so long that one is larger than the whole sample should be.
const PROBES_MIN: u64 = 32;
/// Longer keys are passed over, so that all splitters together stay within this.
const SPLITTER_BYTES_MAX: u64 = 4 * MIB;
/// A reducer's work on any pair, as a number of bytes that would take as long.
const PAIR_COST_BYTES: u64 = 64;
/// With a combiner a key is work only once. One that the sample has only once stands for many that it lacks.
const RARE_KEY_WEIGHT: u64 = 8;

/// How much of an input is mapped to choose this many ranges.
pub fn sample_bytes(partitions: u32) -> u64 {
    (u64::from(partitions) * 16 * KIB).clamp(128 * KIB, 16 * MIB)
}

pub fn sample<J: MapReduce>(
    job: &J,
    text: &Data,
    partitions: u32,
    output: &mut dyn Write,
    scratch: &mut Scratch,
) -> Result<Made> {
    let (sorting, partitions) = (&mut scratch.sorting, partitions.max(1));
    let (mut weighed, limit) = (sorting.pager.writer(0, Urgency::Soon), sorting.limit);
    let mut shuffle = Shuffle::new(job, 1, sorting);
    let mut emitter = Emitter::new(Route::Sorted(&mut shuffle));
    for probe in probes(text, sample_bytes(partitions))? {
        read_lines(&probe, &[], J::BREAKS, limit, |lines| match job.map_lines(lines, &mut emitter) {
            // Errors of memory or disk differ between PCs. The job's own are left to the map step, which can say where.
            Err(error) if error.is::<BadInput>() || error.is::<io::Error>() => Err(error),
            _ => Ok(()),
        })?;
    }
    let total = weigh::<J>(shuffle.collector, &mut weighed)?;
    let keys = Merger::with_order(weighed.finish(), Order::of(job), sorting)?;
    let encoded = gleaner_core::encode(&choose(keys, total, partitions)?);
    output.write_all(&encoded)?;
    Ok(Made { section_bytes: vec![encoded.len() as u64], ..Made::default() })
}

/// Stretches of whole lines, evenly spread, that add up to about `bytes`.
fn probes(text: &Data, bytes: u64) -> Result<Vec<Data>> {
    let (mut probes, mut start) = (Vec::new(), 0);
    let next_line_start = |offset| text.next_line_start(offset, u64::MAX).map(|start| start.unwrap_or(text.len()));
    while start < text.len() {
        let end = next_line_start(start + PROBE_BYTES)?;
        if end - start <= PROBE_BYTES_MAX {
            probes.push(text.slice(start..end));
        }
        let skipped = (end - start).saturating_mul((text.len() / bytes).saturating_sub(1));
        start = next_line_start(end + skipped.min(text.len() / PROBES_MIN))?;
    }
    Ok(probes)
}

/// Writes a run of the distinct keys, each with the work that it stands for, and returns the sum of that.
fn weigh<J: MapReduce>(collector: Collector, output: &mut dyn Write) -> Result<u64> {
    let (mut writer, mut encoded, mut total) = (RunWriter::new(output), Vec::new(), 0);
    let mut write = |key: &[u8], pairs: u64, cost: u64| {
        let weight = match pairs {
            0 => return Ok(()),
            _ if J::COMBINE.is_none() => cost,
            1 => cost * RARE_KEY_WEIGHT,
            _ => cost / pairs,
        };
        total += weight;
        writer.push(0, key, value::encode(&weight, &mut encoded)?)
    };
    let (mut last_key, mut pairs, mut cost) = (Vec::new(), 0, 0);
    collector.replay(|_, key, value| {
        if key != last_key {
            write(&last_key, std::mem::take(&mut pairs), std::mem::take(&mut cost))?;
            key.clone_into(&mut last_key);
        }
        (pairs, cost) = (pairs + 1, cost + PAIR_COST_BYTES + (key.len() + value.len()) as u64);
        Ok(())
    })?;
    write(&last_key, pairs, cost)?;
    writer.finish(1)?;
    Ok(total)
}

/// Each range gets an equal share of what the earlier ones left, so that one heavy key leaves none of them empty.
fn choose(mut keys: Merger, total: u64, partitions: u32) -> Result<Splitters> {
    let key_bytes_max = SPLITTER_BYTES_MAX / u64::from(partitions);
    let (mut splitters, mut left, mut taken) = (Splitters::new(), total, 0);
    while let Some((key, weight)) = keys.next_pair()? {
        let weight: u64 = value::decode(weight)?;
        let ranges_left = u64::from(partitions) - splitters.len() as u64;
        if ranges_left > 1 && taken > 0 && taken + weight / 2 >= left / ranges_left && key.len() as u64 <= key_bytes_max
        {
            splitters.push(key.to_vec());
            left -= std::mem::take(&mut taken);
        }
        taken += weight;
    }
    Ok(splitters)
}
