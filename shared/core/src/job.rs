//! A job as its submitter sees it. The field names are those of `--json`.

use crate::JobId;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// How many blocks, joined in order, make up the result.
    pub result_blocks: u32,
    /// The submitter's `-o`.
    pub output: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskCounts {
    pub total: u64,
    pub running: u64,
    pub finished: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// Attempts that ended without an accepted result and were made again.
    pub retried: u64,
}
