//! Fitting a merge into memory: how large each run's window is, and passes over runs that are too many for one.

use super::format::{HEADER_BYTES_MAX, Run};
use super::{Merger, Order, PADDING_BYTES, RunWriter};
use crate::Scratch;
use crate::scratch::Sorting;
use anyhow::Result;
use gleaner_core::{Data, Urgency};
use std::io::Write;

/// Below this, another pass costs less than the small reads.
const WINDOW_BYTES_MIN: usize = 2 << 10;
const WINDOW_BYTES_MAX: usize = 64 << 10;
/// What a merge keeps for each run besides its window.
const CURSOR_BYTES: usize = 128;

/// Merges joined runs into one, by the bytes of their keys, and returns its length.
pub fn merge_runs(joined: &Data, output: &mut dyn Write, scratch: &mut Scratch) -> Result<u64> {
    write_merged(Merger::new(joined, scratch)?, output)
}

fn write_merged(mut merger: Merger, output: &mut dyn Write) -> Result<u64> {
    let mut writer = RunWriter::new(output);
    while let Some((key, value)) = merger.next_pair()? {
        writer.push(0, key, value)?;
    }
    Ok(writer.finish(1)?[0])
}

/// Merges neighbouring runs until all that are left can be merged at once.
pub fn make_few(mut joined: Data, order: Order, sorting: &mut Sorting) -> Result<(Data, Vec<Run>)> {
    loop {
        let runs = Run::find_all(&joined)?;
        runs.iter().try_for_each(|run| sorting.limit.check_pair(run.record_bytes_max))?;
        if count_that_fit(&runs, sorting) == runs.len() {
            return Ok((joined, runs));
        }
        let mut fewer = sorting.pager.writer(joined.len(), Urgency::Later);
        let mut rest = &runs[..];
        while !rest.is_empty() {
            let neighbours;
            (neighbours, rest) = rest.split_at(count_that_fit(rest, sorting));
            write_merged(Merger::in_one_pass(joined.clone(), neighbours, order, sorting)?, &mut fewer)?;
        }
        joined = fewer.finish();
    }
}

/// The length of each run's window. The runs must fit.
pub fn window_bytes(runs: &[Run], sorting: &Sorting) -> Vec<usize> {
    let needed: usize = runs.iter().map(|run| window_bytes_min(run) + CURSOR_BYTES).sum();
    let extra = ((room(sorting) - needed) / runs.len().max(1)).min(WINDOW_BYTES_MAX);
    runs.iter().map(|run| within(run, window_bytes_min(run) + extra)).collect()
}

/// The limit on records leaves room for at least two runs.
fn count_that_fit(runs: &[Run], sorting: &Sorting) -> usize {
    let mut needed = 0;
    let fits = |run: &&Run| {
        needed += window_bytes_min(run) + CURSOR_BYTES;
        needed <= room(sorting)
    };
    runs.iter().take(Merger::RUNS_MAX).take_while(fits).count()
}

fn room(sorting: &Sorting) -> usize {
    sorting.region.bytes_max() - PADDING_BYTES
}

fn window_bytes_min(run: &Run) -> usize {
    within(run, WINDOW_BYTES_MIN.max(HEADER_BYTES_MAX + run.record_bytes_max))
}

fn within(run: &Run, bytes: usize) -> usize {
    (run.pairs.end - run.pairs.start).min(bytes as u64) as usize
}
