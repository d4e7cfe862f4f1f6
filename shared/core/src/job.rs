//! A job as its submitter sees it. The field names are those of `--json`.

use crate::{Block, Counters, JobId, Outcome, Piece, TaskId};
use serde::{Deserialize, Serialize};
use std::fmt;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobStatus {
    pub id: JobId,
    pub name: String,
    pub submitter: String,
    pub plan: String,
    pub state: JobState,
    /// Why the job failed, or why it is waiting.
    pub reason: Option<String>,
    pub seconds: f64,
    pub tasks: TaskCounts,
    pub bytes_to_workers: u64,
    pub bytes_from_workers: u64,
    /// How many parts make up the result, which a workflow knows only at its end. `None` if each task has a result of its own.
    pub result_parts: Option<u32>,
    #[schema(value_type = BTreeMap<String, BTreeMap<String, i64>>)]
    pub counters: Counters,
    /// The submitter's `-o`.
    pub output: Option<String>,
    /// It has ended on a grid, and is kept until its submitter has fetched the whole result.
    pub awaits_fetch: bool,
    /// When the grid will forget it.
    pub expires_unix_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Running,
    Finished,
    Failed,
    Cancelled,
}

impl fmt::Display for JobState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TaskCounts {
    pub total: u64,
    pub running: u64,
    pub finished: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// Attempts that ended without an accepted result and were made again.
    pub retried: u64,
}

/// A task that has ended, well or badly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    pub task: TaskId,
    /// In a workflow, its transition.
    pub kind: String,
    pub outcome: Outcome,
    pub worker: String,
    /// Empty if no attempt ran to its end. One that is not the task's own result has no sections.
    pub outputs: Vec<Block>,
}

/// An order in which to go through a job's ended tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sequence {
    /// By id, stopping at a task that may still end.
    Unbroken,
    /// By id, passing over those that have not ended.
    SoFar,
    /// As they ended.
    Arrival,
}

impl TaskReport {
    /// A program's standard output, files and standard error. Each is `None` if it is empty or not wanted.
    pub fn pieces(&self, with_files: bool) -> [Option<Piece>; 3] {
        let piece = |place: usize, section| self.outputs.get(place)?.piece(section).filter(|piece| piece.bytes > 0);
        [piece(0, 0), piece(0, 1).filter(|_| with_files), piece(1, 0)]
    }
}
