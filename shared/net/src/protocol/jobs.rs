//! Submitting a job, and reading its definition back.

use gleaner_core::{BlockId, Encoded, JobId, Rules};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    /// Chosen at random, so that a submission repeated after a lost answer makes no second job.
    pub key: [u8; 16],
    pub name: String,
    pub bag: Encoded,
    pub inputs: Vec<BlockId>,
    pub rules: Rules,
    /// If given, no job is made. This one gets the bag and the further inputs, and tries its failed tasks again.
    pub retries_job: Option<JobId>,
    pub output: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Submitted {
    Job(JobId),
    /// The places of inputs that must be uploaded first.
    Missing(Vec<usize>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Description {
    pub bag: Encoded,
    pub rules: Rules,
    pub inputs: u64,
    /// The bag's record that was asked for.
    pub record: Option<Encoded>,
}
