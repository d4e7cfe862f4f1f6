//! A task as a bag describes it, and as the scheduler keeps it.

use gleaner_core::{Block, Encoded, Hash, Lease, OutputUse, TaskId, WorkerId};
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub procedure: Encoded,
    pub inputs: Vec<Input>,
    pub outputs: Vec<OutputUse>,
    /// Run by the grid's store as the outputs arrive.
    pub check: Option<Encoded>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub selection: Selection,
    /// No other task reads these sections.
    pub last_use: bool,
}

/// The same section of each of a range of blocks, so that a shuffle's tasks stay small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub source: Source,
    pub numbers: Range<u64>,
    pub section: u32,
}

/// Blocks are named by where they come from, so that a lost one can be made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The numbers are places among the job's inputs.
    JobInput,
    /// The numbers are tasks, and this is the place among each one's outputs.
    Output(u16),
}

/// One node of a job's graph. What is not skipped is its stored record.
#[derive(Serialize, Deserialize)]
pub(crate) struct TaskEntry {
    pub task: Task,
    pub state: TaskState,
    /// Empty until the task first finishes.
    pub outputs: Vec<Output>,
    /// Whether the bag has been given a result.
    pub accepted: bool,
    /// One entry for each failed attempt.
    pub failed_on: Vec<WorkerId>,
    /// Tasks that wait for this one to make a lost block again.
    #[serde(skip)]
    pub dependents: Vec<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TaskState {
    /// Ready, or waiting for a lost input.
    Open,
    Leased(WorkerId, Hash),
    Finished,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub block: Block,
    /// False once it has been used up or lost.
    pub held: bool,
    /// The worker that probably has it in its cache.
    #[serde(skip)]
    pub made_on: Option<WorkerId>,
    /// Sections whose last reader has finished.
    #[serde(skip)]
    pub sections_used: usize,
}

/// An open task whose inputs all exist.
pub(crate) struct Ready {
    pub lease: Lease,
    /// The worker that made the largest of them.
    pub holder: Option<WorkerId>,
}

impl Task {
    /// The outputs of other tasks that this one reads, and whether it is their last reader.
    pub(crate) fn produced_inputs(&self) -> impl Iterator<Item = (TaskId, usize, bool)> {
        self.inputs.iter().flat_map(|input| {
            let (numbers, place) = match input.selection.source {
                Source::JobInput => (0..0, 0),
                Source::Output(place) => (input.selection.numbers.clone(), usize::from(place)),
            };
            numbers.map(move |number| (TaskId(number), place, input.last_use))
        })
    }
}
