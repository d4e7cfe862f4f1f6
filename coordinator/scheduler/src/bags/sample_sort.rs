//! `--plan auto`: deal each chunk of the input into buckets, and sort each bucket.

use super::{counted, sorting_task};
use crate::{Bag, BagRecords, Dag, DagNode, Ended, Input, Outline, Selection, Shape, Source, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Encoded, OutputUse, TaskId, Work};
use gleaner_kernels::{Collation, Procedure, Splitters};
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Serialize, Deserialize)]
pub struct SampleSort {
    pub collation: Collation,
    pub buckets: u32,
    /// The procedure that deals one input into buckets. `None` if each input already has a section for each.
    pub partition: Option<Encoded>,
    /// See [`Splitters::buckets_of_one_key`].
    pub buckets_of_one_key: Vec<Range<u32>>,
}

/// The partitions are numbered first, and then the sorts.
struct SampleSortBag {
    plan: SampleSort,
    chunks: u64,
    state: State,
}

/// The bag without what only its tasks need.
struct Shuffle {
    chunks: u64,
    partitions: u64,
    buckets: u64,
    state: State,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct State {
    made: u64,
    accepted: u64,
}

const STATE_KEY: u64 = 0;

impl SampleSort {
    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        ensure!((1..=Splitters::BUCKETS_MAX).contains(&self.buckets), "too many or too few buckets");
        let sections = if self.partition.is_some() { 1 } else { self.buckets as usize };
        ensure!(inputs.iter().all(|input| input.section_bytes.len() == sections), "an input is not divided as planned");
        let state = records.get(STATE_KEY)?.unwrap_or_default();
        Ok(Box::new(SampleSortBag { plan: self, chunks: inputs.len() as u64, state }))
    }
}

impl SampleSortBag {
    fn partitions(&self) -> u64 {
        if self.plan.partition.is_some() { self.chunks } else { 0 }
    }

    fn tasks(&self) -> u64 {
        self.partitions() + u64::from(self.plan.buckets)
    }

    /// A bucket is its section of every chunk, unless it has a share of one key's: that is a range of the chunks.
    fn selection(&self, source: Source, bucket: u32) -> Selection {
        let own = bucket..bucket + 1;
        let run = self.plan.buckets_of_one_key.iter().find(|run| run.contains(&bucket)).unwrap_or(&own);
        let edge = |bucket: u32| self.chunks * u64::from(bucket - run.start) / run.len() as u64;
        Selection { source, numbers: edge(own.start)..edge(own.end), section: run.start }
    }
}

impl Bag for SampleSortBag {
    fn has_task(&self) -> bool {
        let allowed = if self.state.accepted < self.partitions() { self.partitions() } else { self.tasks() };
        self.state.made < allowed
    }

    fn make_task(&mut self, _: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let number = self.state.made;
        self.state.made += 1;
        records.put(STATE_KEY, &self.state);
        let task = match &self.plan.partition {
            Some(partition) if number < self.chunks => {
                let selection = Selection { source: Source::JobInput, numbers: number..number + 1, section: 0 };
                let inputs = vec![Input { selections: vec![selection], last_use: true }];
                Task {
                    work: Work::Builtin(partition.clone()),
                    inputs,
                    outputs: vec![OutputUse::Intermediate],
                    check: None,
                    kind: 0,
                }
            }
            partition => {
                let (collation, bucket) = (&self.plan.collation, (number - self.partitions()) as u32);
                let source = if partition.is_some() { Source::Output(0) } else { Source::JobInput };
                let (inputs, outputs) = (vec![self.selection(source, bucket)], vec![OutputUse::Result(bucket)]);
                sorting_task(&Procedure::Sort(collation.clone()), collation, inputs, outputs)
            }
        };
        (TaskId(number), task)
    }

    fn accept(&mut self, Ended { task, outputs, .. }: Ended, records: &mut BagRecords) -> Result<()> {
        let sections = if task.0 < self.partitions() { self.plan.buckets as usize } else { 1 };
        ensure!(outputs[0].section_bytes.len() == sections, "the output of task {task} is not divided as planned");
        self.state.accepted += 1;
        records.put(STATE_KEY, &self.state);
        Ok(())
    }

    fn outline(&self) -> Outline {
        let sorts = counted(self.plan.buckets.into(), "sort");
        let plan = match self.partitions() {
            0 => format!("auto: {sorts}"),
            partitions => format!("auto: {} and {sorts}", counted(partitions, "partition")),
        };
        Outline { plan, tasks: self.tasks(), result_parts: Some(self.plan.buckets) }
    }

    fn shape(&self, _: usize) -> Option<Shape> {
        let (chunks, partitions, buckets) = (self.chunks, self.partitions(), self.plan.buckets.into());
        Some(Shape::Dag(Box::new(Shuffle { chunks, partitions, buckets, state: self.state })))
    }
}

impl Dag for Shuffle {
    fn visit(&self, visitor: &mut dyn FnMut(DagNode)) {
        for number in 0..self.partitions + self.buckets {
            let (step, tier, block) = match number.checked_sub(self.partitions) {
                None => ("partition", 0, number),
                Some(bucket) => ("sort", usize::from(self.partitions > 0), bucket),
            };
            let (task, is_made) = (TaskId(number), number < self.state.made);
            visitor(DagNode { task, step, tier, blocks: &[block as usize], after: &[], is_made });
        }
    }

    fn open_tasks(&self) -> Vec<TaskId> {
        let first = if self.state.accepted < self.partitions { 0 } else { self.partitions };
        (first..self.state.made).map(TaskId).collect()
    }

    fn shuffled_blocks(&self) -> Option<u64> {
        (self.buckets > 1).then_some(self.chunks)
    }
}
