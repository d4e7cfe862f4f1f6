//! The steps of a job that is written in Rust.

use crate::combining::Combining;
use crate::emitter::Route;
use crate::folding::FoldingWriter;
use crate::ranges::Ranges;
use crate::reading::read_lines;
use crate::runs::Order;
use crate::sample::sample;
use crate::shuffle::Shuffle;
use crate::table::Table;
use crate::{Emitter, Made, MapReduce, Merger, Output, Scratch, Source, Step, Values};
use anyhow::{Context, Result, bail};
use gleaner_core::{Data, Sink};
use std::io::Write;

/// The same inputs give the same bytes with any scratch memory, unless a line or a pair is too long for it.
pub fn perform<J: MapReduce>(
    job: &J,
    step: &Step,
    inputs: &[Data],
    output: &mut dyn Sink,
    scratch: &mut Scratch,
) -> Result<Made> {
    match (step, inputs) {
        (&Step::Sample { partitions }, [text]) => sample(job, text, partitions, output, scratch),
        (Step::Map { sources, partitions: 0, .. }, [chunk, _]) => map_only(job, chunk, sources, output, scratch),
        (&Step::Map { ref sources, partitions, .. }, [chunk, splitters]) => {
            let ranges = (!splitters.is_empty()).then(|| Ranges::read(job, splitters, partitions)).transpose()?;
            map(job, chunk, sources, partitions, ranges, output, scratch)
        }
        (Step::Merge, [runs]) => merge(job, runs, output, scratch),
        (Step::Reduce { .. }, [runs]) => reduce(job, runs, output, scratch),
        _ => bail!("this step of MapReduce does not take {} inputs", inputs.len()),
    }
}

fn map<J: MapReduce>(
    job: &J,
    chunk: &Data,
    sources: &[Source],
    partitions: u32,
    mut ranges: Option<Ranges<J>>,
    output: &mut dyn Write,
    scratch: &mut Scratch,
) -> Result<Made> {
    let Scratch { sorting, slots, long_keys } = scratch;
    let limit = sorting.limit;
    // Ranges are cut from one sorted sequence afterwards.
    let mut shuffle = Shuffle::new(job, if ranges.is_some() { 1 } else { partitions }, sorting);
    let mut combining = Table::new(job, slots, long_keys).map(Combining::new);
    let mut emitter = Emitter::new(match &mut combining {
        Some(combining) => Route::Combined(combining, &mut shuffle),
        None => Route::Sorted(&mut shuffle),
    });
    read_lines(chunk, sources, J::BREAKS, limit, |lines| job.map_lines(lines, &mut emitter))?;
    let is_folded = combining.map_or(Ok(false), |combining| combining.finish(&mut shuffle))?;

    let mut writer = FoldingWriter::new(job, is_folded, output);
    shuffle.collector.replay(|partition, key, value| {
        writer.push(ranges.as_mut().map_or(partition, |ranges| ranges.partition_of_next(key)), key, value)
    })?;
    Ok(Made { section_bytes: writer.finish(partitions)?, counters: shuffle.counters })
}

fn map_only<J: MapReduce>(
    job: &J,
    chunk: &Data,
    sources: &[Source],
    output: &mut dyn Write,
    scratch: &Scratch,
) -> Result<Made> {
    let mut output = Output::new(output);
    let mut emitter = Emitter::new(Route::Direct(job, &mut output));
    read_lines(chunk, sources, J::BREAKS, scratch.sorting.limit, |lines| job.map_lines(lines, &mut emitter))?;
    output.finish()
}

fn merge<J: MapReduce>(job: &J, runs: &Data, output: &mut dyn Write, scratch: &mut Scratch) -> Result<Made> {
    let mut merger = Merger::with_order(runs.clone(), Order::of(job), &mut scratch.sorting)?;
    let mut writer = FoldingWriter::new(job, false, output);
    while let Some((key, value)) = merger.next_pair()? {
        writer.push(0, key, value)?;
    }
    Ok(Made { section_bytes: writer.finish(1)?, ..Made::default() })
}

fn reduce<J: MapReduce>(job: &J, runs: &Data, output: &mut dyn Write, scratch: &mut Scratch) -> Result<Made> {
    let mut merger = Merger::with_order(runs.clone(), Order::of(job), &mut scratch.sorting)?;
    let (mut output, mut group) = (Output::new(output), Vec::new());
    while let Some((key, _)) = merger.pair() {
        job.group(key).clone_into(&mut group);
        let mut values = Values::of_group(job, &group, &mut merger);
        let reduced = job.reduce(&group, &mut values, &mut output);
        // Values that ended early may be why the job failed.
        values.finish()?;
        reduced.with_context(|| cannot_reduce(&group))?;
    }
    output.finish()
}

fn cannot_reduce(key: &[u8]) -> String {
    const SHOWN_BYTES_MAX: usize = 100;
    format!("cannot reduce the key {:?}", String::from_utf8_lossy(&key[..key.len().min(SHOWN_BYTES_MAX)]))
}
