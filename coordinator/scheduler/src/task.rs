//! A task as a bag describes it, and as the scheduler keeps it.

use gleaner_core::{Block, Encoded, Hash, Outcome, OutputUse, Share, TaskId, TaskInput, Ticket, Work, WorkerId};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    pub inputs: Vec<Input>,
    pub outputs: Vec<OutputUse>,
    /// Run by the grid's store as the outputs arrive.
    pub check: Option<Encoded>,
    /// Its place among the bag's kinds.
    pub kind: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// Read as if joined.
    pub selections: Vec<Selection>,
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
    /// Otherwise it is ready, running, or waiting for a lost input.
    pub is_finished: bool,
    pub attempts: Vec<Attempt>,
    pub attempts_made: u32,
    /// It stays while the task runs again to replace a lost block.
    pub result: Option<Accepted>,
    pub outputs: Vec<Output>,
    /// Boxed, because few tasks have any.
    pub setbacks: Option<Box<Setbacks>>,
    /// Tasks that wait for this one to make a lost block again.
    #[serde(skip)]
    pub dependents: Vec<TaskId>,
    /// The latest that it was stored in.
    #[serde(skip)]
    pub batch: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub worker: WorkerId,
    pub ticket: Ticket,
    pub share: Share,
    #[serde(skip)]
    pub started: Duration,
    /// Whether the worker has said that it is computing.
    #[serde(skip)]
    pub has_begun: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub outcome: Outcome,
    pub worker: WorkerId,
    /// Its place in the order in which the job's tasks ended.
    pub sequence: u64,
}

/// What earlier attempts have left behind.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Setbacks {
    pub failed_on: Vec<WorkerId>,
    /// Attempts that the worker could not carry out.
    pub errors: u32,
    /// Attempts in which the program failed.
    pub failures: u32,
    /// Attempts whose worker was lost, and the sum of their [`crate::blame`].
    pub crashes: u32,
    pub blame: u32,
    /// Results that wait for a second worker to agree.
    pub votes: Vec<(WorkerId, Hash)>,
    pub checkpoint: Option<Block>,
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
    pub task: TaskId,
    pub kind: u16,
    pub inputs: Vec<TaskInput>,
    pub digest: Hash,
    /// Its inputs, and as much again for what it makes of them.
    pub disk_bytes: u64,
    /// The worker that made the largest of them, or that it was made for.
    pub holder: Option<WorkerId>,
}

impl Task {
    /// The outputs of other tasks that this one reads, and whether it is their last reader.
    pub(crate) fn produced_inputs(&self) -> impl Iterator<Item = (TaskId, usize, bool)> {
        let selections = self.inputs.iter().flat_map(|input| input.selections.iter().map(|own| (own, input.last_use)));
        selections
            .flat_map(|(selection, last_use)| selection.outputs().map(move |(task, place)| (task, place, last_use)))
    }
}

impl Selection {
    /// The tasks that make it, and which output of each.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = (TaskId, usize)> + use<> {
        let (numbers, place) = match self.source {
            Source::JobInput => (0..0, 0),
            Source::Output(place) => (self.numbers.clone(), usize::from(place)),
        };
        numbers.map(move |number| (TaskId(number), place))
    }
}

impl TaskEntry {
    pub fn new(task: Task) -> Self {
        let (attempts, outputs, dependents) = Default::default();
        Self {
            task,
            is_finished: false,
            attempts,
            attempts_made: 0,
            result: None,
            outputs,
            setbacks: None,
            dependents,
            batch: 0,
        }
    }

    pub fn setbacks(&mut self) -> &mut Setbacks {
        self.setbacks.get_or_insert_default()
    }

    pub fn checkpoint(&self) -> Option<&Block> {
        self.setbacks.as_ref()?.checkpoint.as_ref()
    }

    pub fn has_failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.outcome.failure.is_some())
    }
}
