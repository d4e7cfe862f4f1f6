//! What passes between the scheduler and a worker.

use crate::{Encoded, Hash, JobId, Piece, Program, Share, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A task as handed to a worker, with everything needed to run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub ticket: Ticket,
    pub work: Work,
    pub inputs: Vec<TaskInput>,
    pub outputs: Vec<OutputUse>,
    pub share: Share,
    /// What an earlier attempt saved.
    pub checkpoint: Option<Piece>,
}

impl Lease {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.inputs.iter().flat_map(|input| &input.pieces).chain(&self.checkpoint)
    }
}

/// How a task is processed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    Builtin(Encoded),
    Program(Arc<Program>),
    /// A step of MapReduce. If it runs users' programs, they get this folder and environment, and it has a log.
    Step(Encoded, Option<Arc<Program>>),
    /// A whole sub-net of a workflow, which a relay runs as a job of its own.
    SubNet(Encoded),
}

impl Work {
    pub fn program(&self) -> Option<&Arc<Program>> {
        match self {
            Self::Builtin(_) | Self::SubNet(_) => None,
            Self::Program(program) => Some(program),
            Self::Step(_, program) => program.as_ref(),
        }
    }
}

/// Names an attempt in every message about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub job: JobId,
    pub task: TaskId,
    pub attempt: u32,
    /// The hash of the work and its inputs, so that a stale result cannot be adopted.
    pub digest: Hash,
}

/// One input of a task: its pieces, read as if joined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskInput {
    pub pieces: Vec<Piece>,
    /// No other task reads these pieces, so they can go when this one finishes.
    pub last_use: bool,
}

/// What becomes of one output block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputUse {
    /// Later tasks read it.
    Intermediate,
    /// It is this part of the job's result, counted from 0.
    Result(u32),
    /// It is a result in its own right, whatever becomes of the job's other tasks.
    Kept,
    /// Like `Kept`, but left out when two results are compared.
    Log,
}

/// How an attempt that ran to its end turned out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Tasks that fail alike have the same text here.
    pub failure: Option<String>,
    pub exit_status: Option<i32>,
    pub microseconds: u64,
    /// It goes to the bag, and is not stored.
    pub answer: Option<Box<Answer>>,
}

/// What a workflow's task tells its bag, which cannot read blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// What it printed, if that was asked for. If it failed, the end of its log.
    pub text: Vec<u8>,
    /// The name of the file in each section after the first, and whether it is executable.
    pub files: Vec<(String, bool)>,
    pub counters: Counters,
}

impl Answer {
    pub const TEXT_BYTES_MAX: usize = 16 << 20;
}

/// By group, and then by name.
pub type Counters = BTreeMap<String, BTreeMap<String, i64>>;

/// Why an attempt ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// Nobody is to blame; the task simply runs again.
    Interrupted,
    /// The worker died or fell silent, which the task may have caused.
    WorkerLost,
    Error(String),
    /// The output failed the task's check.
    Rejected(String),
}
