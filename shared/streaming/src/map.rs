//! A map task: the mapper, and then the combiner over all that it printed.

use crate::lines::write_pair;
use crate::part::{BUFFER_BYTES, Part};
use crate::shuffle::Sorter;
use crate::task::{Role, Task};
use crate::{Stage, aggregate};
use anyhow::{Result, bail};
use gleaner_core::{Data, Pager, Urgency};
use gleaner_mapreduce::{Made, Scratch, Source};
use std::io::{self, BufWriter, Write};

pub fn perform(
    mut task: Task,
    chunk: &Data,
    source: &Source,
    partitions: u32,
    output: &mut dyn Write,
    scratch: &mut Scratch,
) -> Result<Made> {
    let plan = task.plan;
    if partitions == 0 {
        let mut part = Part::new(&plan.part, output)?;
        run_mapper(&mut task, chunk, source, |key, value| part.push(key, value))?;
        return Ok(task.finish(vec![part.finish()?]));
    }
    let sorter = match &plan.job.combiner {
        Stage::Identity => {
            let mut sorter = plan.shuffle.sorter(partitions, scratch);
            run_mapper(&mut task, chunk, source, |key, value| sorter.push(key, value))?;
            sorter
        }
        Stage::Aggregate => {
            let mut totals = aggregate::Combiner::new(task.line_bytes_max, plan.shuffle.sorter(partitions, scratch));
            let mapped = run_mapper(&mut task, chunk, source, |key, value| totals.push(key, value))?;
            let (sorter, combined) = totals.finish()?;
            count_combined(&mut task, mapped, combined);
            sorter
        }
        Stage::Program(command) => {
            // One partition, so that the combiner finds all of its lines in order.
            let pager = scratch.pager();
            let mut unsorted = plan.shuffle.sorter(1, scratch);
            let mapped = run_mapper(&mut task, chunk, source, |key, value| unsorted.push(key, value))?;
            let lines = sorted_lines(&task, unsorted, &pager, chunk.len())?;
            let mut sorter = plan.shuffle.sorter(partitions, scratch);
            if mapped > 0 {
                let emit = |key: &[u8], value: &[u8]| sorter.push(key, value);
                let combined = task.pipe(Role::Combiner, Some(command), |stdin| Ok(lines.write_to(stdin)?), emit)?;
                count_combined(&mut task, mapped, combined);
            }
            sorter
        }
    };
    Ok(task.finish(sorter.collector.write_sections(output)?))
}

/// Returns the number of pairs.
fn run_mapper(
    task: &mut Task,
    chunk: &Data,
    source: &Source,
    emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<u64> {
    let (plan, line_bytes_max, mut read) = (task.plan, task.line_bytes_max, 0);
    let command = match &plan.job.mapper {
        Stage::Identity => None,
        Stage::Program(command) => Some(&command[..]),
        Stage::Aggregate => bail!("`aggregate` cannot be a mapper"),
    };
    let printed = task.pipe(
        Role::Mapper,
        command,
        |stdin| plan.input.write(chunk, source, line_bytes_max, stdin).map(|lines| read = lines),
        emit,
    )?;
    task.count("Map input records", read);
    task.count("Map output records", printed);
    Ok(printed)
}

/// The combiner's input, set aside because its output needs the memory in which this was sorted.
fn sorted_lines(task: &Task, sorter: Sorter, pager: &Pager, expected_bytes: u64) -> Result<Data> {
    let mut lines = BufWriter::with_capacity(BUFFER_BYTES, pager.writer(expected_bytes, Urgency::Later));
    sorter.collector.replay(|_, key, value| {
        let (key, value) = task.plan.shuffle.decode(key, value);
        Ok(write_pair(&mut lines, key, task.plan.reduce_input_separator, value)?)
    })?;
    Ok(lines.into_inner().map_err(io::IntoInnerError::into_error)?.finish())
}

fn count_combined(task: &mut Task, before: u64, after: u64) {
    task.count("Combine input records", before);
    task.count("Combine output records", after);
}
