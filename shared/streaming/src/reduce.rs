//! A reduce task: from a partition's runs to its part file.

use crate::lines::write_pair;
use crate::part::Part;
use crate::shuffle::Shuffle;
use crate::task::{Role, Task};
use crate::{Stage, aggregate};
use anyhow::Result;
use gleaner_core::Data;
use gleaner_mapreduce::{Made, Merger, Scratch};
use std::io::Write;

pub fn perform(mut task: Task, runs: &Data, output: &mut dyn Write, scratch: &mut Scratch) -> Result<Made> {
    let plan = task.plan;
    let mut part = Part::new(&plan.part, output)?;
    let mut pairs = Pairs { merger: Merger::new(runs, scratch)?, shuffle: &plan.shuffle, records: 0, groups: 0 };
    match &plan.job.reducer {
        Stage::Identity => pairs.for_each(|key, value| part.push(key, value))?,
        Stage::Aggregate => {
            let mut reducer = aggregate::Reducer::new(task.line_bytes_max, |key, value| part.push(key, value));
            pairs.for_each(|key, value| reducer.push(key, value))?;
            reducer.finish()?;
        }
        Stage::Program(command) => {
            task.pipe(
                Role::Reducer,
                Some(command),
                |stdin| pairs.for_each(|key, value| Ok(write_pair(stdin, key, plan.reduce_input_separator, value)?)),
                // Hadoop runs a reducer that has no input, but drops what it prints.
                |key, value| if runs.is_empty() { Ok(()) } else { part.push(key, value) },
            )?;
        }
    }
    task.count("Reduce input groups", pairs.groups);
    task.count("Reduce input records", pairs.records);
    task.count("Reduce output records", part.lines);
    Ok(task.finish(vec![part.finish()?]))
}

struct Pairs<'a> {
    merger: Merger<'a>,
    shuffle: &'a Shuffle,
    records: u64,
    groups: u64,
}

impl Pairs<'_> {
    fn for_each(&mut self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let mut group = Vec::new();
        while let Some((key, value)) = self.merger.next_pair()? {
            let (key, value) = self.shuffle.decode(key, value);
            if self.records == 0 || key != group {
                key.clone_into(&mut group);
                self.groups += 1;
            }
            self.records += 1;
            visit(key, value)?;
        }
        Ok(())
    }
}
