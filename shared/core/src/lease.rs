//! What passes between the scheduler and a worker.

use crate::{Encoded, Hash, JobId, Piece, TaskId};
use serde::{Deserialize, Serialize};

/// A task as handed to a worker, with everything needed to run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub ticket: Ticket,
    pub procedure: Encoded,
    pub inputs: Vec<TaskInput>,
    pub outputs: Vec<OutputUse>,
}

impl Lease {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.inputs.iter().flat_map(|input| &input.pieces)
    }
}

/// Names an attempt in every message about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub job: JobId,
    pub task: TaskId,
    /// The hash of the procedure and its inputs, so that a stale result cannot be adopted.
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
}

/// How much work a worker takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capacity {
    pub cores: u16,
    /// Leases held beyond the cores, so that transfers overlap computing.
    pub prefetch: u16,
}

/// Why an attempt ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// Nobody is to blame; the task simply runs again.
    Interrupted,
    Error(String),
    /// The output failed the task's check.
    Rejected(String),
}
